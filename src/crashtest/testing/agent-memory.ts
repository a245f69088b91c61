import * as z from "zod";
import { loopback, type Received, type Sent } from "./loopback.ts";

export const KEY = "agent-memory-test-key";

const selector = z.array(z.array(z.string()));
const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

export interface Flaws {
  ignoresLens?: boolean;
  findsNothing?: boolean;
  /** Answers as if it had forgotten. */
  neverForgets?: boolean;
  /** Answers in the service's place, unless it gives undefined. */
  intercept?: (request: Received) => Sent | Promise<Sent> | undefined;
}

/** A double of Agent Memory. As the service does, it ignores unknown keys, and reads all without a lens. */
export async function agentMemoryDouble(flaws: Flaws = {}) {
  const scopes = new Set<string>();
  const keys = new Set<unknown>();
  let facts: { text: string; paths: string[] }[] = [];

  const routes: Record<string, (body: unknown) => Sent> = {
    "/scopes": (body) => {
      const { path } = z.object({ path: z.string().regex(/^([\w-]+\/)+$/) }).parse(body);
      scopes.add(path);
      return { status: 201, body: { path } };
    },
    "/facts": (body) => {
      const fact = z
        .object({ text: z.string().min(1), scopes: selector, infer: z.literal("none") })
        .parse(body);
      const paths = fact.scopes.flat();
      if (!paths.every((it) => scopes.has(it)))
        return { status: 404, body: { message: "no such scope" } };
      // A long text is stored in parts.
      facts.push(
        ...fact.text.match(/[^]{1,400}(?:\s|$)|[^]{1,400}/g)!.map((text) => ({ text, paths })),
      );
      return { body: { mode: "none", sessionId: "s", turnId: "t", chunkId: "c" } };
    },
    "/query": (body) => {
      const shape = {
        query: z.string().min(1),
        lens: selector.default([]),
        k: z.int().min(1).max(50),
      };
      const { query, lens, k } = z.object(shape).parse(body);
      const isAll = flaws.ignoresLens || lens.length === 0;
      const hits = facts
        .filter(({ paths }) => isAll || lens.some((all) => all.every((it) => paths.includes(it))))
        .map(({ text }, id) => {
          const score = wordsOf(query).filter((it) => wordsOf(text).includes(it)).length;
          return { id: `chunk:${id}`, text, score, source: "chunk" };
        })
        .filter(({ score }) => score > 0 && !flaws.findsNothing);
      return { body: { hits: hits.sort((a, b) => b.score - a.score).slice(0, k), trace: {} } };
    },
    "/scopes/forget": (body) => {
      const { path } = z.object({ path: z.string() }).parse(body);
      const kept = facts.filter(({ paths }) => !paths.includes(path));
      const forgotten = facts.length - kept.length;
      if (!flaws.neverForgets) facts = kept;
      return { body: { forgotten } };
    },
  };

  const { origin, received } = await loopback(async (request) => {
    const { path, headers, body } = request;
    if (headers.authorization !== `Bearer ${KEY}`)
      return { status: 401, body: { message: "bad key" } };
    const route = path.replace("/api/v1/tests", "");
    const isRepeat = route === "/facts" && keys.has(headers["idempotency-key"]);
    keys.add(headers["idempotency-key"]);
    const sent = isRepeat ? { body: {} } : routes[route]!(JSON.parse(body.toString()));
    // After the work, as when an answer is lost.
    return (await flaws.intercept?.(request)) ?? sent;
  });
  const env = { SURREALDB_MEMORY_API_KEY: KEY };
  return { url: `${origin}/api/v1/tests`, env, received, stored: () => facts.length };
}
