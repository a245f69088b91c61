// A command in a live sandbox beside srt's library, and a pool's first command beside bubblewrap.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "../dist/index.js";
import { run, timed, withSrt, withSrtLibrary } from "./peers.js";
import { median } from "./rig.js";

const OBSERVED = { network: { mode: "observe" } };
const FASTER_THAN_SRT = 20;
/** Lets the work that one contender has put off end before the next one's turn. */
const SETTLE_MS = 100;
const BUBBLEWRAP = "bwrap --unshare-all --die-with-parent --ro-bind / / --dev /dev --proc /proc";

async function succeed(box, command) {
  const { exitCode } = await box.commands.run(command);
  if (exitCode !== 0) throw new Error(`the command exited with ${exitCode}`);
}

/** A figure counts only if each command, and the program that it started, is in the evidence. */
async function closeAndCount(box, expected) {
  const { outcome, reason, commands, processes, omitted } = await box.close();
  if (outcome !== "completed") throw new Error(`the run was ${outcome}: ${reason}`);
  const counts = [commands.length + omitted.commands, processes.length + omitted.processes];
  if (counts.some((count) => count !== expected)) {
    throw new Error(`${counts.join(" commands and ")} programs are on record, of ${expected}`);
  }
}

/** The mean of a stretch. Commands share a batch of records, and a median would leave its cost out. */
async function meanMs(command, count) {
  const ms = await timed(async () => {
    for (let i = 0; i < count; i++) await command();
  });
  return ms / count;
}

/** Both go through a shell, as srt always does. They take turns, in stretches of like length. */
async function liveCommand(inSrt, home, quick) {
  const [rounds, oursInRound, theirsInRound] = quick ? [2, 20, 2] : [15, 200, 10];
  const [ours, theirs] = [[], []];
  const box = await Sandbox.create(OBSERVED, { home });
  for (let round = 0; round < rounds; round++) {
    ours.push(await meanMs(() => succeed(box, "true"), oursInRound));
    await sleep(SETTLE_MS);
    theirs.push(await meanMs(inSrt, theirsInRound));
    await sleep(SETTLE_MS);
  }
  await closeAndCount(box, rounds * oursInRound);
  return { ours: median(ours), early: ours[0], theirs: median(theirs) };
}

/** A shell starts and times it, since a start from Node would add Node's slow fork. */
async function bubblewrapMs() {
  const script = `a=$EPOCHREALTIME; ${BUBBLEWRAP} true && echo $a $EPOCHREALTIME`;
  const { stdout } = await run("bash", ["-c", script], { env: { PATH: process.env.PATH } });
  const [began, ended] = stdout.split(" ").map(Number);
  return (ended - began) * 1000;
}

/** From asking a full pool for a sandbox until its first command has ended. */
async function firstCommand(home, quick) {
  const pool = Sandbox.pool(OBSERVED, { home });
  const [ours, theirs] = [[], []];
  try {
    for (let round = 0; round < (quick ? 5 : 31); round++) {
      await pool.ready();
      await sleep(SETTLE_MS);
      theirs.push(await bubblewrapMs());
      await sleep(SETTLE_MS);
      let box;
      ours.push(await timed(async () => succeed((box = await pool.take()), ["true"])));
      await closeAndCount(box, 1);
    }
  } finally {
    await pool.close();
  }
  return { ours: median(ours), theirs: median(theirs) };
}

function figures({ quick }) {
  return withSrt(async (srt, folder) => {
    const home = join(folder, "state");
    const pool = await firstCommand(home, quick);
    const live = await withSrtLibrary(srt, (inSrt) => liveCommand(inSrt, home, quick));
    const faster = ({ ours, theirs }) => theirs / ours;
    return {
      pool: { ...pool, faster: faster(pool), ok: faster(pool) >= 1 },
      live: { ...live, faster: faster(live), ok: faster(live) >= FASTER_THAN_SRT },
    };
  });
}

export async function measure(options) {
  const { pool, live } = await figures(options);
  const ratio = ({ faster, ok }, target) => ({
    name: "how much faster",
    value: faster,
    unit: "times",
    target: `at least ${target}`,
    ok,
  });
  return [
    { name: "a first command from a pool", value: pool.ours, unit: "ms" },
    { name: "plain bubblewrap", value: pool.theirs, unit: "ms" },
    ratio(pool, 1),
    { name: "a command in a live sandbox", value: live.ours, unit: "ms" },
    { name: "  in the first stretch, before V8 has warmed up", value: live.early, unit: "ms" },
    { name: "a command through srt's library", value: live.theirs, unit: "ms" },
    ratio(live, FASTER_THAN_SRT),
  ];
}

export async function table(options) {
  const { pool, live } = await figures(options);
  const row = (work, peer, { ours, theirs, faster, ok }) => ({
    work,
    figure: `${ours.toFixed(2)} ms; ${peer} ${theirs.toFixed(2)} ms`,
    ratio: `${faster.toFixed(2)} times`,
    ok,
  });
  return [row("pool", "bubblewrap", pool), row("live", "srt", live)];
}
