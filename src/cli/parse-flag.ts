import { FumehoodError } from "../errors/error.ts";

/** Reads a flag's value with a parser that gives null for what it cannot read. */
export function parseFlag(
  flag: string,
  text: string | undefined,
  parse: (text: string) => number | null,
  example: string,
): number | undefined {
  const value = text === undefined ? undefined : parse(text);
  if (value !== null) return value;
  throw new FumehoodError("bad-usage", `${flag} cannot be ${JSON.stringify(text)}`, {
    hint: `Write it as in: ${flag} ${example}`,
  });
}

/** Reads a flag's value as a whole number from 1 to `max`. */
export function countFlag(flag: string, text: string | undefined, max: number): number | undefined {
  const parse = (it: string): number | null =>
    /^[1-9]\d*$/.test(it) && Number(it) <= max ? Number(it) : null;
  return parseFlag(flag, text, parse, `4, with a number from 1 to ${max}`);
}
