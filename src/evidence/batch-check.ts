import { createHash } from "node:crypto";
import { setImmediate as nextTurn } from "node:timers/promises";
import { MAX_BLOB_BYTES } from "./bundle.ts";
import { admitLine, Breach, extendChain, type ChainState } from "./chain.ts";
import type { Batch } from "./outbox.ts";
import { sha256, type EvidenceRecord } from "./record.ts";

// The collector shares an event loop with the run's lease, so long checks give way between slices.
const SLICE_LINES = 500;
const SLICE_BYTES = 1024 * 1024;

export interface CheckedBatch {
  chain: ChainState;
  records: EvidenceRecord[];
  blobs: Batch["blobs"];
}

export interface BatchContext {
  runId: string;
  producer: string;
  chain: ChainState | undefined;
  stored: ReadonlySet<string>;
}

/** Throws a `Breach` unless the whole batch continues the producer's chain. Changes nothing. */
export async function checkBatch(batch: Batch, context: BatchContext): Promise<CheckedBatch> {
  const records: EvidenceRecord[] = [];
  let { chain } = context;
  for (const line of batch.lines) {
    const record = admitLine(line, context.runId);
    if (record.producer !== context.producer) {
      throw new Breach("wrong-producer", `record ${record.seq} claims to be ${record.producer}'s`);
    }
    chain = extendChain(chain, record, sha256(line));
    if (records.push(record) % SLICE_LINES === 0) await nextTurn();
  }
  if (!chain || records.at(-1)?.type !== "producer.checkpoint") {
    throw new Breach("malformed", "a batch does not end with a checkpoint");
  }
  const blobs = await checkBlobs(batch.blobs, records, context.stored);
  return { chain, records, blobs };
}

async function checkBlobs(
  sent: Batch["blobs"],
  records: EvidenceRecord[],
  stored: ReadonlySet<string>,
): Promise<Batch["blobs"]> {
  const named = new Set(records.flatMap((record) => record.blobs ?? []));
  const checked = new Map<string, Uint8Array>();
  for (const { sha256: digest, bytes } of sent) {
    if (!named.has(digest)) throw new Breach("malformed", "a blob is named by no record");
    if (bytes.length > MAX_BLOB_BYTES) {
      throw new Breach("malformed", `blob ${digest} is over ${MAX_BLOB_BYTES} bytes`);
    }
    if ((await digestInSlices(bytes)) !== digest) {
      throw new Breach("substitution", `blob ${digest} has other content`);
    }
    checked.set(digest, bytes);
  }
  for (const digest of named) {
    if (!checked.has(digest) && !stored.has(digest)) {
      throw new Breach("gap", `blob ${digest} is named, and was never sent`);
    }
  }
  return [...checked].map(([digest, bytes]) => ({ sha256: digest, bytes }));
}

async function digestInSlices(bytes: Uint8Array): Promise<string> {
  const hash = createHash("sha256");
  for (let from = 0; from < bytes.length; from += SLICE_BYTES) {
    if (from > 0) await nextTurn();
    hash.update(bytes.subarray(from, from + SLICE_BYTES));
  }
  return hash.digest("hex");
}
