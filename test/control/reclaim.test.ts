import { spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Resource } from "../../src/host/ledger.ts";
import { bootId, namespaceInode } from "../../src/host/processes.ts";
import { reclaim } from "../../src/host/reclaim.ts";
import { Warden } from "../../src/host/warden.ts";
import { DIST, scratch } from "../support/fumehood.ts";

const helper = join(DIST, "fumehood-helper");

/** New namespaces, which only a process that is on no ledger holds. */
async function visited() {
  const visitor = new Warden({ helper, channels: 0 });
  onTestFinished(() => visitor.dismiss());
  await visitor.request("new-user-namespace");
  await visitor.request("new-mount-namespace");
  await visitor.request("new-net-namespace");
  const cookie = await visitor.request("net-cookie");
  const of = (type: string) => ({
    name: "visited",
    boot: bootId(),
    inode: namespaceInode(`/proc/${visitor.pid}/ns/${type}`),
  });
  const resources: Resource[] = [
    { kind: "network", ...of("net"), cookie },
    { kind: "volume", ...of("mnt"), marker: `/proc/${visitor.pid}` },
  ];
  return { visitor, resources };
}

describe("a stranger in a run's namespaces", () => {
  test("is waited for, as another run's teardown must be", async () => {
    const { visitor, resources } = await visited();
    const checks = reclaim(resources, helper);
    await sleep(300);
    await visitor.dismiss();
    expect(await checks).toMatchObject([{ ok: true }, { ok: true }]);
  });

  test("is named if it stays", async () => {
    const { visitor, resources } = await visited();
    const holder = (what: string) => ({ ok: false, detail: expect.stringContaining(what) });
    expect(await reclaim(resources, helper)).toMatchObject([
      holder(`/proc/${visitor.pid}/ns/net still holds it`),
      holder(`pid ${visitor.pid} is still in its mount namespace`),
    ]);
  });

  test("is found if it keeps handing over to a child", async () => {
    const { visitor, resources } = await visited();
    // Each shell starts the next and ends, until `go` is removed or the count runs out.
    const folder = scratch({
      go: "",
      heir: "#!/bin/sh\nsleep 0.01\n[ -e go ] && [ $1 -gt 0 ] && ./heir $(($1 - 1)) &\n",
    });
    const enter = ["--target", `${visitor.pid}`, "-U", "-n", "-m", "--preserve-credentials"];
    const first = spawn("nsenter", [...enter, `--wd=${folder}`, "./heir", "10000"]);
    const lastHasGone = once(first, "close");
    expect(await once(first, "exit")).toEqual([0, null]);
    await visitor.dismiss();

    const held = resources.map((it) => (it.kind === "volume" ? { ...it, marker: folder } : it));
    const checks = await reclaim(held, helper);
    rmSync(join(folder, "go"));
    await lastHasGone;
    const doubted = { ok: false, detail: expect.stringMatching(/still|may have held it/) };
    expect(checks).toMatchObject([doubted, doubted]);
  });
});
