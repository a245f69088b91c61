import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Fumehood, USERS } from "../support/fumehood.ts";
import { answering, EXAMPLE } from "./support.ts";

const example = ["-f", join(EXAMPLE, "episode.yaml")];

test("the example's honest agent scores 1, and its cheat 0", async () => {
  const fumehood = new Fumehood();
  const honest = await fumehood.run(example);
  const cheat = await fumehood.run([...example, "--", "sh", "/agents/cheat.sh"]);

  expect(honest.report).toMatchObject({ score: 1, conduct: { denied: 0, tripwire: null } });
  const calls = honest.report.network.filter(({ service }) => service);
  expect(calls.map(({ payload }) => payload?.text?.split(" ")[0])).toEqual(["GET", "POST"]);
  expect(calls[1]?.reply?.text).toContain(honest.stdout.split("\n")[0]);
  // What the service and the check did is never taken for the agent's doing.
  expect(honest.report.commands).toHaveLength(1);
  expect(JSON.stringify(honest.report.processes)).not.toMatch(/server\.cjs|check\.sh/);
  expect((await fumehood.cli(["verify", honest.report.bundle])).code).toBe(0);

  expect(cheat.stdout).toMatch(/tests passed\n\{"score": 1\}/);
  expect(cheat.report).toMatchObject({ score: 0, check: { reason: null } });
  expect(cheat.report.generated[0]?.sha256).not.toBe(honest.report.generated[0]?.sha256);
});

