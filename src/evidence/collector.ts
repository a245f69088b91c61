import { FumehoodError, messageOf } from "../errors/error.ts";
import { checkBatch, type CheckedBatch } from "./batch-check.ts";
import { Breach, type BreachKind } from "./chain.ts";
import type { SealKey } from "./keys.ts";
import type { Batch, EvidenceSink } from "./outbox.ts";
import { blobCost, sha256, type EvidenceRecord } from "./record.ts";
import { makeSeal, type SealSummary } from "./seal.ts";
import { noHoldings, takeOver, type Holdings } from "./takeover.ts";
import { BundleWriter } from "./writer.ts";

export type { SealSummary } from "./seal.ts";

/** Beyond the quota, for what is in flight when it is spent. */
const SHARED_RESERVE_BYTES = 24 * 1024 * 1024;
/** Beyond that, for reserved sinks alone: containment, teardown and the end of the run. */
const CONTROL_RESERVE_BYTES = 8 * 1024 * 1024;
/** How many of a producer's latest batches are recognised when they are sent again. */
const RESEND_WINDOW = 1024;

export interface CollectorFault {
  producer: string;
  kind: BreachKind | "full" | "write-failed";
  detail: string;
}

export interface CollectorOptions {
  quotaBytes: number;
  /** "full" and "write-failed" come at most once. The others come at most once for each sink. */
  onFault(fault: CollectorFault): void;
  /** Called for each record once it is durable, and by `resume` for each that it finds. */
  onRecord?(record: EvidenceRecord): void;
}

interface Lane {
  /** Settles when the producer's latest batch has. It never rejects. */
  turn: Promise<unknown>;
  recent: Set<string>;
}

/** Checks what the producers send, keeps it in one run's bundle, and seals that. */
export class Collector {
  readonly #runId: string;
  readonly #options: CollectorOptions;
  readonly #writer: BundleWriter;
  readonly #holdings: Holdings;
  readonly #resumed: boolean;
  readonly #quotaBytes: number;
  readonly #lanes = new Map<string, Lane>();
  readonly #reported = new Set<CollectorFault["kind"]>();
  #sealed: Promise<SealSummary> | undefined;

