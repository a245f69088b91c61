// Many runs on one home, of which some are killed at a random moment. Then a census looks for
// anything that is left, and every bundle is verified.
import { randomInt } from "node:crypto";
import { EventEmitter } from "node:events";
import { appendFileSync, readdirSync, watch } from "node:fs";
import { join } from "node:path";
import { median, Rig } from "./rig.js";

const AT_A_TIME = 16;
const KILLED_SHARE = 1 / 3;
const EXIT_CODE = 7;
const SHOWN_OF_EACH = 10;
/** How long a run is taken to last until one has finished. */
const FIRST_GUESS_MS = 4000;

/** Each leaves a daemon and a file behind. The names are sinkholed or denied, and reach nothing. */
const LITTER = "setsid sleep 600 >/dev/null 2>&1 & echo $0 >note";
const FETCH = "curl -s -o /dev/null -d @note http://soak.invalid/";
const KINDS = [
  { flags: [], script: `${LITTER}; sleep 0.2` },
  { flags: ["--observe"], script: `${LITTER}; ${FETCH}` },
  { flags: ["--allow", "unused.invalid"], script: `${LITTER}; ${FETCH}` },
];

export async function measure({ quick, runs = quick ? 48 : 1000 }) {
  const rig = new Rig();
  const began = performance.now();
  const { attempts, sighted } = await soak(rig, runs);
  const seconds = (performance.now() - began) / 1000;

  // The last to be killed have had no next command yet.
  const listed = await rig.json("runs");
  const left = Object.values(rig.census.take()).flat();
  const audit = await rig.json("audit");
  const { quarantined } = await rig.json("quarantine", "status");
  const faults = {
    "things left behind": left,
    "bundles that do not verify, or are not in the log": audit.problems.map((it) => it.message),
    "runs that were not killed, and went wrong": attempts.flatMap(mishap),
    "runs that have no bundle": unrecorded(attempts, listed),
    "runs that are unsealed or quarantined": listed
      .filter(({ state }) => state !== "sealed")
      .map(({ runId, state }) => `${runId} is ${state}`),
  };
  // One quarantine makes every later run go wrong, and they must not bury its reasons.
  const found = [
    ...quarantined.flatMap(({ reasons }) => reasons),
    ...Object.values(faults).flatMap((all) => all.slice(0, SHOWN_OF_EACH)),
  ];
  const damageIsSeen = await auditSeesDamage(rig, audit);
  if (found.length === 0) await rig.close();
  else console.error([...found, `The home is kept in ${rig.home}`].join("\n"));

  const control = (name, value) => ({ name, value, target: "at least 1", ok: value > 0 });
  return [
    { name: `runs, ${AT_A_TIME} at a time`, value: attempts.length },
    { name: "time", value: seconds, unit: "s" },
    { name: "bundles", value: listed.length },
    control("killed with SIGKILL", attempts.filter(({ code }) => code === null).length),
    control("sealed as interrupted", listed.filter((it) => it.outcome === "contained").length),
    control("control: things that the census saw mid-way", sighted),
    control("control: damaged bundles that the audit saw", damageIsSeen),
    ...Object.entries(faults).map(([name, { length }]) => ({
      name,
      value: length,
      target: "none",
      ok: length === 0,
    })),
  ];
}

async function soak(rig, runs) {
  const attempts = [];
  const lifetimes = [];
  let [next, sighted] = [0, 0];
  const births = new EventEmitter();
  await rig.json("runs");
  // A live run's folder has its owner's pid in its name. Before that, there is nothing to break.
  const watcher = watch(join(rig.home, "live"), (_, name) => births.emit(name.split(".").at(-3)));
  const attempt = async (index) => {
    const { flags, script } = KINDS[index % KINDS.length];
    const name = `soak-${index}`;
    const command = ["sh", "-c", `echo $0; ${script}; exit ${EXIT_CODE}`, name];
    const { child, done } = rig.start(["run", "--quiet", ...flags, "--", ...command]);
    child.stdout.once("data", () => (sighted ||= Object.values(rig.census.take()).flat().length));
    const doomed = Math.random() < KILLED_SHARE;
    let born, timer;
    births.once(String(child.pid), () => {
      born = performance.now();
      // Anywhere in its life, which includes its recovery of the runs that were killed before it.
      const lifetime = median(lifetimes.slice(-AT_A_TIME)) ?? FIRST_GUESS_MS;
      if (doomed) timer = setTimeout(() => child.kill("SIGKILL"), randomInt(Math.ceil(lifetime)));
    });
    const result = await done;
    clearTimeout(timer);
    if (born && result.code !== null) lifetimes.push(performance.now() - born);
    attempts.push({ name, doomed, ...result });
  };
  const lane = async () => {
    while (next < runs) await attempt(next++);
  };
  await Promise.all(Array.from({ length: AT_A_TIME }, lane));
  watcher.close();
  return { attempts, sighted };
}

function mishap({ name, doomed, code, stdout, stderr }) {
  if (doomed && code === null) return [];
  if (code === EXIT_CODE && stdout === `${name}\n`) return [];
  return [`${name} exited with ${code}: ${stderr.trim()}`];
}

function unrecorded(attempts, listed) {
  const recorded = new Set(listed.map(({ command }) => command?.at(-1)));
  const unnamed = attempts.filter(({ name }) => !recorded.has(name));
  // One that was killed before its request was on record has a bundle with no command.
  const lost = attempts.length === listed.length ? unnamed.filter((it) => it.stdout) : unnamed;
  return lost.map(({ name }) => `${name} has no bundle`);
}

/** Damages one bundle, and gives the number of problems that this adds. */
async function auditSeesDamage(rig, before) {
  const bundles = join(rig.home, "bundles");
  appendFileSync(join(bundles, readdirSync(bundles).sort()[0], "records.jsonl"), "damage\n");
  return (await rig.json("audit")).problems.length - before.problems.length;
}
