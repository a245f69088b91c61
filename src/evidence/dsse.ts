import { type KeyObject, sign, verify } from "node:crypto";
import * as z from "zod";
import { digest as digestSchema } from "./fields.ts";
import { type Parsed, parseJson } from "./parse.ts";
import { sha256 } from "./record.ts";

// A DSSE envelope with one Ed25519 signature, around an in-toto v1 Statement about one subject.

const PAYLOAD_TYPE = "application/vnd.in-toto+json";
const STATEMENT_TYPE = "https://in-toto.io/Statement/v1";

const envelopeSchema = z.object({
  payloadType: z.literal(PAYLOAD_TYPE),
  payload: z.string(),
  signatures: z.tuple([z.object({ keyid: digestSchema, sig: z.string() })]),
});

export interface Envelope {
  /** The SHA-256 of the whole file. */
  digest: string;
  keyId: string;
  payload: Buffer;
  signature: Buffer;
}

export interface StatementKind {
  subject: string;
  predicateType: string;
}

export interface Statement<Predicate> {
  /** The subject's SHA-256. */
  digest: string;
  predicate: Predicate;
}

export function signStatement(
  { subject, predicateType }: StatementKind,
  { digest, predicate }: Statement<object>,
  { privateKey, keyId }: { privateKey: KeyObject; keyId: string },
): Buffer {
  const subjects = [{ name: subject, digest: { sha256: digest } }];
  const payload = Buffer.from(
    JSON.stringify({ _type: STATEMENT_TYPE, subject: subjects, predicateType, predicate }),
  );
  return encodeEnvelope(payload, keyId, sign(null, signedBytes(payload), privateKey));
}

export function statementSchema<Predicate>(
  kind: StatementKind,
  predicate: z.ZodType<Predicate>,
): z.ZodType<Statement<Predicate>> {
  const subject = z.object({
    name: z.literal(kind.subject),
    digest: z.object({ sha256: digestSchema }),
  });
  return z
    .object({
      _type: z.literal(STATEMENT_TYPE),
      subject: z.tuple([subject]),
      predicateType: z.literal(kind.predicateType),
      predicate,
    })
    .transform((it) => ({ digest: it.subject[0].digest.sha256, predicate: it.predicate }));
}

export function parseEnvelope(bytes: Buffer): Parsed<Envelope> {
  const parsed = parseJson(bytes, envelopeSchema);
  if (!parsed.ok) return parsed;
  const [{ keyid: keyId, sig }] = parsed.value.signatures;
  const payload = Buffer.from(parsed.value.payload, "base64");
  const signature = Buffer.from(sig, "base64");
  // One spelling only, so that no byte of the file is free to change and its digest names the bundle.
  if (!encodeEnvelope(payload, keyId, signature).equals(bytes)) {
    return { ok: false, why: "it is not spelled as it was written" };
  }
  return { ok: true, value: { digest: sha256(bytes), keyId, payload, signature } };
}

export function isSignedBy({ payload, signature }: Envelope, key: KeyObject): boolean {
  return key.asymmetricKeyType === "ed25519" && verify(null, signedBytes(payload), key, signature);
}

function encodeEnvelope(payload: Buffer, keyid: string, signature: Buffer): Buffer {
  const envelope = {
    payloadType: PAYLOAD_TYPE,
    payload: payload.toString("base64"),
    signatures: [{ keyid, sig: signature.toString("base64") }],
  };
  return Buffer.from(`${JSON.stringify(envelope)}\n`);
}

/** DSSE's pre-authentication encoding. */
function signedBytes(payload: Buffer): Buffer {
  const header = `DSSEv1 ${PAYLOAD_TYPE.length} ${PAYLOAD_TYPE} ${payload.length} `;
  return Buffer.concat([Buffer.from(header), payload]);
}
