import { type Fact, LOG_SCOPE, type Memory } from "../contract.ts";
import { checkFact, checkRead, gone, type MemoryStore, type MemoryView } from "./store.ts";

export const MAX_QUERY_WORDS = 64;

export interface Search extends Omit<Parameters<Memory["recall"]>[0], "query"> {
  /** Any of them is a match. Null matches every fact, oldest first. */
  words: string[] | null;
}

/** A lower rank is better. */
export interface Hit {
  fact: Fact;
  rank: number;
}

/** The facts of one trial, or the log. It can be filled again after `clear`. */
export interface Shelf {
  add(fact: Fact): Promise<void>;
  search(search: Search): Promise<Hit[]>;
  clear(): Promise<void>;
}

export interface Engine {
  /** `name` has only letters, digits and underscores. */
  shelf(name: string): Shelf;
  close(): Promise<void>;
}

/** Gives each trial a shelf of its own: on a shared one, another's words would shift its ranking. */
export class ShelvedMemory implements MemoryStore {
  readonly #engine: Engine;
  readonly #log: Shelf;
  #views = 0;

  constructor(engine: Engine) {
    this.#engine = engine;
    this.#log = engine.shelf("log");
  }

  view(): MemoryView {
    const own = this.#engine.shelf(`trial_${++this.#views}`);
    let disposed = false;
    const checkOpen = (): void => {
      if (disposed) throw gone();
    };
    return {
      remember: async (fact) => {
        checkOpen();
        checkFact(fact, "trial");
        await own.add(fact);
      },
      recall: async (read) => {
        checkOpen();
        checkRead(read);
        const { scopes, query, limit } = read;
        const words = [...new Set(wordsOf(query))].slice(0, MAX_QUERY_WORDS);
        const search = { scopes, limit, words: query.trim() === "" ? null : words };
        if (limit === 0 || search.words?.length === 0) return [];
        const logged = scopes.includes(LOG_SCOPE) ? await this.#log.search(search) : [];
        return [...(await own.search(search)), ...logged]
          .sort((a, b) => a.rank - b.rank)
          .slice(0, limit)
          .map(({ fact }) => fact);
      },
      dispose: () => {
        disposed = true;
        return own.clear();
      },
    };
  }

  async setLog(facts: readonly Fact[]): Promise<void> {
    for (const fact of facts) checkFact(fact, "campaign");
    await this.#log.clear();
    for (const fact of facts) await this.#log.add(fact);
  }

  close(): Promise<void> {
    return this.#engine.close();
  }
}

export function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{N}][\p{L}\p{N}\p{M}]*/gu) ?? [];
}
