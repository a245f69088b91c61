// Starting a sandbox, beside Anthropic's sandbox-runtime (srt) and rootless Podman.
import { join, resolve } from "node:path";
import { Sandbox } from "../dist/index.js";
import { race, run, SRT_VERSION, timed, withSrt, withSrtLibrary } from "./peers.js";
import { withPodman } from "./podman.js";
import { median } from "./rig.js";

const COMMAND = resolve(import.meta.dirname, "../dist/fumehood.cjs");
const AT_ONCE = 4;

/** The median milliseconds of a whole process: fumehood's with each set of flags, then srt's. */
function wholeRuns(flagSets, quick) {
  return withSrt((srt, folder) => {
    // The same bare environment for both: NODE_EXTRA_CA_CERTS, for one, slows every start of Node.
    const env = { PATH: process.env.PATH, HOME: folder, FUMEHOOD_HOME: join(folder, "state") };
    const node = (args) => () => {
      const running = run(process.execPath, args, { env });
      running.child.stdin.end();
      return running;
    };
    const ours = flagSets.map((flags) => [COMMAND, "run", ...flags, "--", "true"]);
    return race([...ours, [join(srt, "dist/cli.js"), "true"]].map(node), quick ? 3 : 31);
  });
}

async function ourCycle(mode, home) {
  const box = await Sandbox.create({ network: { mode } }, { home });
  const { exitCode } = await box.commands.run("true");
  const { outcome, teardown } = await box.close();
  if (exitCode === 0 && outcome === "completed" && teardown.proven) return;
  throw new Error(`run ${box.runId} went wrong: ${outcome}, with exit code ${exitCode}`);
}

/** Cycles a second. New ones begin for `ms`, and the clock stops when the last has ended. */
async function rateOf(cycle, atOnce, ms) {
  const until = performance.now() + ms;
  let done = 0;
  const lane = async () => {
    for (; performance.now() < until; done++) await cycle();
  };
  const took = await timed(() => Promise.all(Array.from({ length: atOnce }, lane)));
  return (1000 * done) / took;
}

/** Each contender's median rate. They take turns, and the first round only warms them up. */
function cycles(atOnce, quick) {
  const [rounds, ms] = quick ? [1, 300] : [3, 2000];
  const compete = async (contenders) => {
    const rates = Object.entries(contenders).map(([name, cycle]) => ({ name, cycle, all: [] }));
    for (let round = 0; round <= rounds; round++) {
      for (const { cycle, all } of rates) all.push(await rateOf(cycle, atOnce, ms));
    }
    return Object.fromEntries(rates.map(({ name, all }) => [name, median(all.slice(1))]));
  };
  return withSrt((path, folder) =>
    withSrtLibrary(path, (srt) =>
      withPodman(async (version, podman) => {
        const ours = (mode) => () => ourCycle(mode, join(folder, "state"));
        const contenders = { sealed: ours("sealed"), observed: ours("observe"), srt, podman };
        return { version, ...(await compete(contenders)) };
      }),
    ),
  );
}

export async function table({ quick }) {
  const [ours, theirs] = await wholeRuns([["--observe"]], quick);
  const { sealed, observed, srt, podman } = await cycles(AT_ONCE, quick);
  const rate = (it) => it.toFixed(1);
  const times = (it) => `${it.toFixed(2)} times`;
  return [
    {
      work: "whole-run",
      figure: `${Math.round(ours)} ms; srt ${Math.round(theirs)} ms`,
      ratio: times(theirs / ours),
      ok: theirs / ours >= 2,
    },
    {
      work: "cycle",
      figure: `${rate(sealed)} a second, sealed and ${AT_ONCE} at a time (observed: ${rate(observed)}); srt ${rate(srt)}; Podman ${rate(podman)}`,
      ratio: `${times(sealed / srt)} srt's; ${times(sealed / podman)} Podman's`,
      ok: sealed >= srt && sealed >= 2 * podman,
    },
  ];
}

function ratioRow(name, value, least) {
  const verdict = least === undefined ? {} : { target: `at least ${least}`, ok: value >= least };
  return { name, value, unit: "times", ...verdict };
}

async function cycleRows(atOnce, quick) {
  const { version, sealed, observed, srt, podman } = await cycles(atOnce, quick);
  const rate = (name, value) => ({ name: `${name}, ${atOnce} at a time`, value, unit: "a second" });
  const [ofSrt, ofPodman] = atOnce === AT_ONCE ? [1, 2] : [];
  return [
    rate("create, run, close: sealed", sealed),
    rate("create, run, close: observed", observed),
    rate("srt's library", srt),
    rate(`rootless Podman (${version})`, podman),
    ratioRow("sealed, to srt's rate", sealed / srt, ofSrt),
    ratioRow("sealed, to Podman's rate", sealed / podman, ofPodman),
  ];
}

export async function measure({ quick }) {
  const flagSets = [[], ["--allow", "api.invalid"], ["--observe"]];
  const [sealed, allowed, observed, srt] = await wholeRuns(flagSets, quick);
  return [
    { name: "fumehood run -- true", value: sealed, unit: "ms" },
    { name: "fumehood run --allow HOST -- true", value: allowed, unit: "ms" },
    { name: "fumehood run --observe -- true", value: observed, unit: "ms" },
    { name: `srt true (${SRT_VERSION})`, value: srt, unit: "ms" },
    ratioRow("an observed run is faster by", srt / observed, 2),
    ...(await cycleRows(1, quick)),
    ...(await cycleRows(AT_ONCE, quick)),
  ];
}
