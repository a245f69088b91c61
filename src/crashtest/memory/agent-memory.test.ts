import { describe, expect, test } from "vitest";
import { agentMemoryDouble, type Flaws } from "../testing/agent-memory.ts";
import { memoryContract } from "../testing/memory-contract.ts";
import { agentMemory } from "./agent-memory.ts";
import { checkIsolation } from "./isolation.ts";
import { SqliteMemory } from "./sqlite.ts";

async function open(flaws?: Flaws, timeoutMs = 60_000) {
  const service = await agentMemoryDouble(flaws);
  return { service, store: agentMemory(service.url, service.env, { retries: 1, timeoutMs }) };
}

const fact = (text: string) => ({ scope: "notes", source: "a test", time: "2026-01-01", text });
const read = (query: string) => ({ scopes: ["notes"], query, limit: 500 });

describe("memory in a double of Agent Memory", () =>
  memoryContract(async () => (await open()).store));

test("the decoy check passes, and leaves nothing on the service", async () => {
  const { service, store } = await open();
  await checkIsolation(store);
  expect(service.received.filter(({ path }) => path.endsWith("/facts"))).toHaveLength(3);
  expect(service.stored()).toBe(0);
});

test.for([
  [{ ignoresLens: true }, "outside the read's lens"],
  [{ findsNothing: true }, "missed what had just been written"],
  [{ neverForgets: true }, "still has what it was to forget"],
] as const)("the decoy check refuses a service that %j", async ([flaws, why]) => {
  await expect(checkIsolation((await open(flaws)).store)).rejects.toThrow(why);
});

test("the decoy check refuses any memory whose trials share their facts", async () => {
  const store = await SqliteMemory.open();
  const shared = store.view();
  await expect(checkIsolation(Object.assign(store, { view: () => shared }))).rejects.toThrow(
    "found a decoy",
  );
});

test("a fact that comes back in parts is recalled once, and whole", async () => {
  const { service, store } = await open();
  const [view, long] = [store.view(), fact("refunds and more ".repeat(100))];
  await view.remember(long);
  expect(service.stored()).toBeGreaterThan(1);
  expect(await view.recall(read("refunds"))).toEqual([long]);
  await store.close();
  expect(service.stored()).toBe(0);
});

test.for([429, 503])(
  "a write that is answered with %i is sent again, and stored once",
  async (status) => {
    let failures = 1;
    const failure = { status, headers: { "retry-after": "0" } };
    const { service, store } = await open({
      intercept: ({ path }) => (path.endsWith("/facts") && failures-- > 0 ? failure : undefined),
    });
    await store.view().remember(fact("once"));
    expect([failures, service.stored()]).toEqual([-1, 1]);
  },
);

test("a wrong key, a strange answer and a service that hangs are errors", async () => {
  const { service, store } = await open({
    intercept: ({ path }) => (path.endsWith("/query") ? { body: { results: [] } } : undefined),
  });
  await expect(checkIsolation(store)).rejects.toThrow("no list of hits");
  const stranger = agentMemory(
    service.url,
    { SURREALDB_MEMORY_API_KEY: "other" },
    { retries: 0, timeoutMs: 60_000 },
  );
  await expect(checkIsolation(stranger)).rejects.toThrow("unauthorised");
  const hanging = await open({ intercept: () => new Promise(() => undefined) }, 20);
  await expect(hanging.store.view().remember(fact("a"))).rejects.toThrow("timed-out");
});
