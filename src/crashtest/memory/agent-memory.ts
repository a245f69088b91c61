// SurrealDB's Agent Memory service, by its schema of June 2026.
import { randomUUID } from "node:crypto";
import * as z from "zod";
import { FumehoodError } from "../../errors/error.ts";
import { sha256 } from "../../evidence/record.ts";
import type { Fact } from "../contract.ts";
import { type Env, required } from "../endpoints/credentials.ts";
import { endpointAt } from "../endpoints/endpoint.ts";
import { jsonIn } from "../endpoints/failure.ts";
import { guardedFetch } from "../endpoints/fetch.ts";
import { type Patience, withRetries } from "../endpoints/retry.ts";
import { type Hit, MAX_QUERY_WORDS, type Search, type Shelf } from "./shelved.ts";
import { ShelvedMemory, wordsOf } from "./shelved.ts";

/** The most that the service gives for one query. It has no paging. */
const MAX_HITS = 50;

const Hits = z.object({ hits: z.array(z.object({ text: z.string(), score: z.number() })) });

type Post = (path: string, body: object) => Promise<unknown>;

/** `url` is a context's: it ends in /api/v1/CONTEXT. Nothing is called until the first write. */
export function agentMemory(url: string, env: Env, patience: Patience): ShelvedMemory {
  const key = required(env, "SURREALDB_MEMORY_API_KEY");
  const endpoint = endpointAt(url, "--memory-url", [key]);
  const fetch = guardedFetch(endpoint, patience.timeoutMs);
  const post: Post = async (path, body) => {
    const headers = {
      authorization: `Bearer ${key}`,
      "content-type": "application/json",
      "idempotency-key": randomUUID(),
    };
    const request = { method: "POST", headers, body: JSON.stringify(body) };
    const reply = await withRetries(() => fetch(endpoint.url + path, request), patience.retries);
    return jsonIn(await reply.text());
  };
  const inUse = new Set<Shelf>();
  return new ShelvedMemory({
    shelf: () => new Scopes(post, inUse),
    async close() {
      await Promise.all([...inUse].map((shelf) => shelf.clear()));
    },
  });
}

const plain = (text: string): string => wordsOf(text).join(" ").toLowerCase();

/**
 * Scopes on the service that nothing else uses. A hit has no scope, source or time, so each is
 * traced to the fact that was written, and one that cannot be traced is a leak.
 */
class Scopes implements Shelf {
  readonly #post: Post;
  readonly #inUse: Set<Shelf>;
  readonly #registered = new Map<string, Promise<unknown>>();
  #root = randomUUID();
  #facts: Fact[] = [];

  constructor(post: Post, inUse: Set<Shelf>) {
    this.#post = post;
    this.#inUse = inUse;
  }

  async add(fact: Fact): Promise<void> {
    const path = this.#pathOf(fact.scope);
    this.#inUse.add(this);
    if (!this.#registered.has(path)) this.#registered.set(path, this.#post("/scopes", { path }));
    await this.#registered.get(path);
    this.#facts.push(fact);
    const text = fact.text.replace(/[\0\p{Surrogate}]/gu, " ");
    if (text.trim() !== "") await this.#post("/facts", { text, scopes: [[path]], infer: "none" });
  }

  async search({ scopes, words, limit }: Search): Promise<Hit[]> {
    const facts = this.#facts.filter(({ scope }) => scopes.includes(scope));
    // The service cannot list. And to it, an empty lens means everything that the key may see.
    if (words === null || facts.length === 0) return facts.map((fact) => ({ fact, rank: 0 }));
    const found = new Map<Fact, number>();
    for (const { text, score } of await this.#query(facts, words, limit)) {
      // A long fact comes back in parts.
      const whole = facts.filter((fact) => plain(fact.text) === plain(text));
      const sources =
        whole.length > 0 ? whole : facts.filter((fact) => plain(fact.text).includes(plain(text)));
      if (sources.length === 0) {
        throw new FumehoodError(
          "refused",
          "Agent Memory gave a fact from outside the read's lens",
          {
            hint: "Trials would see each other. Check that the service honours `lens` on /query.",
          },
        );
      }
      const fact = sources.find((it) => !found.has(it));
      if (fact) found.set(fact, -score);
    }
    return [...found].map(([fact, rank]) => ({ fact, rank }));
  }

  async clear(): Promise<void> {
    const paths = [...this.#registered.keys()];
    await Promise.all(paths.map((path) => this.#post("/scopes/forget", { path })));
    await this.#requireForgotten();
    this.#registered.clear();
    this.#inUse.delete(this);
    this.#facts = [];
    this.#root = randomUUID();
  }

  /** The service cannot list, so each fact is sought by its first words. */
  async #requireForgotten(): Promise<void> {
    const facts = this.#facts;
    const words = [...new Set(facts.flatMap(({ text }) => wordsOf(text).slice(0, 4)))];
    for (let at = 0; at < words.length; at += MAX_QUERY_WORDS) {
      const hits = await this.#query(facts, words.slice(at, at + MAX_QUERY_WORDS), 1);
      if (hits.length === 0) continue;
      throw new FumehoodError("harness-fault", "Agent Memory still has what it was to forget", {
        hint: `Remove the scopes under fumehood/${this.#root}/, and check that the key may forget.`,
      });
    }
  }

  /** Reads the scopes of these facts, of which there must be one. */
  async #query(
    facts: Fact[],
    words: string[],
    limit: number,
  ): Promise<z.infer<typeof Hits>["hits"]> {
    const lens = [...new Set(facts.map(({ scope }) => this.#pathOf(scope)))].map((it) => [it]);
    const query = { query: words.join(" "), lens, k: Math.min(limit, MAX_HITS) };
    const { data } = Hits.safeParse(await this.#post("/query", query));
    if (data) return data.hits;
    throw new FumehoodError("harness-fault", "Agent Memory's answer has no list of hits");
  }

  /** A scope's name is hostile text, and a lens has wildcards. */
  #pathOf(scope: string): string {
    return `fumehood/${this.#root}/${sha256(JSON.stringify(scope)).slice(0, 16)}/`;
  }
}
