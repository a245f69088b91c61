import * as z from "zod";
import { resolveOnHost } from "../../manifest/places.ts";
import { expected } from "../../manifest/problems.ts";
import { pathText, reject } from "../../manifest/sections/values.ts";
import { parseDuration, parseSize } from "../../manifest/units.ts";
import { writtenAs } from "../../manifest/written-form.ts";

/** The unit is required: `olderThan: 30`, read as seconds, would delete a month of evidence. */
function withUnit(
  kind: string,
  parse: (text: string) => number | null,
  hint: string,
): z.ZodType<number> {
  const schema = z.unknown().transform((input, context) => {
    const amount = typeof input === "string" && /[a-z]/i.test(input) ? parse(input) : null;
    return amount || reject(context, expected(`${kind} above zero, with its unit`, input), hint);
  });
  return writtenAs(() => z.string(), schema);
}

export const duration = withUnit("a duration", parseDuration, 'Write it like "26h" or "30d".');
export const size = withUnit("a size", parseSize, 'Write it like "500 MB" or "10GiB".');

export function hostPath(directory: string): z.ZodType<string, string> {
  return pathText.transform((path) => resolveOnHost(path, directory));
}

export function list<T>(entry: z.ZodType<T>): z.ZodArray<z.ZodType<T>> {
  return z.array(entry).max(256);
}
