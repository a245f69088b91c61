import { errnoOf, FumehoodError, messageOf } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { escapeText } from "../policy/escape.ts";

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33 };

export type Paint = (style: keyof typeof CODES, text: string) => string;

/** Whether escapes can colour and redraw it. */
export function isCapable(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env["TERM"] !== "dumb";
}

export function paintFor(stream: NodeJS.WriteStream): Paint {
  const plain = !isCapable(stream) || process.env["NO_COLOR"];
  return (style, text) => (plain ? text : `\x1b[${CODES[style]}m${text}\x1b[0m`);
}

export function print(...lines: string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(""));
}

/** Whether a failed write lost output that somebody wanted. Otherwise its reader has gone. */
export function isOutOfRoom(failure: unknown): boolean {
  return ["ENOSPC", "EDQUOT", "EFBIG"].includes(errnoOf(failure) ?? "");
}

/** JSON leaves these raw, and a terminal acts on them. The value is the same either way. */
export function toJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    /[\u007f-\u009f\u200e\u200f\u2028-\u202e\u2066-\u2069]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Writes to stderr. The text may quote a workload. */
export function complain(message: string, hint?: string | null): void {
  const lines = (prefix: string, text: string): string[] =>
    text.split("\n").map((line) => `fumehood: ${prefix}${escapeText(line, 2000)}\n`);
  process.stderr.write([...lines("", message), ...(hint ? lines("hint: ", hint) : [])].join(""));
}

/** Writes an error and its next step to stderr. */
export function complainOf(error: unknown, prefix = ""): void {
  complain(prefix + messageOf(error), error instanceof FumehoodError ? error.hint : null);
}

export function checkLines(checks: readonly Check[], paint: Paint): string[] {
  const width = Math.max(0, ...checks.map(({ name }) => escapeText(name, 60).length));
  return checks.flatMap(({ name, ok, detail, hint }) => [
    `${ok ? paint("green", "ok  ") : paint("red", "FAIL")}  ${escapeText(name, 60).padEnd(width)}  ${escapeText(detail)}`,
    ...(hint ? [`      ${" ".repeat(width)}  ${paint("bold", escapeText(hint))}`] : []),
  ]);
}

export function plural(count: number, noun: string, many = `${noun}s`): string {
  return `${count} ${count === 1 ? noun : many}`;
}

/** To three significant digits. */
export function figure(number: number): string {
  return String(Number(number.toPrecision(3)));
}
