import { isUtf8 } from "node:buffer";
import { generateKeyPairSync, sign, type KeyObject } from "node:crypto";
import { FumehoodError } from "../errors/error.ts";
import type { EventData, EventType, Payload } from "./events.ts";
import { Outbox, type Batch, type EvidenceSink } from "./outbox.ts";
import {
  blobCost,
  blobsNamedBy,
  checkpointMessage,
  FORMAT_VERSION,
  MAX_LINE_BYTES,
  sha256,
} from "./record.ts";

export type { Batch, EvidenceSink } from "./outbox.ts";

const BATCH_BYTES = 4 * 1024 * 1024;
/** The collector holds a batch's records until they are durable, at many times their size. */
const BATCH_LINES = 2000;
const CONGESTED_BYTES = 8 * 1024 * 1024;
const CONGESTED_LINES = 2 * BATCH_LINES;
const INLINE_BYTES = 1024;

/** Writes one party's hash chain, and sends it in batches that each end with a signature. */
export class Producer {
  readonly #run: string;
  readonly #name: string;
  readonly #key: KeyObject;
  readonly #outbox: Outbox;
  readonly #onFault: (error: Error) => void;
  /** Blobs that no record has named yet. */
  readonly #kept = new Map<string, Uint8Array>();
  #seq = 0;
  #head: string | null = null;
  #batch: Batch = { lines: [], blobs: [] };
  #batchBytes = 0;
  #sendPlanned = false;
  /** To spell a time takes longer than to encode a record, and many share a millisecond. */
  #clock = { ms: NaN, text: "" };
  #gathering = false;
  #failure: Error | undefined;
  #closed: Promise<void> | undefined;

