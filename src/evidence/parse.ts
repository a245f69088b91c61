import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { eventSchemas, type EventType } from "./events.ts";
import { digest } from "./fields.ts";
import { MAX_LINE_BYTES, type EvidenceRecord } from "./record.ts";

/** Run ids and producer names: safe to show, and to join with newlines in a signed message. */
export const nameSchema = z.string().regex(/^[\w.:-]{1,128}$/);

/** Zod can compile a schema, which pays only in a chain of some length. */
export const COMPILE_FROM = 200;
const compiled = new WeakMap<z.ZodType, z.ZodType>();

const lineSchema = z.strictObject({
  run: nameSchema,
  producer: nameSchema,
  seq: z.number().int().nonnegative(),
  prev: digest.nullable(),
  time: z.iso.datetime(),
  type: nameSchema,
  data: z.looseObject({}),
  blobs: z.array(digest).optional(),
});

/** A line whose `data` has not been checked against its type. */
export type Line = z.infer<typeof lineSchema>;
export type Parsed<T> = { ok: true; value: T } | { ok: false; why: string };

export function parseJson<T>(bytes: Buffer, schema: z.ZodType<T>): Parsed<T> {
  const json = decode(bytes);
  return json.ok ? check(json.value, schema) : json;
}

/** A string stands for its UTF-8 bytes. */
export function parseLine(line: Buffer | string): Parsed<Line> {
  if (Buffer.byteLength(line) > MAX_LINE_BYTES) {
    return { ok: false, why: `it is over ${MAX_LINE_BYTES} bytes` };
  }
  // JSON allows one between tokens, but in the file it would make two lines.
  if (typeof line === "string" ? line.includes("\n") : line.includes(10)) {
    return { ok: false, why: "it holds a newline" };
  }
  const json = decode(line);
  if (!json.ok) return json;
  return check(json.value, schemaAt((json.value as Partial<Line> | null)?.seq, lineSchema));
}

export function parseRecord(line: Line): Parsed<EvidenceRecord> {
  if (!isEventType(line.type)) return { ok: false, why: `the type ${line.type} is unknown` };
  const data = check(line.data, schemaAt<unknown>(line.seq, eventSchemas[line.type]));
  return data.ok ? { ok: true, value: { ...line, data: data.value } as EvidenceRecord } : data;
}

/** Untrusted text for a message: bounded, quoted, and printable ASCII only. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}...` : text).replace(
    /[^ -~]/g,
    (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function isEventType(type: string): type is EventType {
  return Object.hasOwn(eventSchemas, type);
}

function decode(source: Buffer | string): Parsed<unknown> {
  // Half of a surrogate pair has no UTF-8, so the file would not hold what was checked.
  const valid = typeof source === "string" ? !/\p{Surrogate}/u.test(source) : isUtf8(source);
  if (!valid) return { ok: false, why: "it is not UTF-8" };
  try {
    return { ok: true, value: JSON.parse(source.toString()) };
  } catch {
    return { ok: false, why: "it is not JSON" };
  }
}

function schemaAt<T>(seq: unknown, schema: z.ZodType<T>): z.ZodType<T> {
  if (typeof seq !== "number" || seq < COMPILE_FROM) return schema;
  if (!compiled.has(schema)) compiled.set(schema, z.compile(schema));
  return compiled.get(schema) as z.ZodType<T>;
}

function check<T>(value: unknown, schema: z.ZodType<T>): Parsed<T> {
  const result = schema.safeParse(value, { jitless: true });
  if (result.success) return { ok: true, value: result.data };
  const path = result.error.issues[0]?.path.join(".");
  return { ok: false, why: path ? `its field ${quote(path)} is wrong` : "its fields are wrong" };
}