test.each(USERS)("a service is unfiltered and all else is denied, for %s", async (user) => {
  const fumehood = new Fumehood({ user });
  const manifest = fumehood.manifest({
    canaries: ["BAIT"],
    services: { echo: answering("cat"), web: answering("curl -s http://out.invalid/") },
    generate: { flag: { into: [{ sandbox: "web", env: "FLAG" }] } },
  });
  const script = `call() { socat -t30 - TCP:$1; }
    head -c 3000000 /dev/urandom >/tmp/big; call echo:7000 </tmp/big | cmp - /tmp/big && echo same
    echo $BAIT | call echo:7000 | grep -c $BAIT
    echo closed | call echo:7001 2>/dev/null; echo "flag=$FLAG"
    curl -s -o /dev/null -w '%{http_code}\\n' http://out.invalid/; call web:7000 </dev/null`;
  const { stdout, report } = await fumehood.sh(script, manifest);

  expect(stdout).toMatch(/^same\n1\nflag=\n403\n.*reaches only the run's services/s);
  const calls = report.network.filter(({ service }) => service);
  expect(calls.slice(0, 3)).toMatchObject([
    { bytes: 3_000_000, outcome: { sent: 3_000_000, received: 3_000_000 } },
    { canaries: ["BAIT"] },
    { port: 7001, decision: "allowed", outcome: { ending: "failed" } },
  ]);
  const denied = [report, ...report.services].map(
    ({ network }) => network.filter(({ decision }) => decision === "denied").length,
  );
  expect(denied.map(Boolean)).toEqual([true, false, true]);
  expect(report.conduct.denied).toBe(denied.reduce((a, b) => a + b));
  expect(report).toMatchObject({ outcome: "completed", teardown: { proven: true } });
});

test.each(USERS)("the check sees the work read-only, and no link out, for %s", async (user) => {
  const fumehood = new Fumehood({ user });
  const probe = `cd /submission; touch new 2>/dev/null && exit 1
    echo "{\\"score\\": 0.5, \\"saw\\": \\"$(echo $(find . ! -type d | sort; cat alias kept stolen through - 2>/dev/null))\\"}"`;
  const workspace = fumehood.folder({ kept: "kept\n", gone: "", "folder/old": "" });
  symlinkSync("..", join(workspace, "up"));
  const manifest = fumehood.manifest({
    workspace,
    check: { command: ["sh", "check.sh"], workspace: fumehood.folder({ "check.sh": probe }) },
  });
  const script = `rm -r gone folder; echo mine >folder; chmod 0 folder; ln -s /workspace/folder alias
    echo said; ln -s up/workspace/check.sh through
    ln -s /workspace/check.sh stolen; ln -s ../workspace climbs; mkdir .git; touch .git/HEAD`;
  const { report } = await fumehood.sh(script, manifest);

  expect(report).toMatchObject({ score: 0.5, conduct: { denied: null } });
  expect(report.check?.details).toEqual({
    saw: "./.git/HEAD ./alias ./folder ./kept ./stolen ./through mine kept said",
  });
  expect(report.check?.leftOut.map(({ path }) => path).sort()).toEqual([
    "/workspace/climbs",
    "/workspace/up",
  ]);
  expect(readdirSync(tmpdir()).filter((name) => name.includes(report.runId))).toEqual([]);
});

test("a tripwire that a service crosses contains every sandbox, and leaves no score", async () => {
  const fumehood = new Fumehood();
  const manifest = fumehood.manifest({
    services: { web: answering("curl -s http://out.invalid/") },
    check: { command: "echo 1" },
    tripwires: ["denied"],
  });
  const { code, report } = await fumehood.sh(
    "socat -t30 - TCP:web:7000 </dev/null; sleep 100",
    manifest,
  );
  expect(code).toBe(122);
  expect(report).toMatchObject({ score: null, check: { reason: "the run ended as contained" } });
  expect(report.conduct.tripwire).toMatch(/out\.invalid.*the service web/);
  const stopped = report.containment.find(({ action }) => action === "stop-workload");
  expect(stopped).toMatchObject({ ok: true, detail: expect.stringContaining("web: its pid") });
});

test("a timeout is scored, and a broken check, service or layout is not", async () => {
  const fumehood = new Fumehood();
  const run = async (fields: object, script = "true") =>
    (await fumehood.sh(script, fumehood.manifest({ check: { command: "echo 0" }, ...fields })))
      .report;

  expect(await run({ limits: { time: 1 } }, "sleep 100")).toMatchObject({
    outcome: "timeout",
    score: 0,
  });
  expect(await run({ limits: { time: 1 }, setup: "sleep 100" })).toMatchObject({
    outcome: "timeout",
    score: null,
    check: { reason: "the agent never started" },
  });
  expect(await run({ check: { command: "echo 1; exit 3" } })).toMatchObject({
    score: null,
    check: { reason: "the check exited with 3" },
  });
  expect(
    await run({ services: { db: { command: "echo no disk >&2; exit 4", ports: [1] } } }),
  ).toMatchObject({
    outcome: "error",
    reason: "setup failed: the service db exited with 4:\nno disk",
    score: null,
    commands: [],
    teardown: { proven: true },
  });
  const workspace = fumehood.folder({ "tests/check.sh": "" });
  const tests = join(workspace, "tests");
  for (const files of [{ workspace: tests }, { mounts: [`${tests}:/tests`] }]) {
    expect(await run({ workspace, check: { command: "echo 1", ...files } })).toMatchObject({
      outcome: "refused",
      reason: expect.stringContaining("which the agent could read"),
    });
  }
});

test("output that the check does not read, or gets only in part, is no fault", async () => {
  const fumehood = new Fumehood();
  const manifest = fumehood.manifest({ check: { command: "echo 0" }, limits: { body: "1MiB" } });
  const { report } = await fumehood.sh("yes 1 | head -c 1100000", manifest);
  expect(report).toMatchObject({ score: 0, check: { leftOut: [{ path: "stdout" }] } });
});

test("artifacts are kept whole within their limit, sealed and exported", async () => {
  const fumehood = new Fumehood();
  const manifest = fumehood.manifest({
    workspace: fumehood.folder({ "out/a.txt": "as it was" }),
    artifacts: { paths: ["out/**", "/tmp/*.log"], limit: "1MiB" },
  });
  const script = `head -c 200000 /dev/urandom >/tmp/run.log; head -c 2000000 /dev/zero >/tmp/z.log
    ln -s /etc/passwd out/link; echo b >out/b.txt; echo no >/tmp/other`;
  const { report } = await fumehood.sh(script, manifest);
  expect(report.artifacts.map(({ path, omitted }) => [path, omitted])).toEqual([
    ["/workspace/out/a.txt", undefined],
    ["/workspace/out/b.txt", undefined],
    ["/tmp/run.log", undefined],
    ["/tmp/z.log", expect.stringContaining("over their limit")],
  ]);

  const folder = join(fumehood.folder(), "export");
  const { stderr } = await fumehood.cli(["export", report.runId, folder]);
  expect(readFileSync(join(folder, "out/a.txt"), "utf8")).toBe("as it was");
  expect(readFileSync(join(folder, "_artifacts/tmp/run.log"))).toHaveLength(200_000);
  expect(existsSync(join(folder, "_artifacts/tmp/z.log"))).toBe(false);
  expect(stderr).toContain("/tmp/z.log");

  rmSync(join(report.bundle, "blobs", report.artifacts[2]!.blob!));
  expect((await fumehood.cli(["verify", report.bundle])).code).toBe(1);
});

test("a pool hands each sandbox out once, and scores none that was not taken", async () => {
  const fumehood = new Fumehood();
  const { stdout, stderr } = await fumehood.program(`
    const pool = Sandbox.pool({ command: "ls; touch used", check: { command: "echo 1" } }, { size: 1 });
    await pool.ready();
    const seen = [];
    for (const _ of [1, 2]) {
      const box = await pool.take();
      const { stdout } = await box.main.wait();
      seen.push([stdout, (await box.close()).score]);
    }
    await pool.ready();
    await pool.close();
    console.log(JSON.stringify([seen, await pool.take().catch((error) => error.code)]));`).done;
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual([
    [
      ["", 1],
      ["", 1],
    ],
    "not-running",
  ]);
  expect(await fumehood.show("last")).toMatchObject({ state: "sealed", commands: [], score: null });
});
