import { createHash } from "node:crypto";
import { blocksOf, linesIn, RECORDS, type OpenFile, type RawLine } from "./bundle.ts";
import { ChainAudit } from "./chain-audit.ts";
import { parseLine, type Line } from "./parse.ts";
import type { Problems } from "./problems.ts";
import { sha256 } from "./record.ts";
import type { SealSummary } from "./seal.ts";

/** Bounds the chains that are followed where no seal lists them. */
const MAX_PRODUCERS = 1024;

/** Reads records.jsonl against its own chains, and against the seal if there is one. */
export class RecordsAudit {
  runId: string | undefined;
  lines = 0;
  readonly #seal: SealSummary | undefined;
  readonly #problems: Problems;
  readonly #chains = new Map<string, ChainAudit>();

  constructor(seal: SealSummary | undefined, problems: Problems) {
    this.runId = seal?.runId;
    this.#seal = seal;
    this.#problems = problems;
    for (const producer of seal?.producers ?? []) {
      this.#chains.set(producer.name, new ChainAudit(producer.name, producer, problems));
    }
  }

  /** `onBlob` checks each blob that a record names. Returns false if reading stopped early. */
  async read(
    file: OpenFile,
    onBlob: (digest: string, namedBy: string) => Promise<void>,
  ): Promise<boolean> {
    const hash = createHash("sha256");
    let others = this.#problems.list.length;
    for await (const block of blocksOf(file)) {
      hash.update(block.bytes);
      for (const raw of linesIn(block)) {
        this.lines += 1;
        const record = this.#see(raw);
        const before = this.#problems.list.length;
        for (const digest of record?.blobs ?? []) {
          await onBlob(digest, `line ${this.lines} (${record?.producer})`);
        }
        others += this.#problems.list.length - before;
        if (raw.state === "oversized" || this.#problems.full) return false;
      }
    }
    for (const chain of this.#chains.values()) chain.end();
    if (this.#problems.list.length === others) this.#compareWithSeal(hash.digest("hex"));
    return true;
  }

  #see({ bytes, state }: RawLine): Line | undefined {
    const here = `line ${this.lines}`;
    if (state === "torn") {
      this.#problems.add("truncated", `${here} is cut short: it has no newline`);
      return undefined;
    }
    const parsed = parseLine(bytes);
    if (!parsed.ok) {
      this.#problems.add("edited", `${here} is not a record: ${parsed.why}`);
      return undefined;
    }
    const { run, producer } = parsed.value;
    this.runId ??= run;
    if (run !== this.runId) {
      this.#problems.add("foreign-record", `${here} (${producer}) belongs to run ${run}`);
      return undefined;
    }
    const chain = this.#chainOf(producer);
    if (chain) chain.see(parsed.value, sha256(bytes), this.lines);
    else
      this.#problems.add("added", `${here} is by ${producer}, which is not a producer of this run`);
    return parsed.value;
  }

  #chainOf(producer: string): ChainAudit | undefined {
    if (!this.#seal && !this.#chains.has(producer) && this.#chains.size < MAX_PRODUCERS) {
      this.#chains.set(producer, new ChainAudit(producer, undefined, this.#problems));
    }
    return this.#chains.get(producer);
  }

  /** Every line is now known to be whole and in its chain's order. */
  #compareWithSeal(digest: string): void {
    if (!this.#seal) return;
    if (digest !== this.#seal.recordsDigest) {
      this.#problems.add(
        "reordered",
        `each chain is whole, but ${RECORDS} is not the sealed file: lines of different producers changed places`,
      );
    }
    for (const [name, chain] of this.#chains) {
      if (!chain.matchesSeal) this.#problems.add("bad-seal", `the seal misstates ${name}'s chain`);
    }
  }
}
