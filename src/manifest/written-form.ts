import * as z from "zod";

/** What people may write for a schema whose transform hides that from JSON Schema. */
const FORMS = new WeakMap<z.core.$ZodType, () => z.ZodType>();

/** Tells editors what `schema` takes. `form` checks no input, and a run never builds it. */
export function writtenAs<S extends z.ZodType>(form: () => z.ZodType, schema: S): S {
  FORMS.set(schema, form);
  return schema;
}

/** `describe` and `refine` make a copy, whose parent has the form. */
export function writtenFormOf(schema: z.core.$ZodType): z.ZodType | undefined {
  const { parent } = schema._zod;
  return FORMS.get(schema)?.() ?? (parent && writtenFormOf(parent));
}

export const textOrNumber = (): z.ZodType => z.union([z.string(), z.number()]);

export const versionOne = (): z.ZodType => z.literal([1, "1"]);
