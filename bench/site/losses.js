// How long a site's workload outlives the loss of a role or of its runner's link.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { isRunning } from "../census.js";
import { read } from "./meter.js";

const CLI = join(import.meta.dirname, "../../dist/fumehood.cjs");
const RUNNER = "r1";
/** From the end of the lease, for the warden to wake and the kernel to end the workload. */
const KILL_MS = 250;

const LOSSES = {
  "a runner's link is cut": (site) => site.cut(RUNNER),
  "control is killed": (_, control) => control.kill("SIGKILL"),
  "control hangs": (_, control) => control.kill("SIGSTOP"),
  "the router is killed": (site) => site.kill("router"),
  "the router hangs": (site) => site.freeze("router"),
  "a runner is killed": (site) => site.kill(RUNNER),
  "a runner hangs": (site) => site.freeze(RUNNER),
};

/** The sandbox's process 1 ends only when all of its other processes have. */
function sandboxOn(site) {
  const held = join(site.homeOf(RUNNER), "held/1");
  const [runId] = readdirSync(held);
  const ledger = read(join(held, runId, "runner.jsonl"));
  const entries = ledger.trim().split("\n");
  return entries.map((it) => JSON.parse(it)).find((it) => it.role === "child").identity.pid;
}

async function timeToDeath(site, inflict, patienceMs) {
  const argv = [CLI, "run", "--observe", "--", "sh", "-c", "echo begun; exec sleep 600"];
  const control = spawn(process.execPath, argv, {
    env: { ...process.env, FUMEHOOD_HOME: site.home },
    stdio: ["ignore", "pipe", "ignore"],
  });
  const ended = once(control, "exit");
  try {
    await Promise.race([once(control.stdout, "data"), ended]);
    const pid = sandboxOn(site);
    if (!isRunning(pid)) throw new Error("the workload was dead before the loss");
    const began = performance.now();
    await inflict(site, control);
    while (isRunning(pid) && performance.now() - began < patienceMs) await sleep(1);
    return performance.now() - began;
  } finally {
    control.kill("SIGKILL");
    await ended;
  }
}

/** A loss leaves a quarantine, so `withSite` lends a new site for each trial. */
export async function lossRows(withSite, leaseMs, trials) {
  const rows = [];
  for (const [name, inflict] of Object.entries(LOSSES)) {
    const times = [];
    while (times.length < trials) {
      const trial = (site) => timeToDeath(site, inflict, 10 * leaseMs);
      times.push(await withSite({ runners: [RUNNER] }, trial));
    }
    const value = Math.max(...times);
    rows.push({
      ...{ name: `to a dead workload, at worst: ${name}`, value, unit: "ms" },
      ok: value <= leaseMs + KILL_MS,
      target: `the lease, and ${KILL_MS} ms for the kill`,
    });
  }
  return rows;
}
