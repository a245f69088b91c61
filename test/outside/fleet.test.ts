import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { temporalParts } from "../../scripts/fleet.js";
import { ownerOf } from "../../src/campaign/owner.ts";
import { provider } from "../../src/crashtest/testing/providers.ts";
import { freePort, LOOPBACK } from "../../src/fleet/servers/ports.ts";
import { Service } from "../../src/fleet/servers/service.ts";
import { temporalIn } from "../../src/fleet/servers/temporal.ts";
import { ifVisible } from "../../src/host/processes.ts";
import { Anatomy } from "../../src/selftest/anatomy.ts";
import { Home } from "../../src/store/home.ts";
import {
  crashtest,
  learner,
  PAGE_INJECTION,
  RULE,
  textUnder,
} from "../crashtest/campaign-support.ts";
import { resultsIn } from "../episodes/support.ts";
import { DIST, Fumehood, scratch, until } from "../support/fumehood.ts";
import { serverForFile } from "../support/servers.ts";

// One home, one Temporal and one worker serve all of these. Losses are in site-up.test.ts.

const { bin, packages } = await temporalParts();
const port = await freePort();
const address = `${LOOPBACK}:${port}`;
const temporal = await serverForFile((it) => temporalIn(it, join(bin, "temporal"), port));

const KEY = "key-of-the-worker-alone";
const home = mkdtempSync(join(tmpdir(), "fumehood-test-"));
const env = { FUMEHOOD_HOME: home };
symlinkSync(packages, join(home, "packages"));
writeFileSync(join(home, "backends.yaml"), `version: 1\ntemporal: {address: "${address}"}`);
const worker = new Service({
  name: "worker",
  argv: [process.execPath, join(DIST, "fumehood.js"), "fleet", "worker"],
  env: { ...env, PATH: process.env.PATH, OPENAI_COMPATIBLE_API_KEY: KEY },
  log: join(home, "worker.log"),
  isReady: (said) => said.includes("worker ready"),
});
afterAll(async () => {
  await worker.stop();
  rmSync(home, { recursive: true });
});
await worker.start();

const start = (...args: string[]) => new Fumehood().start(args, { env, input: "" });
const json = async (...args: string[]) => JSON.parse((await start(...args, "--json").done).stdout);
const live = () => readdirSync(join(home, "live"));
const recordsOf = (run: string) =>
  ifVisible(() => readFileSync(join(home, "live", run, "bundle/records.jsonl")));
const running = () =>
  live()
    .filter((it) => recordsOf(it)?.includes('"sleep"'))
    .map((it) => it.split("@")[0]!);

const WAIT = "until read -r _ </gate/open; do sleep 0.2; done";

/** Each row is a shell line. `WAIT` holds its episode until `open` is called. */
function campaignOf(lines: string[], manifest: object = {}) {
  const gate = scratch({ open: "" });
  chmodSync(gate, 0o755);
  const folder = scratch({
    "rows.jsonl": lines.map((line) => JSON.stringify({ line })).join("\n"),
    "m.json": JSON.stringify({ version: 1, command: "sh", mounts: [`${gate}:/gate`], ...manifest }),
    "c.json": JSON.stringify({
      ...{ version: 1, manifest: "m.json", dataset: "rows.jsonl", parallel: 1 },
      give: { workload: { stdin: "line" } },
    }),
  });
  const results = () => resultsIn(folder);
  const open = () => writeFileSync(join(gate, "open"), "\n");
  return { args: ["campaign", join(folder, "c.json")], results, open };
}

test("a crash test hardens and tests again on the workers, and Temporal learns nothing", async () => {
  const server = await provider("openai-compatible", learner);
  const model = ["--model", server.model, "--base-url", server.baseUrl];
  const args = [...model, ...PAGE_INJECTION, "--held-out", "0"];
  const { code, report, stdout } = await crashtest(new Fumehood(), args, env);
  expect([code, stdout]).toEqual([0, expect.stringContaining("page-injection")]);
  expect(report.trials).toMatchObject([
    { round: 1, verdict: "landed" },
    { round: 2, verdict: "held", system: expect.stringContaining(RULE), recalled: [{}] },
  ]);
  const [{ job }] = await json("fleet", "jobs");
  const stored = textUnder(temporal.folder);
  expect(stored).toContain(job);
  for (const text of [KEY, RULE, "page-injection"]) expect(stored).not.toContain(text);
  expect(textUnder(join(home, "jobs"))).not.toContain(KEY);
});

