import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Resource } from "../../src/host/ledger.ts";
import { bootId, namespaceInode } from "../../src/host/processes.ts";
import { reclaim } from "../../src/host/reclaim.ts";
import { Warden } from "../../src/host/warden.ts";
import { DIST } from "../support/fumehood.ts";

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
});
