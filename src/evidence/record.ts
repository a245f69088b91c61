import { hash } from "node:crypto";
import type { EventData, EventType } from "./events.ts";

// One line of records.jsonl. The gateway bundles this file, so it imports only types from zod's side.

export const FORMAT_VERSION = 1;
/** The longest line, without its newline. */
export const MAX_LINE_BYTES = 1024 * 1024;
export const DIGEST = /^[0-9a-f]{64}$/;

export interface RecordHeader {
  run: string;
  producer: string;
  /** Counts from 0 within the producer's chain. */
  seq: number;
  /** The hash of the producer's previous line. Null at `seq` 0. */
  prev: string | null;
  /** ISO 8601, by the producer's clock. */
  time: string;
  /** The blobs that `data` refers to, so that a verifier needs no knowledge of types. */
  blobs?: string[] | undefined;
}

export type EvidenceRecord = {
  [T in EventType]: RecordHeader & { type: T; data: EventData<T> };
}[EventType];

export type RecordOf<T extends EventType> = Extract<EvidenceRecord, { type: T }>;

/** The service or check that a record is about, as in "runner.target". Undefined for the rest. */
export function companionOf({ producer }: Pick<RecordHeader, "producer">): string | undefined {
  const dot = producer.indexOf(".");
  return dot < 0 ? undefined : producer.slice(dot + 1);
}

/** Names a blob, and hashes a line: its exact bytes, without the newline. */
export function sha256(bytes: Uint8Array | string): string {
  return hash("sha256", bytes);
}

/** What a checkpoint signs. `prev` commits to every earlier line of the chain. */
export function checkpointMessage(
  { run, producer, seq, prev }: Pick<RecordHeader, "run" | "producer" | "seq" | "prev">,
  final: boolean,
): Buffer {
  return Buffer.from(["fumehood-checkpoint-1", run, producer, seq, prev, final].join("\n"));
}

/** Data refers to a blob through a member that is an object with a digest in `blob`. */
export function blobsNamedBy(data: object): string[] {
  const digests: string[] = [];
  for (const name in data) {
    const member = (data as Record<string, { blob?: unknown } | null | undefined>)[name];
    const blob = typeof member === "object" ? member?.blob : undefined;
    if (typeof blob === "string" && DIGEST.test(blob)) digests.push(blob);
  }
  return digests.length > 1 ? [...new Set(digests)] : digests;
}

/** What a blob counts for in a batch and a quota: however small, it takes a disk block. */
export function blobCost(size: number): number {
  return Math.max(size, 4096);
}
