// Recording a bundle, and `fumehood verify` on it. Each is timed as a whole process, at two sizes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { json, text } from "node:stream/consumers";
import { build } from "esbuild";

const CLI = resolve(import.meta.dirname, "../dist/fumehood.js");
const PARTS = join(import.meta.dirname, "evidence");
const RECORDS_A_SECOND = 50_000;
/** V8's young generation grows by up to this much in any long process, whatever it keeps. */
const FLAT_MIB = 32;

export async function measure({ quick }) {
  const counts = quick ? [20_000, 200_000] : [100_000, 1_000_000];
  const folder = mkdtempSync(join(tmpdir(), "fumehood-bench-"));
  try {
    const recorder = join(folder, "record.mjs");
    const entryPoints = [join(PARTS, "record.js")];
    await build({ entryPoints, outfile: recorder, bundle: true, platform: "node", format: "esm" });
    const few = await recordAndVerify(recorder, join(folder, "few"), counts[0]);
    const many = await recordAndVerify(recorder, join(folder, "many"), counts[1]);
    const both = counts[1] / (many.record.seconds + many.verify.seconds);
    return [
      ...["record", "verify"].flatMap((work) => rowsOf(work, few[work], many[work])),
      { name: "record, and then verify", value: both, unit: "records/s" },
    ];
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function rowsOf(work, few, many) {
  const rate = many.count / many.seconds;
  const growth = many.peakMib - few.peakMib;
  return [
    { name: `${work}: CPU`, value: many.cpuMicroseconds / many.count, unit: "µs each" },
    { name: `${work}: ${many.count} records`, value: rate, unit: "records/s" },
    {
      name: `${work}: against ${RECORDS_A_SECOND} a second`,
      value: rate / RECORDS_A_SECOND,
      unit: "times",
      target: "at least 1",
      ok: rate >= RECORDS_A_SECOND,
    },
    ...[few, many].map(({ count, peakMib }) => ({
      name: `${work}: peak memory at ${count}`,
      value: peakMib,
      unit: "MiB",
    })),
    {
      name: `${work}: growth of that peak`,
      value: growth,
      unit: "MiB",
      target: `at most ${FLAT_MIB}`,
      ok: growth <= FLAT_MIB,
    },
  ];
}

async function recordAndVerify(recorder, folder, count) {
  const record = await node(recorder, folder, String(count));
  const key = join(folder, "keys/seal.pub");
  const verify = await node(CLI, "verify", join(folder, "bundle"), "--key", key, "--json");
  const { ok, records } = JSON.parse(verify.printed);
  if (!ok || records < count) throw new Error(`the bundle is not whole: ${verify.printed}`);
  return { record: { ...record, count }, verify: { ...verify, count } };
}

async function node(...args) {
  const began = performance.now();
  const child = spawn(process.execPath, ["--require", join(PARTS, "usage.cjs"), ...args], {
    stdio: ["ignore", "pipe", "inherit", "pipe"],
  });
  const [printed, usage, [code]] = await Promise.all([
    text(child.stdout),
    json(child.stdio[3]),
    once(child, "close"),
  ]);
  if (code !== 0) throw new Error(`${args.join(" ")} failed: ${printed}`);
  return { ...usage, printed, seconds: (performance.now() - began) / 1000 };
}
