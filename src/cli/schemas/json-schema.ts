import * as z from "zod";
import { campaignSchema } from "../../campaign/episodes/file.ts";
import { policySchema } from "../../control/operator/policy-schema.ts";
import { scenarioFile } from "../../crashtest/scenario/schema.ts";
import { fileLayer } from "../../manifest/layer.ts";
import { writtenFormOf } from "../../manifest/written-form.ts";
import { siteSchema } from "../../site/config.ts";
import { backendsSchema } from "../../store/backends-file.ts";
import { type Format, FORMATS } from "./formats.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

// A folder only says where relative paths start, which a JSON Schema does not hold.
const SCHEMAS: Record<Format, z.ZodType> = {
  manifest: fileLayer,
  campaign: campaignSchema,
  scenario: scenarioFile,
  policy: policySchema("/"),
  site: siteSchema,
  backends: backendsSchema("/"),
};

function convert(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, {
    io: "input",
    // The draft that editors know best.
    target: "draft-7",
    override({ zodSchema, jsonSchema }) {
      // Zod's own name for a rule that it also gives as a pattern. Strict validators refuse it.
      if (jsonSchema.format === "starts_with") delete jsonSchema.format;
      const written = writtenFormOf(zodSchema);
      if (!written) return;
      const { $schema: _, ...form } = convert(written);
      for (const key of Object.keys(jsonSchema)) if (key !== "description") delete jsonSchema[key];
      Object.assign(jsonSchema, form);
    },
  });
}

/** It takes whatever fumehood does, and more: a rule that spans keys is checked only on loading. */
export function jsonSchemaOf(format: Format): JsonSchema {
  return { title: FORMATS[format], ...convert(SCHEMAS[format]) };
}
