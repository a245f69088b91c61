import { join } from "node:path";
import * as z from "zod";
import { FumehoodError } from "../errors/error.ts";
import { readBounded, RECORDS, SEAL } from "./bundle.ts";
import { type Envelope, parseEnvelope, signStatement, statementSchema } from "./dsse.ts";
import type { SealKey } from "./keys.ts";
import { digest as digestSchema } from "./fields.ts";
import { nameSchema, parseJson, quote, type Parsed } from "./parse.ts";
import { FORMAT_VERSION, sha256 } from "./record.ts";

// seal.json: a DSSE envelope around an in-toto v1 Statement about records.jsonl.

const KIND = { subject: RECORDS, predicateType: "urn:fumehood:bundle:1" };
const MAX_SEAL_BYTES = 64 * 1024 * 1024;

const count = z.number().int().nonnegative();

const predicateSchema = z.object({
  version: z.literal(FORMAT_VERSION),
  runId: nameSchema,
  sealedAt: z.iso.datetime(),
  /** True if another process took the bundle over from the run's own. */
  resumed: z.boolean(),
  producers: z.array(
    z.object({
      name: nameSchema,
      publicKey: z.string(),
      count,
      head: digestSchema,
      signedThrough: count.nullable(),
      finished: z.boolean(),
    }),
  ),
  /** Blobs that an interruption left outside every chain. */
  setAside: z.array(z.object({ blob: digestSchema, why: z.enum(["torn-tail", "unnamed"]) })),
});

const versionSchema = z.object({
  predicateType: z.string(),
  predicate: z.object({ version: z.number() }),
});

const sealSchema = statementSchema(KIND, predicateSchema);

type Predicate = z.infer<typeof predicateSchema>;
export type SealedProducer = Predicate["producers"][number];
export type SetAside = Predicate["setAside"][number];

/** What a seal says. */
export interface SealSummary extends Predicate {
  /** The SHA-256 of seal.json, which commits to the whole bundle. */
  digest: string;
  keyId: string;
  /** The SHA-256 of records.jsonl. */
  recordsDigest: string;
}

export type SealContents = Omit<Predicate, "version" | "sealedAt"> & { recordsDigest: string };

export function makeSeal(
  { recordsDigest, ...contents }: SealContents,
  key: SealKey,
): { bytes: Buffer; summary: SealSummary } {
  const predicate: Predicate = {
    version: FORMAT_VERSION,
    sealedAt: new Date().toISOString(),
    ...contents,
  };
  const bytes = signStatement(KIND, { digest: recordsDigest, predicate }, key);
  const { keyId } = key;
  return { bytes, summary: { ...predicate, digest: sha256(bytes), keyId, recordsDigest } };
}

export function readSealBytes(directory: string): Promise<Buffer | undefined> {
  return readBounded(join(directory, SEAL), MAX_SEAL_BYTES);
}

/** Names the envelope's format, if it is one that this release does not know. */
export function unknownFormatOf({ payload }: Envelope): string | undefined {
  const parsed = parseJson(payload, versionSchema);
  if (!parsed.ok) return undefined;
  const { predicateType, predicate } = parsed.value;
  if (predicateType === KIND.predicateType && predicate.version === FORMAT_VERSION)
    return undefined;
  return `${quote(predicateType)}, version ${predicate.version}`;
}

export function parseStatement({ payload, digest, keyId }: Envelope): Parsed<SealSummary> {
  const parsed = parseJson(payload, sealSchema);
  if (!parsed.ok) return parsed;
  const { digest: recordsDigest, predicate } = parsed.value;
  return { ok: true, value: { ...predicate, digest, keyId, recordsDigest } };
}

/** What the bundle's seal says, or undefined if it has none. This does not verify it. */
export async function readSeal(directory: string): Promise<SealSummary | undefined> {
  const bytes = await readSealBytes(directory);
  if (!bytes) return undefined;
  const envelope = parseEnvelope(bytes);
  const format = envelope.ok ? unknownFormatOf(envelope.value) : undefined;
  if (format !== undefined) {
    throw new FumehoodError("bad-bundle", `the bundle has an unknown format: ${format}`, {
      hint: "Open it with a newer fumehood.",
    });
  }
  const seal = envelope.ok ? parseStatement(envelope.value) : envelope;
  if (seal.ok) return seal.value;
  throw new FumehoodError("bad-bundle", `${SEAL} is not a seal: ${seal.why}`, {
    hint: "Run `fumehood verify` on the bundle.",
  });
}

/** Where a whole, truly sealed bundle still says less than a finished run's, in sentences. */
export function shortfallsOf({ resumed, producers, setAside }: SealSummary): string[] {
  const notes = resumed ? ["the run was interrupted, and another process sealed it"] : [];
  for (const { name, count: records, signedThrough, finished } of producers) {
    if (!finished) notes.push(`${name} did not finish: its last records may be missing`);
    const firstUnsigned = (signedThrough ?? -1) + 1;
    if (firstUnsigned < records) {
      notes.push(`${name} has an unverified tail: it did not sign from record ${firstUnsigned} on`);
    }
  }
  const tails = setAside.filter(({ why }) => why === "torn-tail");
  for (const { blob } of tails) notes.push(`the torn end of ${RECORDS} is kept as blob ${blob}`);
  const unnamed = setAside.length - tails.length;
  if (unnamed > 0) notes.push(`blobs that are kept although no record names them: ${unnamed}`);
  return notes;
}
