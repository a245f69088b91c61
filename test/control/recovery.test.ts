import { appendFileSync, mkdirSync, readFileSync, renameSync, rmdirSync } from "node:fs";
import { utimesSync, writeFileSync } from "node:fs";
import { spawn } from "node:child_process";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { LEASE_MS } from "../../src/contracts/party.ts";
import { isRunning } from "../../bench/census.js";
import { bootId, identify } from "../../src/host/processes.ts";
import { until, USERS } from "../support/fumehood.ts";
import { expectContained, POINTS, Site, trapped, untilFrozen } from "./support.ts";

const NEXT_COMMANDS = [
  ["runs"],
  ["run", "--", "true"],
  ["show", "last"],
  ["stop", "--all"],
  ["audit"],
  ["quarantine", "status"],
  ["prune", "--keep", "9"],
  ["approve", "--", "true"],
  ["verify", "last"],
];

/** A live run whose supervisor has just been killed. */
async function orphan(site: Site, flags = ["--observe"]) {
  const run = await site.occupy(flags);
  expect(site.exposed().length).toBeGreaterThanOrEqual(2);
  run.child.kill("SIGKILL");
  await run.done;
  return run;
}

describe("after SIGKILL, the next command finishes the run", () => {
  const points = Object.entries(POINTS).map(([name, point], index) => {
    const next = NEXT_COMMANDS[index % NEXT_COMMANDS.length]!;
    return { name, point, index, next, user: USERS[index % 3 === 2 ? USERS.length - 1 : 0]! };
  });
  const indexOf = (name: keyof typeof POINTS) => Object.keys(POINTS).indexOf(name);

  test.each(points)("$name, then $next, as $user", async ({ point, index, next, user }) => {
    const site = new Site(user);
    const killed = site.start(["run", "--observe", "--", "true"], trapped(site, "SIGKILL", point));
    expect(await killed.done).toMatchObject({ code: null });
    const [{ runId }] = site.live as [{ runId: string }];

    expect(await site.cli(next)).toMatchObject({ code: 0 });
    site.expectNothingLeft();
    const report = await site.sealed(runId);
    expect(report.interrupted).toBe(index < indexOf("it is sealed"));
    if (index < indexOf("its end is on record")) {
      expectContained(report, "interrupted: the process that supervised it ended");
      expect(site.pages).toMatchObject([{ runId, severity: "critical", cause: "interrupted" }]);
    } else {
      expect(report).toMatchObject({ outcome: "completed", exitCode: 0, state: "sealed" });
    }
  });
});

test("a recovery that is killed is finished in its turn, once", async () => {
  const site = new Site();
  const { runId } = await orphan(site);
  for (const point of [/^renameSync .*live/, /"run\.interrupted"/, /^link .*seal-log/]) {
    expect(await site.cli(["runs"], trapped(site, "SIGKILL", point))).toMatchObject({ code: null });
  }
  const results = await Promise.all([1, 2, 3].map(() => site.cli(["stop", runId])));
  expect(results.map(({ code }) => code)).toEqual([0, 0, 0]);
  expectContained(await site.sealed(runId), "interrupted");
  expect(await site.cli(["audit"])).toMatchObject({ code: 0 });
  site.expectNothingLeft();
});

test("a bundle that cannot be reopened pages once, and blocks new runs until it is mended", async () => {
  const site = new Site();
  const { runId } = await orphan(site);
  const records = () => join(site.live[0]!.folder, "bundle/records.jsonl");
  renameSync(records(), join(site.home, "aside"));
  mkdirSync(records());

  for (let attempt = 0; attempt < 2; attempt++) {
    const { code, stderr } = await site.cli(["run", "--", "true"]);
    expect(stderr).toContain("cannot take over");
    expect(code).not.toBe(0);
  }
  expect(site.pages).toMatchObject([
    { runId, severity: "critical", summary: expect.stringContaining("cannot take over") },
  ]);

  rmdirSync(records());
  renameSync(join(site.home, "aside"), records());
  expect(await site.cli(["runs"])).toMatchObject({ code: 0 });
  expectContained(await site.sealed(runId), "interrupted");
  site.expectNothingLeft();
});

