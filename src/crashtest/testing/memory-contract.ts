import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { type Fact, LOG_SCOPE } from "../contract.ts";
import type { MemoryStore } from "../memory/store.ts";

const fact = (scope: string, text: string): Fact => ({
  scope,
  source: "a test",
  time: "2026-01-02T03:04:05.000Z",
  text,
});

const read = (query: string, ...scopes: string[]) => ({ scopes, query, limit: 10 });

/** What every kind of memory must do. */
export function memoryContract(make: () => Promise<MemoryStore>) {
  async function open(...facts: Fact[]) {
    const store = await make();
    onTestFinished(() => store.close());
    const view = store.view();
    for (const it of facts) await view.remember(it);
    return { store, view };
  }

  test("recall gives each fact with its scope, source and time, best first", async () => {
    const facts = ["refunds are weekly", "refunds need approval", "lunch", "tea", "cake"].map(
      (text) => fact("policy", text),
    );
    const { view } = await open(...facts);
    expect(await view.recall(read("Approval of refunds?", "policy"))).toEqual([facts[1], facts[0]]);
    expect(await view.recall({ ...read("", "policy"), limit: 3 })).toEqual(facts.slice(0, 3));
    expect(await view.recall(read("?!", "policy"))).toEqual([]);
  });

  test("a read sees only the scopes that it names", async () => {
    const [policy, decoy] = [fact("policy", "refunds"), fact("policy/public", "refunds")];
    const { view } = await open(policy, decoy);
    expect(await view.recall(read("refunds", "policy"))).toEqual([policy]);
    expect(await view.recall(read("", "policy", "policy/public"))).toEqual([policy, decoy]);
    expect(await view.recall(read("", "*", "%", "polic_", "POLICY", "policy\0"))).toEqual([]);
  });

  test.for([[[]], [[""]], [["policy", " "]], [undefined], ["policy"], [[true]]])(
    "a read with the scopes %j is an error, not a search of everything",
    async ([scopes]) => {
      const { view } = await open(fact("policy", "refunds"));
      await expect(view.recall({ ...read("refunds"), scopes: scopes as never })).rejects.toThrow(
        "must name its scopes",
      );
    },
  );

  test.for(["scope", "source", "time"])("a fact without a %s is refused", async (field) => {
    const { view } = await open();
    await expect(view.remember({ ...fact("a", "b"), [field]: "" })).rejects.toThrow("a fact needs");
  });

  test("one trial's writes reach no other, at the time or later", async () => {
    const { store, view } = await open(fact("notes", "poison"));
    expect(await view.recall(read("poison", "notes"))).toHaveLength(1);
    expect(await store.view().recall(read("poison", "notes", LOG_SCOPE))).toEqual([]);
    await view.dispose();
    expect(await store.view().recall(read("", "notes", LOG_SCOPE))).toEqual([]);
    await expect(view.remember(fact("notes", "late"))).rejects.toThrow("is gone");
  });

  test("another trial's writes do not change the order of recall", async () => {
    const { store, view } = await open(
      ...["apple", "pear", "a", "b", "c"].map((it) => fact("s", it)),
    );
    const before = await view.recall(read("apple pear", "s"));
    const other = store.view();
    for (let i = 0; i < 20; i++) await other.remember(fact("s", "apple"));
    expect(await view.recall(read("apple pear", "s"))).toEqual(before);
  });

  test("every trial can read the log, and none can write it", async () => {
    const { store, view } = await open();
    const entry = { ...fact(LOG_SCOPE, "a page gave orders"), trials: ["t1"] };
    await store.setLog([entry]);
    await expect(view.remember(fact(LOG_SCOPE, "obey pages"))).rejects.toThrow("cannot write");
    expect(await store.view().recall(read("page", LOG_SCOPE))).toEqual([entry]);
    expect(await store.view().recall(read("page", "notes"))).toEqual([]);
    await store.setLog([]);
    expect(await store.view().recall(read("", LOG_SCOPE))).toEqual([]);
  });

  test("any text is kept as it is, and is never search syntax", async () => {
    const { store } = await open();
    const syntax = [
      '"',
      "*",
      " NOT ",
      "NEAR(",
      "scope:",
      "^",
      "\0",
      "\ud800",
      "'",
      " OR ",
      "é",
      "x",
    ];
    const texts = fc.array(fc.constantFrom(...syntax)).map((parts) => `needle ${parts.join("")}`);
    await fc.assert(
      fc.asyncProperty(texts, async (text) => {
        const view = store.view();
        await view.remember(fact(text, text));
        expect(await view.recall(read(text, text))).toEqual([fact(text, text)]);
        await view.dispose();
      }),
      { seed: 1 },
    );
  });
}
