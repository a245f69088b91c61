import type { CrashtestReport, RoundRecord } from "../../crashtest/results/report.ts";
import * as words from "../../crashtest/results/wording.ts";
import { escapeText } from "../../policy/escape.ts";
import { table } from "../table.ts";
import { type Paint, plural } from "../terminal.ts";

const STYLES = { pass: "green", fail: "red", inconclusive: "yellow" } as const;

export function summarise(report: CrashtestReport, paint: Paint): string[] {
  const safe = (line: string): string => escapeText(line);
  const blocks = [
    [paint("bold", safe(`Crash test of ${words.subjectOf(report)}`))],
    columns(words.board(report), paint),
    columns(words.table(report), paint),
    report.rounds.flatMap(hardening).map(safe),
    report.comparisons.map(words.comparisonOf).map(safe),
    [...words.caveatsOf(report), words.tokensOf(report)].map(safe),
    [paint(STYLES[report.decision.result], safe(words.decisionOf(report)))],
  ];
  return blocks.flatMap((lines) => (lines.length > 0 ? ["", ...lines] : []));
}

function hardening(record: RoundRecord): string[] {
  const summary = words.hardeningOf(record);
  if (summary === null) return [];
  const isNew = record.hardening?.outcome === "rewritten" && record.hardening.gate?.kept !== false;
  const rules = isNew ? record.rules : [];
  return [
    summary,
    ...rules.map((it) => `  - ${it.text} (from ${plural(it.trials.length, "trial")})`),
  ];
}

function columns(cells: string[][], paint: Paint): string[] {
  const rows = cells.map((row) => row.map((cell) => escapeText(cell, 60)));
  const isFigure = (at: number): boolean => /^\d+$/.test(rows[1]?.[at] ?? "");
  return table(rows, isFigure).map((line, number) => (number === 0 ? paint("bold", line) : line));
}
