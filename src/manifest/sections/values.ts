import * as z from "zod";
import { resolveInSandbox, whyReserved } from "../places.ts";
import { check, expected, quote, type Path } from "../problems.ts";
import { writtenAs } from "../written-form.ts";

/** Reports a problem from inside a transform, whose result is then not used. */
export function reject(
  context: z.RefinementCtx,
  message: string,
  hint: string,
  at: Path = [],
): never {
  context.addIssue({ code: "custom", message, params: { hint }, path: [...at] });
  return z.NEVER;
}

/** The options of a refinement. */
export function saying(error: string, hint: string): { error: string; params: { hint: string } } {
  return { error, params: { hint } };
}

/** Lets a string stand for the longer form that `expand` makes of it. */
export function shorthand<T>(
  expand: (text: string, context: z.RefinementCtx) => unknown,
  schema: z.ZodType<T>,
): z.ZodType<T> {
  return writtenAs(
    () => z.union([z.string(), schema]),
    z.preprocess(
      (input, context) => (typeof input === "string" ? expand(input, context) : input),
      schema,
    ),
  );
}

/** Also takes a number that was put in quotes. */
export function wholeNumber(min: number, max: number): z.ZodType<number> {
  const unquote = (text: string): unknown => (/^\d+$/.test(text) ? Number(text) : text);
  const inRange = z.unknown().transform((input, context) => {
    if (typeof input === "number" && Number.isInteger(input) && input >= min && input <= max)
      return input;
    context.addIssue(expected(`a whole number from ${min} to ${max}`, input));
    return z.NEVER;
  });
  const form = (): z.ZodType => z.union([z.int().min(min).max(max), z.string().regex(/^\d+$/)]);
  return writtenAs(form, shorthand(unquote, inRange));
}

const NO_NUL = saying("has a NUL character, which Linux cannot pass on", "Remove it.");

export const cString = z.string().refine((value) => !value.includes("\0"), NO_NUL);

/** Text, for which a number or boolean will do. */
export const text = writtenAs(
  () => z.union([z.string(), z.number(), z.boolean()]),
  z.preprocess((input, context) => {
    if (input === null) return reject(context, "has no value", 'Write "" for empty text.');
    return typeof input === "boolean" || Number.isFinite(input) ? JSON.stringify(input) : input;
  }, cString),
);

export const command = shorthand(
  (line) => (line.trim() === "" ? [] : ["/bin/sh", "-c", line]),
  z
    .array(text)
    .refine(
      ([program]) => Boolean(program),
      saying("names no program", "Give a program and its arguments."),
    ),
);

// PATH_MAX, less the closing NUL.
export const pathText = cString.min(1).max(4095);

export const sandboxPath = pathText.transform((path, context) => {
  const resolved = resolveInSandbox(path);
  const reason = whyReserved(resolved);
  if (reason === null) return resolved;
  return reject(context, reason, "Choose another path, such as one below /workspace.");
});

/** Says what is wrong with a name, or null. */
export type NameRule = (name: string) => string | null;

export const variableRule: NameRule = (name) =>
  /^[^=\s\p{C}]{1,255}$/u.test(name) ? null : `${quote(name)} cannot be the name of a variable`;

const ENTRY_FORM = "Write each entry as NAME: value.";

/** Keys of the author's choice. z.record would drop `__proto__` without a word. */
export function dictionary<T>(rule: NameRule, value: z.ZodType<T>): z.ZodType<Record<string, T>> {
  const values = z.record(z.string(), value);
  const named = z.unknown().transform((input, context) => {
    const isSection = typeof input === "object" && input !== null && !Array.isArray(input);
    for (const name of isSection ? Object.keys(input) : []) {
      const fault = name === "__proto__" ? "this name is reserved" : rule(name);
      if (fault !== null) reject(context, fault, ENTRY_FORM, [name]);
    }
    // Run here and not in a pipe, which would stop at a bad name and hide the bad values.
    const checked = check(values, input, () => "");
    if (checked.ok) return checked.value;
    for (const { message, hint, path } of checked.problems) {
      reject(context, message, hint ?? ENTRY_FORM, path);
    }
    return z.NEVER;
  });
  return writtenAs(() => values, named);
}
