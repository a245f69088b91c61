// Runs the benchmarks one after the other, and prints a table for each. docs/benchmarks.md has the
// methods. With --table, it measures only the speed targets. Use an idle machine.
//   npm run bench [-- [--table] [--quick] [NAME...]]
import { availableParallelism, cpus, release } from "node:os";
import { parseArgs } from "node:util";
import { rowsOf } from "./apart.js";
import { printTable, TABLE_SUITES } from "./table.js";

const SUITES = [
  "start",
  "live",
  "idle",
  "stop",
  "proxy",
  "evidence",
  "crashtest",
  "dashboard",
  "vm",
  "episodes",
  "site",
  "fleet",
  "soak",
];

const { values, positionals } = parseArgs({
  options: { quick: { type: "boolean", default: false }, table: { type: "boolean" } },
  allowPositionals: true,
});
const known = values.table ? TABLE_SUITES : SUITES;
const unknown = positionals.filter((name) => !known.includes(name));

function show(name, rows) {
  const figure = (value) =>
    typeof value === "number" ? String(Number(value.toPrecision(4))) : value;
  const width = Math.max(...rows.map((row) => row.name.length));
  console.log(`\n${name}`);
  for (const row of rows) {
    const verdict = row.ok === undefined ? "" : `${row.ok ? "met" : "MISSED"}: ${row.target}`;
    const amount = `${figure(row.value).padStart(9)} ${(row.unit ?? "").padEnd(10)}`;
    console.log(`  ${row.name.padEnd(width)} ${amount} ${verdict}`.trimEnd());
  }
}

/** Resolves with whether every target was met. */
async function printSuites(names, options) {
  let met = true;
  for (const name of names) {
    const rows = await rowsOf(name, "measure", options);
    if (rows) show(name, rows);
    else console.log(`\n${name}\n  NOT MEASURED`);
    if (!rows || rows.some(({ ok }) => ok === false)) met = false;
  }
  return met;
}

if (unknown.length > 0) {
  console.error(`There is no benchmark ${unknown[0]}. Choose from: ${known.join(", ")}.`);
  process.exitCode = 2;
} else {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}`;
  console.log(
    `${machine}, Linux ${release()}, Node ${process.versions.node}, uid ${process.getuid()}`,
  );
  const chosen = positionals.length > 0 ? positionals : known;
  const met = await (values.table ? printTable : printSuites)(chosen, { quick: values.quick });
  if (!met) process.exitCode = 1;
}