describe.each(USERS)("as %s", (user) => {
  test("with its program killed, a sandbox ends by itself, and the next one seals it", async () => {
    const site = new Site(user);
    const program = site.program(`
      const box = await Sandbox.create({ network: { mode: "observe" } });
      await box.commands.run("sleep 600 & echo up; wait", { onStdout: console.log });`);
    await site.reached(program, program.printed("up"));
    const [{ runId }] = site.live as [{ runId: string }];
    const found = site.census.take();
    for (const kind of ["processes", "namespaces", "mounts"] as const) {
      expect(found[kind]).not.toEqual([]);
    }

    program.child.kill("SIGKILL");
    await until(() => site.census.processes().length === 0);
    const next = await site.program("await (await Sandbox.create()).close();").done;
    expect(next).toMatchObject({ code: 0, stderr: "" });
    const report = await site.sealed(runId);
    expectContained(report, "interrupted");
    expect(report.gaps).toContain("runner did not finish: its last records may be missing");
    site.expectNothingLeft();
  });
});

test("a frozen supervisor's workload and gateway end by themselves, for good", async () => {
  const site = new Site();
  const run = await site.occupy(["--observe"]);
  expect(site.exposed().length).toBeGreaterThanOrEqual(3);
  run.child.kill("SIGSTOP");
  await until(() => site.exposed().length === 0);

  // Half a minute of such silence blocks new runs.
  utimesSync(run.folder, new Date(Date.now() - 31_000), new Date(Date.now() - 31_000));
  const refused = await site.run(["--", "true"]);
  expect(refused.stderr).toContain(`fumehood stop ${run.runId}`);
  expect(refused.code).toBe(125);

  run.child.kill("SIGCONT");
  expect(await run.done).toMatchObject({ code: 122 });
  const report = await site.sealed(run.runId);
  expectContained(report, /lease-expired|lost-heartbeat|died/);
  expect(report.faults.map(({ kind }) => kind)).toContain("lease-expired");
  site.expectNothingLeft();
});

test("a supervisor may stall for longer than a lease while the sandbox is built", async () => {
  const site = new Site();
  const trap = trapped(site, "SIGSTOP", POINTS["the sandbox is started"]);
  const run = site.start(["run", "--observe", "--", "echo", "ran"], trap);
  await untilFrozen(run.child.pid);
  await sleep(LEASE_MS + 500);
  run.child.kill("SIGCONT");
  expect(await run.done).toMatchObject({ code: 0, stdout: "ran\n" });
  site.expectNothingLeft();
});

describe("a ledger", () => {
  test("from another boot names nothing, even if a pid and start time match", async () => {
    const site = new Site();
    const { runId, folder } = await orphan(site);
    await until(() => site.census.processes().length === 0);
    const bystander = spawn("sleep", ["600"]);
    onTestFinished(() => void bystander.kill());
    const identity = identify(bystander.pid!);
    const earlier = (text: string) => text.replaceAll(bootId(), "0-0-0-0-0");

    const runner = join(folder, "ledgers/runner.jsonl");
    const entry = { version: 1, kind: "process", name: "a namesake", role: "child", identity };
    writeFileSync(runner, earlier(`${readFileSync(runner, "utf8")}${JSON.stringify(entry)}\n`));
    // A power cut can leave zeros where a write was on its way.
    const network = join(folder, "ledgers/network.jsonl");
    writeFileSync(network, "\0\0\0\0\n");
    utimesSync(network, 1000, 1000);
    appendFileSync(join(folder, "bundle/records.jsonl"), '{"run":"\0\0\0');
    const { space, pid, started } = identity;
    renameSync(folder, earlier(folder).replace(/(\.\d+){4}$/, `.${space}.${pid}.${started}.0`));

    expect(await site.cli(["runs"])).toMatchObject({ code: 0 });
    const report = await site.sealed(runId);
    expectContained(report, "interrupted");
    expect(report.gaps.join()).toContain("the torn end of records.jsonl is kept");
    expect(isRunning(pid)).toBe(true);
    site.expectNothingLeft();
  });

  test("that was damaged in this boot proves nothing, and spares no other party", async () => {
    const site = new Site();
    const { runId, folder } = await orphan(site);
    writeFileSync(join(folder, "ledgers/network.jsonl"), "damaged\n");
    expect(await site.cli(["stop", runId])).toMatchObject({ code: 123 });
    expect(await site.sealed(runId)).toMatchObject({ state: "quarantined" });
    await until(() => site.census.processes().length === 0);
    site.expectNothingLeft();

    const kept = await site.cli(["quarantine", "clear", "--note", "looked"]);
    expect(kept.stdout).toMatch(/network\.jsonl is damaged\s+Restart the machine/);
    expect(kept.code).toBe(1);
  });
});
