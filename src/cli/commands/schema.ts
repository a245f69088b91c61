import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { save } from "../save.ts";
import { type Format, FORMAT_NAMES } from "../schemas/formats.ts";
import { jsonSchemaOf } from "../schemas/json-schema.ts";
import { toJson } from "../terminal.ts";

export async function schema(kind: Format, { all }: { all?: string }): Promise<void> {
  const text = (format: Format): string[] => [`${toJson(jsonSchemaOf(format))}\n`];
  if (all === undefined) return save("-", text(kind));
  mkdirSync(all, { recursive: true });
  for (const format of FORMAT_NAMES) await save(join(all, `${format}.json`), text(format));
}
