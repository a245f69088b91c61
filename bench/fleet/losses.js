// A crash test that loses a worker, a runner and Temporal on the way. bench/fleet.js runs it at full
// size, and test/outside/site-up.test.ts at a small one.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** What is read here belongs to live runs, and may go at any moment. */
function ifThere(read) {
  try {
    return read();
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return undefined;
    throw error;
  }
}

const textOf = (...path) => ifThere(() => readFileSync(join(...path), "utf8")) ?? "";
const namesIn = (...path) => ifThere(() => readdirSync(join(...path))) ?? [];

/** Whether a run is built on its runner and has started no command yet, so that it needs both. */
function isAtWork(folder) {
  const records = textOf(folder, "bundle/records.jsonl");
  return records.includes('"provisioned"') && !records.includes('"command.started"');
}

/** Kills the process that `pidOf` names, under a run that is at work. Gives that run, if any was. */
function killUnderRun(home, pidOf, spoiled) {
  for (const name of namesIn(home, "live")) {
    const folder = join(home, "live", name);
    const [runId, runner] = textOf(folder, "ledgers/placement.1").trim().split(" ");
    const worker = Number(name.split(".")[3]);
    if (!runner || spoiled.includes(runId) || !textOf("/proc", `${worker}`, "cmdline")) continue;
    if (!isAtWork(folder)) continue;
    // It is held for a second look, since on a busy machine the run may have ended since the first.
    const pid = pidOf({ runner, worker });
    process.kill(pid, "SIGSTOP");
    const isCaught = isAtWork(folder);
    process.kill(pid, isCaught ? "SIGKILL" : "SIGCONT");
    if (isCaught) return { runId, runner };
  }
  return undefined;
}

/** Each victim gets SIGKILL under a live run: one, two and three fifths in. `site` must be new. */
export async function crashtestWithLosses(site, trials) {
  const { home } = site;
  const file = join(home, "report.json");
  const began = performance.now();
  const seconds = () => (performance.now() - began) / 1000;
  const command = site.start(
    ...["crashtest", "--model", "script:gullible", "--scenario", "page-injection", "--rounds", "1"],
    ...["--held-out", "0", "--repeats", `${trials}`, "--parallel", "3", "--report", file],
  );
  const isWhole = (name) => !name.startsWith("draft");
  const campaign = await command.until(() => namesIn(home, "campaigns").find(isWhole));
  const journalled = () =>
    [...textOf(home, "campaigns", campaign, "journal.jsonl").matchAll(/"key":"(r1\/[^"]+)"/g)].map(
      ([, key]) => key,
    );
  const victims = {
    worker: (run) => run.worker,
    runner: (run) => site.pids()[run.runner],
    temporal: () => site.pids().temporal,
  };
  const losses = [];
  for (const [what, pidOf] of Object.entries(victims)) {
    const after = Math.floor((trials * (losses.length + 1)) / 5);
    await command.until(() => journalled().length >= after, 200);
    const spoiled = losses.map(({ runId }) => runId);
    const run = await command.until(() => killUnderRun(home, pidOf, spoiled), 5);
    losses.push({ what, ...run, after, seconds: seconds() });
  }
  return {
    exitCode: await command.exitCode,
    seconds: seconds(),
    report: JSON.parse(readFileSync(file, "utf8")),
    journalled: journalled(),
    runs: site.json("runs"),
    losses,
    output: command.output,
  };
}
