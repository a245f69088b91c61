import { PatternMatcher } from "../../policy/patterns.ts";
import type { Run } from "../run.ts";

/** The names of the canaries and patterns that some traffic held. */
export class Findings {
  readonly canaries = new Set<string>();
  readonly patterns = new Set<string>();

  constructor(inherited?: Findings) {
    if (inherited?.any) this.add(inherited.canaries, inherited.patterns);
  }

  get any(): boolean {
    return this.canaries.size + this.patterns.size > 0;
  }

  add(canaries: Iterable<string>, patterns: Iterable<string> = []): void {
    for (const name of canaries) this.canaries.add(name);
    for (const name of patterns) this.patterns.add(name);
  }

  /** For the workload, which is not told that it met a canary. */
  describe(what: string): string {
    const kinds = this.patterns.size > 0 ? ` (${[...this.patterns].join(", ")})` : "";
    return `${what} holds a protected value${kinds}, so it was blocked`;
  }

  fields(): { canaries: string[]; patterns: string[] | undefined } {
    const patterns = this.patterns.size > 0 ? [...this.patterns] : undefined;
    return { canaries: [...this.canaries], patterns };
  }
}

/** The search of one sequence of bytes. */
export interface Scan {
  push(chunk: Buffer): void;
  end(): void;
  /** Compressed data in it was not searched in full. */
  isIncomplete(): boolean;
}

/** Searches for canaries and patterns together. */
export class Detector {
  /** As they would be sent plainly. */
  readonly canaryValues: readonly Buffer[];
  readonly #run: Run;
  readonly #patterns: PatternMatcher;

  constructor(run: Run) {
    this.#run = run;
    this.#patterns = new PatternMatcher(run.config.patterns);
    this.canaryValues = run.config.canaries.map(({ value }) => Buffer.from(value));
  }

  find(bytes: Buffer, into: Findings): void {
    into.add(this.#run.matcher.find(bytes), this.#patterns.find(bytes));
  }

  findInName(name: string, into: Findings): void {
    into.add(this.#run.matcher.findInName(name), this.#patterns.find(name));
  }

  scan(into: Findings): Scan {
    const [canaries, patterns] = [this.#run.matcher.stream(), this.#patterns.stream()];
    return {
      push: (chunk) => into.add(canaries.push(chunk), patterns.push(chunk)),
      end: () => into.add(canaries.end(), patterns.end()),
      isIncomplete: () => canaries.incomplete || patterns.incomplete,
    };
  }
}