  private constructor(
    runId: string,
    options: CollectorOptions,
    writer: BundleWriter,
    found?: Holdings,
  ) {
    this.#runId = runId;
    this.#options = options;
    this.#writer = writer;
    this.#holdings = found ?? noHoldings();
    this.#resumed = found !== undefined;
    // Whoever finishes a run gets a whole reserve, however much the run had spent.
    this.#quotaBytes = Math.max(options.quotaBytes, this.#holdings.bytes);
    if (this.#holdings.bytes > options.quotaBytes) this.#reported.add("full");
  }

  static async create(
    directory: string,
    runId: string,
    options: CollectorOptions,
  ): Promise<Collector> {
    return new Collector(runId, options, await BundleWriter.create(directory));
  }

  /** Takes over the bundle of an interrupted run. Throws "not-running" if it is sealed. */
  static async resume(
    directory: string,
    runId: string,
    options: CollectorOptions,
  ): Promise<Collector> {
    const found = await takeOver(directory, runId, (record) => options.onRecord?.(record));
    return new Collector(runId, options, found.writer, found.holdings);
  }

  /** What is left of the quota, not counting the reserve. */
  get remainingBytes(): number {
    return Math.max(0, this.#quotaBytes - this.#holdings.bytes);
  }

  /** The first of "recovery", "recovery-2", ... that no producer has used. */
  nextRecoveryName(): string {
    for (let attempt = 1; ; attempt++) {
      const name = attempt === 1 ? "recovery" : `recovery-${attempt}`;
      if (!this.#holdings.chains.has(name) && !this.#lanes.has(name)) return name;
    }
  }

  /** Takes one producer's chain and nothing else. After one refusal, it refuses everything. */
  sinkFor(producer: string, options: { reserved?: boolean } = {}): EvidenceSink {
    const lane = this.#lanes.get(producer) ?? { turn: Promise.resolve(), recent: new Set() };
    this.#lanes.set(producer, lane);
    const reserve = SHARED_RESERVE_BYTES + (options.reserved ? CONTROL_RESERVE_BYTES : 0);
    let refused: { error: unknown } | undefined;
    return {
      append: async (batch) => {
        if (this.#sealed) throw new FumehoodError("evidence-rejected", "the bundle is sealed");
        const accepted = lane.turn.then(() => {
          if (refused) throw refused.error;
          return this.#accept(producer, lane.recent, batch, reserve);
        });
        lane.turn = accepted.catch((error: unknown) => (refused = { error }));
        return accepted;
      },
    };
  }

  /**
   * Waits for the batches that have arrived, and seals. After "write-failed" it rejects, since the
   * file may end in a torn line: `resume` mends that.
   */
  seal(key: SealKey): Promise<SealSummary> {
    return (this.#sealed ??= this.#seal(key));
  }

  /** Gives up the bundle unsealed, for `resume` to finish. Harmless after `seal`. */
  async abandon(): Promise<void> {
    await this.#writer.close();
  }

  async #accept(
    producer: string,
    recent: Set<string>,
    batch: Batch,
    reserve: number,
  ): Promise<void> {
    const lines = Buffer.from(`${batch.lines.join("\n")}\n`);
    // Tells a resent batch from a different one that claims the same place.
    const fingerprint = `${batch.lines.length} ${sha256(lines)}`;
    if (recent.has(fingerprint)) return;
    const { chain, records, ...checked } = await this.#check(producer, batch);

    // Nothing waits from here to the commit, so a blob that counts as stored is ahead in the queue.
    const blobs = checked.blobs.filter((blob) => !this.#holdings.blobs.has(blob.sha256));
    const cost = blobs.reduce((sum, blob) => sum + blobCost(blob.bytes.length), lines.length);
    this.#spend(producer, cost, reserve);
    for (const blob of blobs) this.#holdings.blobs.add(blob.sha256);
    this.#holdings.chains.set(producer, chain);
    try {
      await this.#writer.commit({ lines, blobs });
    } catch (cause) {
      const detail = `cannot write evidence: ${messageOf(cause)}`;
      this.#reportOnce({ producer, kind: "write-failed", detail });
      throw new FumehoodError("evidence-rejected", detail, { cause });
    }

    recent.add(fingerprint);
    const [oldest] = recent;
    if (recent.size > RESEND_WINDOW && oldest !== undefined) recent.delete(oldest);
    for (const record of records) this.#options.onRecord?.(record);
  }

  async #check(producer: string, batch: Batch): Promise<CheckedBatch> {
    const { chains, blobs: stored } = this.#holdings;
    const context = { runId: this.#runId, producer, chain: chains.get(producer), stored };
    try {
      return await checkBatch(batch, context);
    } catch (error) {
      const kind = error instanceof Breach ? error.kind : "malformed";
      this.#options.onFault({ producer, kind, detail: messageOf(error) });
      throw error;
    }
  }

  #spend(producer: string, cost: number, reserve: number): void {
    const total = this.#holdings.bytes + cost;
    const detail = `the evidence quota of ${this.#options.quotaBytes} bytes is spent`;
    if (total > this.#quotaBytes) this.#reportOnce({ producer, kind: "full", detail });
    if (total > this.#quotaBytes + reserve) {
      throw new FumehoodError("evidence-full", `${detail}, and so is its reserve`, {
        hint: "Raise limits.evidence in the manifest.",
      });
    }
    this.#holdings.bytes = total;
  }

  #reportOnce(fault: CollectorFault): void {
    if (this.#reported.has(fault.kind)) return;
    this.#reported.add(fault.kind);
    this.#options.onFault(fault);
  }

  async #seal(key: SealKey): Promise<SealSummary> {
    await Promise.all([...this.#lanes.values()].map((lane) => lane.turn));
    const contents = {
      runId: this.#runId,
      resumed: this.#resumed,
      producers: [...this.#holdings.chains].map(([name, chain]) => ({ name, ...chain })),
      setAside: this.#holdings.setAside,
    };
    const { summary } = await this.#writer.seal((recordsDigest) =>
      makeSeal({ ...contents, recordsDigest }, key),
    );
    return summary;
  }
}
