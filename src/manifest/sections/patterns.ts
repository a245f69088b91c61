import * as z from "zod";
import { compileExpression } from "../expression.ts";
import { BUILT_IN_PATTERNS } from "../pattern-names.ts";
import { quote } from "../problems.ts";
import type { Pattern } from "../types/patterns.ts";
import { reject, saying, text } from "./values.ts";

const MAX_CHARACTERS = 512;
/** Shorter text would turn up by chance. */
const MIN_TEXT = 4;

const EXPRESSION_HINT =
  "Use text, classes, groups and short repeats, such as ACME-[0-9]{6}. See docs/model-access.md.";

const fields = z.strictObject({
  name: z
    .string()
    .regex(/^[\w.-]{1,64}$/, saying("is not a name", "Use letters, digits, dots and dashes."))
    .describe("What the evidence calls it"),
  text: text.pipe(z.string().min(MIN_TEXT).max(MAX_CHARACTERS)).optional().describe("Exact text"),
  regex: z.string().min(1).max(MAX_CHARACTERS).optional().describe("A regular expression"),
  enabled: z.boolean().optional().describe("False switches a built-in pattern off"),
});

/** A no-break space, as a copy from a web page has, also stands for an ordinary one. */
function expressionFor(exact: string): string {
  return exact.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(/[\u00a0\u202f]/g, "(?: |$&)");
}

export const pattern: z.ZodType<Pattern> = fields.transform((given, context): Pattern => {
  const { name, enabled = true } = given;
  const regex = given.regex ?? (given.text && expressionFor(given.text));
  if (!enabled) {
    const known = regex !== undefined || BUILT_IN_PATTERNS.some((other) => other === name);
    if (known) return { name, enabled };
    const hint = `They are ${BUILT_IN_PATTERNS.join(", ")}.`;
    return reject(context, `${quote(name)} is no built-in pattern`, hint, ["name"]);
  }
  if (regex === undefined || (given.regex !== undefined && given.text !== undefined)) {
    return reject(context, "needs either text or regex", "Give one of the two, or enabled: false.");
  }
  const compiled = compileExpression(regex);
  if (compiled.ok) return { name, regex };
  return reject(context, `cannot be used: ${compiled.why}`, EXPRESSION_HINT, ["regex"]);
});
