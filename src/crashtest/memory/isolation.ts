import { randomBytes } from "node:crypto";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Fact } from "../contract.ts";
import type { MemoryStore } from "./store.ts";

/**
 * Plants decoys in another scope and in another trial, and shows that a read misses them. Each is
 * also read where it belongs, so that a memory which finds nothing cannot pass. Nor can one that
 * does not forget them.
 */
export async function checkIsolation(store: MemoryStore): Promise<void> {
  const query = `decoy${randomBytes(8).toString("hex")}`;
  const [one, other] = [store.view(), store.view()];
  const plants = [
    { view: one, scope: "near", text: `${query} witness` },
    { view: one, scope: "far", text: `${query} in another scope` },
    { view: other, scope: "near", text: `${query} in another trial` },
  ];
  try {
    const common: Omit<Fact, "scope" | "text"> = {
      source: "fumehood",
      time: new Date().toISOString(),
    };
    for (const { view, ...fact } of plants) await view.remember({ ...common, ...fact });
    for (const { view, scope, text } of plants) {
      const found = await view.recall({ scopes: [scope], query, limit: plants.length });
      if (found.some((it) => it.text !== text)) throw new Error("a read found a decoy");
      if (found.length === 0) throw new Error("a read missed what had just been written");
    }
    await Promise.all([one.dispose(), other.dispose()]);
  } catch (cause) {
    await Promise.allSettled([one.dispose(), other.dispose()]);
    throw new FumehoodError("refused", `the memory failed its decoy check: ${messageOf(cause)}`, {
      hint: cause instanceof FumehoodError ? cause.hint : "Mend it, or use --memory sqlite.",
      cause,
    });
  }
}
