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
  const { record, verify } = await measureBoth(quick);
  const both = 1 / (1 / record.rate + 1 / verify.rate);
  return [
    ...rowsOf(record),
    ...rowsOf(verify),
    { name: "record, and then verify", value: both, unit: "records/s" },
  ];
}

export async function table({ quick }) {
  const results = Object.values(await measureBoth(quick));
  const list = (describe) => results.map((it) => `${it.work} ${describe(it)}`).join("; ");
  const whole = (value) => Math.round(value).toLocaleString("en");
  return [
    {
      work: "records",
      figure: list(
        ({ rate, few, many }) =>
          `${whole(rate)} a second, ${whole(few.peakMib)} then ${whole(many.peakMib)} MiB`,
      ),
      ratio: list(({ rate }) => (rate / RECORDS_A_SECOND).toFixed(1)),
      ok: results.every(({ rate, growth }) => rate >= RECORDS_A_SECOND && growth <= FLAT_MIB),
    },
  ];
}

async function measureBoth(quick) {
  const counts = quick ? [20_000, 40_000] : [100_000, 1_000_000];
  const folder = mkdtempSync(join(tmpdir(), "fumehood-bench-"));
  try {
    const recorder = join(folder, "record.mjs");
    const entryPoints = [join(PARTS, "record.js")];
    await build({ entryPoints, outfile: recorder, bundle: true, platform: "node", format: "esm" });
    const few = await recordAndVerify(recorder, join(folder, "few"), counts[0]);
    const many = await recordAndVerify(recorder, join(folder, "many"), counts[1]);
    return {
      record: compare("record", few.record, many.record),
      verify: compare("verify", few.verify, many.verify),
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function compare(work, few, many) {
  return { work, few, many, rate: many.count / many.seconds, growth: many.peakMib - few.peakMib };
}

function rowsOf({ work, few, many, rate, growth }) {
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