  /** `onFault` is called at most once, when a record is lost. Nothing is recorded after that. */
  constructor(runId: string, name: string, sink: EvidenceSink, onFault: (error: Error) => void) {
    const { privateKey, publicKey } = generateKeyPairSync("ed25519");
    this.#run = runId;
    this.#name = name;
    this.#key = privateKey;
    this.#onFault = onFault;
    this.#outbox = new Outbox(sink, {
      onIdle: () => this.#planSend(),
      onFailure: (error) => this.#fail(error),
    });
    this.record("producer.opened", {
      publicKey: publicKey.export({ type: "spki", format: "der" }).toString("base64"),
      format: FORMAT_VERSION,
    });
  }

  /** A record over the line limit, or one made after `close`, is a fault. */
  record<T extends EventType>(type: T, data: EventData<T>): void {
    if (this.#failure) return;
    if (this.#closed) return this.#refuse(`a ${type} record came after the last checkpoint`);

    const named = blobsNamedBy(data);
    const blobs: Batch["blobs"] = [];
    for (const digest of named) {
      const bytes = this.#kept.get(digest);
      this.#kept.delete(digest);
      if (bytes) blobs.push({ sha256: digest, bytes });
    }
    let line = this.#encode(type, data, named);
    const cost = blobs.reduce((sum, blob) => sum + blobCost(blob.bytes.length), line.length);
    const { length } = this.#batch.lines;
    if (length >= BATCH_LINES || (length > 0 && this.#batchBytes + cost > BATCH_BYTES)) {
      this.#send(false);
      line = this.#encode(type, data, named);
    }
    if (Buffer.byteLength(line) > MAX_LINE_BYTES) {
      return this.#refuse(`a ${type} record is over ${MAX_LINE_BYTES} bytes`);
    }
    this.#link(line);
    for (const blob of blobs) {
      this.#batch.blobs.push(blob);
      this.#batchBytes += blobCost(blob.bytes.length);
    }
    this.#planSend();
  }

  /** Returns the digest. A copy of the bytes travels with the next record that names it. */
  keep(bytes: Uint8Array): string {
    const digest = sha256(bytes);
    if (!this.#failure) this.#kept.set(digest, Buffer.from(bytes));
    return digest;
  }

  /** Describes `size` bytes, of which `kept` are stored. */
  payload(kept: Uint8Array, size: number, options: { inline?: boolean } = {}): Payload {
    const cut = kept.length < size;
    if (kept.length === 0) return { size, cut };
    if (!options.inline || kept.length > INLINE_BYTES) return { size, cut, blob: this.keep(kept) };
    const bytes = Buffer.from(kept.buffer, kept.byteOffset, kept.length);
    return isUtf8(bytes)
      ? { size, cut, text: bytes.toString() }
      : { size, cut, base64: bytes.toString("base64") };
  }

  /** Lets the records of the next `ms` share a batch, unless one is flushed. It is never extended. */
  gather(ms: number): void {
    if (this.#gathering) return;
    this.#gathering = true;
    setTimeout(() => {
      this.#gathering = false;
      this.#planSend();
    }, ms);
  }

  /** Resolves when everything recorded so far is durable. */
  async flush(): Promise<void> {
    if (this.#failure) throw this.#failure;
    const recorded = this.#seq;
    while (this.#outbox.acknowledgedLines < recorded) await this.#progress();
  }

  get congested(): boolean {
    if (this.#outbox.bytes + this.#batchBytes >= CONGESTED_BYTES) return true;
    return !this.#failure && this.#seq - this.#outbox.acknowledgedLines >= CONGESTED_LINES;
  }

  /** Back-pressure: resolves when the producer is not congested. */
  async ready(): Promise<void> {
    while (!this.#failure && this.congested) await this.#progress();
    if (this.#failure) throw this.#failure;
  }

  /** How long the sink has had the batch in flight, or 0 if it has none. */
  get unacknowledgedMs(): number {
    return this.#outbox.inFlightMs;
  }

  /** Signs the last checkpoint, then flushes. */
  close(): Promise<void> {
    if (!this.#closed) {
      if (!this.#failure) this.#send(true);
      this.#kept.clear();
      this.#closed = this.flush();
    }
    return this.#closed;
  }

  #header(): { run: string; producer: string; seq: number; prev: string | null } {
    return { run: this.#run, producer: this.#name, seq: this.#seq, prev: this.#head };
  }

  #encode(type: EventType, data: object, named: string[] = []): string {
    const blobs = named.length > 0 ? named : undefined;
    // Named one by one: V8 is slow to add to an object that was spread.
    const { run, producer, seq, prev } = this.#header();
    const ms = Date.now();
    if (ms !== this.#clock.ms) this.#clock = { ms, text: new Date(ms).toISOString() };
    const time = this.#clock.text;
    return JSON.stringify({ run, producer, seq, prev, time, type, data, blobs });
  }

  #link(line: string): void {
    this.#batch.lines.push(line);
    this.#batchBytes += Buffer.byteLength(line);
    this.#head = sha256(line);
    this.#seq += 1;
  }

  /** Records gather until the end of this turn, or for as long as the sink is busy. */
  #planSend(): void {
    if (this.#sendPlanned || this.#gathering || this.#batch.lines.length === 0) return;
    this.#sendPlanned = true;
    setImmediate(() => {
      this.#sendPlanned = false;
      if (this.#outbox.idle) this.#sendWaiting();
    });
  }

  /** Waiters share a batch: cutting one for each would cost each its own commit. */
  #progress(): Promise<void> {
    if (this.#outbox.idle) this.#sendWaiting();
    return this.#outbox.progress();
  }

  #sendWaiting(): void {
    if (this.#batch.lines.length > 0) this.#send(false);
  }

  #send(final: boolean): void {
    const signature = sign(null, checkpointMessage(this.#header(), final), this.#key);
    this.#link(
      this.#encode("producer.checkpoint", { signature: signature.toString("base64"), final }),
    );
    const [batch, bytes] = [this.#batch, this.#batchBytes];
    this.#batch = { lines: [], blobs: [] };
    this.#batchBytes = 0;
    this.#outbox.push(batch, bytes);
  }

  #refuse(why: string): void {
    this.#fail(new FumehoodError("evidence-rejected", `${this.#name}: ${why}`));
  }

  #fail(error: Error): void {
    if (this.#failure) return;
    this.#failure = error;
    this.#kept.clear();
    // What came before the fault still goes out, if the sink takes it.
    this.#sendWaiting();
    this.#onFault(error);
  }
}
