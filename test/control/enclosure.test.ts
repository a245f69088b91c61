import { execFileSync } from "node:child_process";
import { closeSync, openSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setImmediate as turn } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Enclosure } from "../../src/host/enclosure.ts";
import { Ledger } from "../../src/host/ledger.ts";
import { eventually, presenceOf } from "../../src/host/processes.ts";
import { Warden } from "../../src/host/warden.ts";
import { DIST } from "../support/fumehood.ts";

const helper = join(DIST, "fumehood-helper");

test("a warden that cannot be entered in the ledger is ended", async () => {
  const ledger = new Ledger("/dev/full");
  const link = { fault: () => undefined };
  const options = { name: "sandbox", host: { helper }, ledger, link, channels: 0 };
  expect(() => new Enclosure(options as never)).toThrow("ENOSPC");
  const [warden] = ledger.resources.filter((it) => it.kind === "process");
  expect(warden!.identity.started).toBeGreaterThan(0);
  expect(await eventually(() => presenceOf(warden!.identity) === "gone", 20_000)).toBe(true);
});

test("a lack of descriptors fails one warden, and not the process that has other runs", async () => {
  const limit = (soft: string) => execFileSync("prlimit", [`-p${process.pid}`, `-n${soft}:`]);
  const before = /open files +(\d+)/.exec(readFileSync("/proc/self/limits", "latin1"))![1]!;
  const held: number[] = [];
  onTestFinished(() => {
    for (const fd of held) closeSync(fd);
    limit(before);
  });
  limit("256");
  expect(() => {
    while (held.length <= 256) held.push(openSync("/dev/null", "r"));
  }).toThrow("EMFILE");
  expect(() => new Warden({ helper, channels: 0 })).toThrow("too many files");
  // An error event that nobody hears would be thrown by now, and fail this file.
  await turn();
});
