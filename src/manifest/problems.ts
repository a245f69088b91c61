import * as z from "zod";
import { FumehoodError, type ErrorCode } from "../errors/error.ts";
import { keyHint } from "./slips.ts";
import { closest } from "./suggest.ts";

export type Path = readonly PropertyKey[];

export interface Problem {
  /** Such as `run.yaml:3:9`. Empty for an object that a program passed. */
  where: string;
  path: Path;
  message: string;
  hint?: string | undefined;
  /** A number stands where text is needed. */
  wantsText?: boolean;
}

/** Says where the value at a path, or its key, was written. */
export type Locate = (path: Path, part?: "key" | "value") => string;

export type Checked<T> = { ok: true; value: T } | { ok: false; problems: Problem[] };

const MAX_SHOWN = 50;
const MAX_QUOTED = 60;

const KINDS: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "keys with values",
  record: "keys with values",
};

/** Runs a schema and words each of its issues. A custom issue may carry `params.hint`. */
export function check<T>(schema: z.ZodType<T>, data: unknown, locate: Locate): Checked<T> {
  // A finished issue no longer says which schema raised it, but it keeps the same `keys` array.
  const knownKeys = new Map<string[], string[]>();
  const result = schema.safeParse(data, {
    reportInput: true,
    // A schema that is used once is not worth compiling.
    jitless: true,
    error: (issue) => {
      if (issue.code !== "unrecognized_keys") return describeIssue(issue);
      if (issue.inst instanceof z.ZodObject)
        knownKeys.set(issue.keys, Object.keys(issue.inst.shape));
      return undefined;
    },
  });
  if (result.success) return { ok: true, value: result.data };

  const problems = result.error.issues.flatMap((issue): Problem[] => {
    const { path, message } = issue;
    if (issue.code === "unrecognized_keys") {
      return issue.keys.map((key) =>
        unknownKey(path, key, knownKeys.get(issue.keys) ?? [], locate),
      );
    }
    const hint: unknown = issue.code === "custom" ? issue.params?.["hint"] : undefined;
    const wantsText =
      issue.code === "invalid_type" &&
      issue.expected === "string" &&
      typeof issue.input === "number";
    const problem = { where: locate(path), path, message };
    return [
      {
        ...problem,
        hint: typeof hint === "string" ? hint : undefined,
        ...(wantsText && { wantsText }),
      },
    ];
  });
  problems.sort((a, b) => a.where.localeCompare(b.where, "en", { numeric: true }));
  return { ok: false, problems };
}

function unknownKey(parent: Path, key: string, known: string[], locate: Locate): Problem {
  const path = [...parent, key];
  const meant = closest(key, known);
  const section = parent.length === 0 ? "at the top" : `of ${formatPath(parent)}`;
  return {
    where: locate(path, "key"),
    path,
    message: `unknown key${didYouMean(meant)}`,
    hint: keyHint(key) ?? `The keys ${section} are: ${known.join(", ")}.`,
  };
}

function didYouMean(word: string | undefined): string {
  return word === undefined ? "" : `; did you mean ${quote(word)}?`;
}

function describeIssue(issue: z.core.$ZodRawIssue): string | undefined {
  const { input } = issue;
  switch (issue.code) {
    case "invalid_type":
      return expected(KINDS[issue.expected] ?? issue.expected, input);
    case "invalid_value": {
      const meant =
        typeof input === "string" ? closest(input, issue.values.map(String)) : undefined;
      return expected(issue.values.map(describe).join(" or "), input) + didYouMean(meant);
    }
    case "invalid_union": {
      const kinds = issue.errors
        .flat()
        .map((it) =>
          it.code === "invalid_type" && it.path.length === 0 ? KINDS[it.expected] : undefined,
        );
      return kinds.length > 0 && kinds.every(Boolean)
        ? expected(kinds.join(", or "), input)
        : undefined;
    }
    case "too_big":
      if (issue.origin === "array") return `has more than ${issue.maximum} entries`;
      if (issue.origin === "string") return `is longer than ${issue.maximum} characters`;
      return `must be at most ${issue.maximum}`;
    case "too_small":
      if (issue.origin !== "string" && issue.origin !== "array") {
        return `must be at least ${issue.minimum}`;
      }
      return issue.minimum === 1 ? "is empty" : undefined;
    default:
      return undefined;
  }
}

export function expected(kind: string, input: unknown): string {
  if (input === undefined) return `is missing; expected ${kind}`;
  return `expected ${kind}, but found ${describe(input)}`;
}

function describe(value: unknown): string {
  if (value === null) return "nothing";
  if (typeof value === "string") return quote(value);
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" ? "keys with values" : `a ${typeof value}`;
}

/** A manifest may come from a stranger, so its text is shown short and with nothing hidden. */
export function quote(text: string): string {
  return visible(JSON.stringify(text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text));
}

function visible(text: string): string {
  const escape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(/(?! )[\p{C}\p{Z}]/gu, (hidden) => hidden.replace(/./gs, escape));
}

export function formatPath(path: Path): string {
  const steps = path.map((step) => {
    if (typeof step === "number") return `[${step}]`;
    return /^[\w-]{1,60}$/.test(String(step)) ? `.${String(step)}` : `[${quote(String(step))}]`;
  });
  return steps.join("").replace(/^\./, "");
}

/** One error for all problems: a line for each, and the first few hints. */
export function refusal(code: ErrorCode, problems: Problem[], fallbackHint: string): FumehoodError {
  const lines = problems
    .slice(0, MAX_SHOWN)
    .map(({ where, path, message }) => [where, formatPath(path), message].filter(Boolean))
    .map((parts) => visible(parts.join(": ")));
  if (problems.length > MAX_SHOWN) lines.push(`and ${problems.length - MAX_SHOWN} more problems`);
  const hints = [...new Set(problems.flatMap(({ hint }) => hint ?? []))].slice(0, 3);
  return new FumehoodError(code, lines.join("\n"), { hint: hints.join(" ") || fallbackHint });
}

/** A file that cannot be read as a document at all. The caller adds the file's name. */
export class Unreadable extends Error {
  readonly hint: string;
  /** `line:column`. */
  readonly position: string | undefined;

  constructor(message: string, hint: string, position?: string) {
    super(message);
    this.hint = hint;
    this.position = position;
  }
}
