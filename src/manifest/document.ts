import { dirname } from "node:path";
import type * as z from "zod";
import type { ErrorCode } from "../errors/error.ts";
import { resolveOnHost } from "./places.ts";
import { Unreadable, check, refusal, type Checked, type Locate } from "./problems.ts";
import type { Path, Problem } from "./problems.ts";
import { readText } from "./read-bytes.ts";
import type { Dialect } from "./yaml-tree.ts";

const DESCRIPTOR = /^\/(dev\/stdin|(dev|proc\/[^/]+)\/fd\/\d+)$/;

/** One kind of YAML or JSON file. */
export interface DocumentFormat<T> extends Dialect {
  schema: z.ZodType<T>;
  code: ErrorCode;
  /** The next step for a problem that has none of its own. */
  hint: string;
}

export interface Source {
  /** What relative paths in the document start from. */
  directory: string;
  /** For problems that only show after the schema has passed. */
  locate: Locate;
}

/** Reads and checks a file. The error lists every problem as `file:line:column: path: message`. */
export async function readDocument<T>(
  file: string,
  format: DocumentFormat<T>,
  cwd: string,
): Promise<Source & { value: T }> {
  const { checked, directory, locate } = await checkDocument(file, format, cwd);
  if (!checked.ok) throw refusal(format.code, checked.problems, format.hint);
  return { directory, locate, value: checked.value };
}

/** As `readDocument`, but returns the schema's problems, so that they can be joined with others. */
export async function checkDocument<T>(
  file: string,
  format: DocumentFormat<T>,
  cwd: string,
): Promise<Source & { checked: Checked<T>; data: unknown }> {
  const path = resolveOnHost(file, cwd);
  try {
    const text = await readText(path);
    const { parseYaml } = await import("./yaml-data.ts");
    const parsed = parseYaml(text, format);
    const locate: Locate = (at, part) => `${file}:${parsed.position(at, part)}`;
    // A pipe or an inherited descriptor lies in no folder that its author could have meant.
    const directory = DESCRIPTOR.test(path) ? cwd : dirname(path);
    const checked = check(format.schema, parsed.data, locate);
    const numbers = new Set(checked.ok ? [] : checked.problems.flatMap(numberForText));
    if (numbers.size === 0) return { directory, locate, checked, data: parsed.data };

    // YAML took these for numbers, as in `id: 007`, where only text can be meant.
    const verbatim = (at: Path): boolean =>
      numbers.has(JSON.stringify(at)) || format.verbatim?.(at) === true;
    const { data } = parseYaml(text, { ...format, verbatim });
    return { directory, locate, checked: check(format.schema, data, locate), data };
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    const { message, hint, position } = error;
    const where = position === undefined ? file : `${file}:${position}`;
    throw refusal(format.code, [{ where, path: [], message, hint }], format.hint);
  }
}

function numberForText({ path, wantsText }: Problem): string[] {
  return wantsText ? [JSON.stringify(path)] : [];
}
