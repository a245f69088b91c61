import * as z from "zod";
import { isWithinWritable, resolveInSandbox } from "../places.ts";
import { quote } from "../problems.ts";
import { CHECK, WORKLOAD } from "../types/episode.ts";
import { GIB, MIB, MINUTE } from "../units.ts";
import { writtenAs } from "../written-form.ts";
import { DURATION, quantity, SIZE } from "./limits.ts";
import { command, dictionary, type NameRule, pathText, reject, sandboxPath } from "./values.ts";
import { saying, text, variableRule, wholeNumber } from "./values.ts";

const MAX_LABELS = 64;
export const MAX_LABEL_LENGTH = 256;

export const serviceRule: NameRule = (name) => {
  if ([WORKLOAD, CHECK, "localhost"].includes(name)) return `${quote(name)} is a reserved name`;
  return /^[a-z](?:[a-z\d-]{0,61}[a-z\d])?$/.test(name)
    ? null
    : `${quote(name)} is no host name: use lower-case letters, digits and dashes`;
};

export const nameRule: NameRule = (name) =>
  /^\w[\w./-]{0,62}$/.test(name)
    ? null
    : `${quote(name)} is no name: use up to 63 letters, digits, dots, dashes and underscores`;

/** Lets a string or a list stand for a section with that one key. */
function orJust<T>(key: string, section: z.ZodType<T>, wrap = false): z.ZodType<T> {
  const expanded = z.preprocess((input) => {
    if (typeof input === "string") return { [key]: wrap ? [input] : input };
    return Array.isArray(input) ? { [key]: input } : input;
  }, section);
  return writtenAs(() => z.union([z.string(), z.array(text), section]), expanded);
}

export const ports = z.array(wholeNumber(1, 65_535)).min(1).max(64);

export const readiness = orJust(
  "command",
  z.strictObject({
    command: command.optional().describe("Run inside until it exits with 0"),
    within: quantity(DURATION, 1, 60 * MINUTE)
      .optional()
      .describe("How long the service may take"),
  }),
);

const placement = z
  .strictObject({
    sandbox: z.string().describe("workload, check or a service's name"),
    env: z
      .string()
      .superRefine((name, context) => {
        const fault = variableRule(name);
        if (fault !== null) reject(context, fault, "Give only the name, such as FLAG.");
      })
      .optional()
      .describe("The variable to put it in"),
    file: sandboxPath.optional().describe("The file to put it in"),
  })
  .refine(
    ({ env, file }) => env !== undefined || file !== undefined,
    saying("names no place", "Give it an env, a file or both."),
  );

export const generate = dictionary(
  nameRule,
  z.strictObject({
    format: text
      .refine(
        (format) => format.split("*").length === 2 && format.length <= 256,
        saying("needs one * and at most 256 characters", 'Write a format such as "flag{*}".'),
      )
      .optional()
      .describe("Text in which * becomes the random part"),
    into: z.array(placement).min(1).max(64).describe("The only places that get it"),
  }),
);

const glob = pathText.transform((path, context) => {
  const resolved = resolveInSandbox(path);
  if (/[[\]{}]/.test(path)) {
    return reject(context, "a glob knows only *, ? and **", "List each alternative by itself.");
  }
  if (isWithinWritable(resolved)) return resolved;
  return reject(context, "nothing can be written there", "Name a path in /workspace, /tmp or ~.");
});

export const artifacts = orJust(
  "paths",
  z.strictObject({
    paths: z.array(glob).max(256).describe("Globs of the files to keep whole"),
    limit: quantity(SIZE, 1, GIB)
      .default(256 * MIB)
      .describe("For all of them together"),
  }),
  true,
);

export const labels = dictionary(
  nameRule,
  text.refine(
    (value) => value.length <= MAX_LABEL_LENGTH,
    saying(`is over ${MAX_LABEL_LENGTH} characters`, "Keep labels short."),
  ),
).refine(
  (given) => Object.keys(given).length <= MAX_LABELS,
  saying(`has over ${MAX_LABELS} entries`, "Use fewer labels."),
);
