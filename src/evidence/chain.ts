import { createPublicKey, verify } from "node:crypto";
import { FumehoodError } from "../errors/error.ts";
import type { EventType } from "./events.ts";
import { parseLine, parseRecord } from "./parse.ts";
import {
  blobsNamedBy,
  checkpointMessage,
  FORMAT_VERSION,
  type EvidenceRecord,
  type RecordHeader,
} from "./record.ts";

// The rules by which a line may join a producer's chain.

export type BreachKind = "gap" | "substitution" | "wrong-producer" | "malformed";

export class Breach extends FumehoodError {
  readonly kind: BreachKind;

  constructor(kind: BreachKind, detail: string) {
    super("evidence-rejected", detail);
    this.kind = kind;
  }
}

export interface ChainState {
  /** The producer's Ed25519 key: SubjectPublicKeyInfo, DER, base64. */
  publicKey: string;
  count: number;
  /** The hash of the last line. */
  head: string;
  /** The `seq` of the last checkpoint. Later records are an unverified tail. */
  signedThrough: number | null;
  /** True if the chain ends with a final checkpoint. */
  finished: boolean;
}

type Party = "control" | "runner" | "network" | "gateway" | "uplink" | "broker" | "router";

type Family<Type> = Type extends `${infer Name}.${string}` ? Name : never;

/** Who may write each family of record. */
const WRITERS: Record<Family<EventType> | "model" | "broker", Party | "any"> = {
  producer: "any",
  run: "control",
  admission: "control",
  canary: "control",
  probe: "control",
  policy: "control",
  containment: "control",
  teardown: "control",
  claim: "control",
  episode: "control",
  artifact: "runner",
  command: "runner",
  process: "runner",
  file: "runner",
  files: "runner",
  vm: "runner",
  network: "gateway",
  model: "gateway",
  uplink: "uplink",
  broker: "broker",
};

function writersOf(type: EventType): (Party | "any")[] {
  if (type === "network.checked") return ["network", "router"];
  if (type === "network.dropped") return ["network", "gateway", "router"];
  return [WRITERS[type.slice(0, type.indexOf(".")) as Family<EventType>]];
}

function partyOf(producer: string): Party | undefined {
  if (/^(runner|network|gateway|uplink|broker|router)$/.test(producer)) return producer as Party;
  const [, party] = /^(runner|network|gateway)\.[a-z][a-z\d-]*$/.exec(producer) ?? [];
  if (party) return party as Party;
  return /^(control|recovery(-[1-9]\d*)?)$/.test(producer) ? "control" : undefined;
}

function mayWrite(producer: string, type: EventType): boolean {
  const party = partyOf(producer);
  return (
    party !== undefined && writersOf(type).some((writer) => writer === "any" || writer === party)
  );
}

/** Returns the record if its producer may write it in this run. Throws a `Breach` otherwise. */
export function admitLine(source: Buffer | string, runId: string | undefined): EvidenceRecord {
  const line = parseLine(source);
  if (!line.ok) throw new Breach("malformed", `a line is not a record: ${line.why}`);
  const { run, producer, seq, data, blobs = [] } = line.value;
  if (runId !== undefined && run !== runId) {
    throw new Breach("substitution", `record ${seq} belongs to run ${run}`);
  }
  const record = parseRecord(line.value);
  if (!record.ok) throw new Breach("malformed", `record ${seq} is invalid: ${record.why}`);
  if (!mayWrite(producer, record.value.type)) {
    throw new Breach("wrong-producer", `${producer} may not write ${record.value.type}`);
  }
  const named = blobsNamedBy(data);
  if (named.length !== blobs.length || !named.every((digest) => blobs.includes(digest))) {
    throw new Breach("malformed", `record ${seq} does not list the blobs that it refers to`);
  }
  return record.value;
}

/** The chain after one more record, whose line hashes to `hash`. Throws a `Breach` otherwise. */
export function extendChain(
  chain: ChainState | undefined,
  record: EvidenceRecord,
  hash: string,
): ChainState {
  const { seq } = record;
  const expected = chain?.count ?? 0;
  if (seq > expected) throw new Breach("gap", `record ${seq} came in place of ${expected}`);
  if (seq < expected) throw new Breach("substitution", `record ${seq} was already written`);
  if (record.prev !== (chain?.head ?? null)) {
    throw new Breach("substitution", `record ${seq} does not link to the record before it`);
  }
  if (!chain) return openChain(record, hash);
  if (chain.finished || record.type === "producer.opened") {
    throw new Breach("substitution", `record ${seq} reopens its chain`);
  }
  const { publicKey, signedThrough } = chain;
  const next = { publicKey, count: seq + 1, head: hash, signedThrough, finished: false };
  if (record.type !== "producer.checkpoint") return next;
  if (!checkpointHolds(publicKey, record, record.data)) {
    throw new Breach("substitution", `checkpoint ${seq} is not signed by the producer's key`);
  }
  return { ...next, signedThrough: seq, finished: record.data.final };
}

function openChain(record: EvidenceRecord, head: string): ChainState {
  if (record.type !== "producer.opened") {
    throw new Breach("malformed", "the chain does not start with producer.opened");
  }
  const { publicKey, format = FORMAT_VERSION } = record.data;
  if (format !== FORMAT_VERSION) throw new Breach("malformed", `format ${format} is unknown`);
  // An Ed25519 key takes 60 characters. The bound keeps a producer from bloating the seal.
  if (publicKey.length > 64) throw new Breach("malformed", "the producer's key is not Ed25519");
  return { publicKey, count: 1, head, signedThrough: null, finished: false };
}

/** What comes before the key itself in a SubjectPublicKeyInfo (RFC 8410). */
const ED25519_HEADER = Buffer.from("302a300506032b6570032100", "hex");

export function checkpointHolds(
  publicKey: string,
  header: RecordHeader,
  { signature, final }: { signature: string; final: boolean },
): boolean {
  try {
    const der = Buffer.from(publicKey, "base64");
    if (der.length !== ED25519_HEADER.length + 32) return false;
    if (!der.subarray(0, -32).equals(ED25519_HEADER)) return false;
    // OpenSSL takes longer to read DER than to verify a signature, and reads a JWK at once.
    const x = der.subarray(-32).toString("base64url");
    const key = createPublicKey({ key: { kty: "OKP", crv: "Ed25519", x }, format: "jwk" });
    return verify(null, checkpointMessage(header, final), key, Buffer.from(signature, "base64"));
  } catch {
    return false;
  }
}
