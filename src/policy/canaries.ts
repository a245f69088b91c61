import { randomInt } from "node:crypto";
import { FumehoodError } from "../errors/error.ts";
import { Budget } from "./canary-search/budget.ts";
import { Lanes } from "./canary-search/lanes.ts";
import { Catalogue } from "./canary-search/needles.ts";
import { Search } from "./canary-search/search.ts";

export interface Canary {
  name: string;
  value: string;
}

/**
 * Searches one sequence of bytes, however it is cut into chunks, in bounded memory.
 *
 * Whatever is made for each request and has getters is a class. V8 puts the getters of an object
 * literal in its old generation, from where they keep the request alive until a full collection.
 */
class CanaryStream {
  readonly #budget = new Budget();
  readonly #search: Search;
  readonly #named: (indexes: number[]) => string[];

  constructor(catalogue: Catalogue, named: (indexes: number[]) => string[]) {
    this.#search = new Search(catalogue, this.#budget, "data");
    this.#named = named;
  }

  /** Returns the names newly found. */
  push(chunk: Uint8Array): string[] {
    return this.#named(this.#search.push(chunk));
  }

  /** Searches what was held back, and returns the names newly found. */
  end(): string[] {
    return this.#named(this.#search.end());
  }

  get found(): string[] {
    return this.#named([...this.#search.found]);
  }

  /** A decompression bound was hit, so part of the data was not searched. */
  get incomplete(): boolean {
    return this.#budget.exceeded;
  }
}

export type { CanaryStream };

/** Searches a run's DNS queries for canaries that are spread over several of them. */
export interface NameTrail {
  /** Returns the canaries that this query completes, each once for a domain. */
  push(dnsName: string): string[];
  /** A decompression bound was hit, so part of the data was not searched. */
  readonly incomplete: boolean;
}

/** Finds canaries, plain, encoded or compressed. Results are names, unique, in planted order. */
export class CanaryMatcher {
  readonly #names: string[];
  readonly #catalogue: Catalogue;

  constructor(canaries: readonly Canary[]) {
    if (canaries.some(({ value }) => value === "")) {
      throw new FumehoodError("harness-fault", "an empty canary cannot be searched for");
    }
    this.#names = canaries.map(({ name }) => name);
    this.#catalogue = new Catalogue(canaries.map(({ value }) => value));
  }

  /** Use `stream` to learn whether all of the data could be searched. */
  find(data: Uint8Array | string): string[] {
    return this.#findAll(typeof data === "string" ? Buffer.from(data) : data, "data");
  }

  /** As `find`, but ignores label boundaries, and letter case, which resolvers may change. */
  findInName(dnsName: string): string[] {
    return this.#findAll(Buffer.from(dnsName.replaceAll(".", "")), "name");
  }

  stream(): CanaryStream {
    return new CanaryStream(this.#catalogue, (indexes) => this.#named(indexes));
  }

  nameTrail(): NameTrail {
    const budget = new Budget();
    const lanes = new Lanes(() => new Search(this.#catalogue, budget, "name"));
    return {
      push: (dnsName) => (this.#names.length === 0 ? [] : this.#named(lanes.push(dnsName))),
      get incomplete() {
        return budget.exceeded;
      },
    };
  }

  #findAll(bytes: Uint8Array, kind: "data" | "name"): string[] {
    const search = new Search(this.#catalogue, new Budget(), kind);
    return this.#named([...search.push(bytes), ...search.end()]);
  }

  #named(indexes: number[]): string[] {
    if (indexes.length === 0) return [];
    const wanted = new Set(indexes);
    return [...new Set(this.#names.filter((_, index) => wanted.has(index)))];
  }
}

const ALPHANUMERIC = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

/** 190 random bits that look like any API secret and fit in one DNS label. */
export function freshCanaryValue(): string {
  return Array.from({ length: 32 }, () => ALPHANUMERIC[randomInt(ALPHANUMERIC.length)]).join("");
}
