// The speed targets in one table, as Markdown. Each suite's `table` measures its own rows.
import { rowsOf } from "./apart.js";

const TARGETS = [
  {
    suite: "start",
    work: "whole-run",
    name: "`fumehood run --observe -- true`, whole process",
    target: "2 times faster than `srt true`",
  },
  {
    suite: "start",
    work: "cycle",
    name: "Create, run, close in the SDK, sustained",
    target: "The rate of srt's library, and 2 times rootless Podman's",
  },
  {
    suite: "live",
    work: "pool",
    name: "First command from a pool",
    target: "Within plain bubblewrap's start time",
  },
  {
    suite: "live",
    work: "live",
    name: "A command in a live sandbox",
    target: "20 times faster than srt's library",
  },
  {
    suite: "proxy",
    work: "https",
    name: "Inspected HTTPS",
    target: "5 times mitmproxy's requests a second",
  },
  {
    suite: "idle",
    work: "idle",
    name: "Idle observed sandbox",
    target: "At most 25 MB; 200 at once, none contained",
  },
  {
    suite: "evidence",
    work: "records",
    name: "Record and verify",
    target: "50,000 records a second; flat memory at a million",
  },
];

export const TABLE_SUITES = [...new Set(TARGETS.map(({ suite }) => suite))];

function markdown(rows) {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  const line = (cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at])).join(" | ")} |`;
  const [head, ...body] = rows;
  return [head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
}

/** Prints the rows of these suites, and resolves with whether each was measured and met. */
export async function printTable(suites, options) {
  const measured = [];
  for (const suite of suites) measured.push(...((await rowsOf(suite, "table", options)) ?? []));
  const rows = TARGETS.filter(({ suite }) => suites.includes(suite)).map((row) => ({
    ...measured.find(({ work }) => work === row.work),
    name: row.name,
    target: row.target,
  }));
  const verdict = (ok) => (ok === undefined ? "**Not measured**" : ok ? "Met" : "**Missed**");
  const cells = rows.map((it) => [
    it.name,
    it.target,
    it.figure ?? "",
    it.ratio ?? "",
    verdict(it.ok),
  ]);
  console.log(`\n${markdown([["Work", "Target", "Figure", "Ratio", "Result"], ...cells])}`);
  if (options.quick) console.log("\nThese are the small sizes of --quick, and prove nothing.");
  return rows.every(({ ok }) => ok);
}