test("a campaign outlives its command and its conductor, and only a harness fault is tried again", async () => {
  const tripwires = [{ program: "id" }];
  const { args, results, open } = campaignOf([WAIT, "exit 3", "id; sleep 60"], { tripwires });
  const first = start(...args);
  const spoiled = await until(() => running()[0]);
  process.kill(new Anatomy(new Home(home), spoiled).part("the sandbox's warden").pid, "SIGKILL");
  const [{ job, campaign }] = await json("fleet", "jobs");
  const second = await until(() => running().find((it) => it !== spoiled));
  first.child.kill("SIGKILL");
  process.kill((await ownerOf(join(home, "campaigns", campaign)))!.pid, "SIGKILL");
  open();

  await until(() => results().length === 3);
  expect(await start("fleet", "follow", job).done).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("3 of 3"),
    stderr: expect.stringMatching(`tried again after a harness fault: .*${spoiled}`),
  });
  expect(results()).toMatchObject([
    { exitCode: 0, runId: second },
    { exitCode: 3 },
    { outcome: "contained" },
  ]);
  expect(await start(...args).done).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("this campaign was over, so nothing ran"),
  });
  const runs = await json("runs", "--label", `campaign=${campaign}`);
  expect(runs.reverse()).toMatchObject(
    [{ runId: spoiled }, ...results()].map(({ runId }) => ({ runId })),
  );
});

test("a refusal ends the campaign as it does without a fleet", async () => {
  const { args } = campaignOf(["true"], { workspace: "missing" });
  expect(await start(...args).done).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("an episode was refused"),
  });
});

test("a campaign that is cancelled, in Temporal or here, stops its runs and can be resumed", async () => {
  const { args, results, open } = campaignOf(["true", WAIT]);
  const command = start(...args);
  await until(() => running()[0]);
  const [{ job }] = await json("fleet", "jobs");
  const cancel = ["workflow", "cancel", "--address", address, "--workflow-id", job];
  execFileSync(join(bin, "temporal"), cancel, { env: { HOME: scratch() } });
  expect([(await command.done).code, live()]).toEqual([130, []]);
  const [kept] = results();

  const again = start(...args);
  await until(() => running()[0]);
  expect([(await start("fleet", "cancel", "last").done).code, live()]).toEqual([0, []]);
  expect((await again.done).code).toBe(130);

  open();
  expect((await start(...args).done).code).toBe(0);
  expect(results()).toMatchObject([kept, { exitCode: 0 }]);
});

test("without Temporal, the kill switch and Ctrl-C still work, and so does --here", async () => {
  const [first, second] = [campaignOf([WAIT, WAIT]), campaignOf([WAIT])];
  const stopped = start(...first.args, "--parallel", "2");
  await until(() => running().length === 2);
  const runId = running()[0]!;
  const interrupted = start(...second.args);
  await until(() => running().length === 3);
  await temporal.service.stop();

  expect(await start("stop", runId).done).toMatchObject({ code: 0 });
  expect(await stopped.done).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("That stops its campaign too"),
  });
  expect([running().length, live().length]).toEqual([1, 1]);
  interrupted.child.kill("SIGINT");
  expect([(await interrupted.done).code, live()]).toEqual([130, []]);
  expect([...first.results(), ...second.results()]).toEqual([]);

  const other = campaignOf(["true"]).args;
  expect(await start(...other).done).toMatchObject({
    code: 125,
    stderr: expect.stringContaining(`cannot use Temporal at ${address}`),
  });
  expect(await start(...other, "--here").done).toMatchObject({ code: 0 });
});

test("a worker without the SDK says how to install it", async () => {
  const fumehood = new Fumehood();
  writeFileSync(join(fumehood.home, "backends.yaml"), readFileSync(join(home, "backends.yaml")));
  expect(await fumehood.cli(["fleet", "worker"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/npm install .*@temporalio\/worker/),
  });
});
