import type { Paint } from "../terminal.ts";

export type Detail = "brief" | "full";

const LABEL_WIDTH = 12;
const ROWS: Record<Detail, number> = { brief: 8, full: 500 };
export const WIDTH: Record<Detail, number> = { brief: 100, full: 400 };

export interface Row {
  text: string;
  /** Shown before any other when there is no room for all. */
  notable?: boolean;
}

/** A heading and its rows. Equal rows are counted, and rows that do not fit are counted too. */
export function section(
  label: string,
  heading: string,
  rows: readonly Row[],
  detail: Detail,
  paint: Paint,
): string[] {
  const counted = new Map<string, Row & { count: number }>();
  for (const row of rows) {
    counted.set(row.text, { ...row, count: (counted.get(row.text)?.count ?? 0) + 1 });
  }
  const all = [...counted.values()];
  const byNote = all.toSorted((a, b) => Number(b.notable ?? false) - Number(a.notable ?? false));
  const chosen = new Set(byNote.slice(0, ROWS[detail]));
  const lines = all
    .filter((row) => chosen.has(row))
    .map(({ text, count }) => (count > 1 ? `${text} ${paint("dim", `(${count} times)`)}` : text));
  if (all.length > chosen.size) lines.push(paint("dim", `and ${all.length - chosen.size} more`));
  return [
    `${paint("bold", label.padEnd(LABEL_WIDTH))}${heading}`,
    ...lines.map((line) => `${" ".repeat(LABEL_WIDTH + 2)}${line}`),
  ];
}
