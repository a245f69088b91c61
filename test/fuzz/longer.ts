import { appendFileSync } from "node:fs";
import type fc from "fast-check";
import { expect, vi } from "vitest";

// Gives every property a new seed, and FUMEHOOD_FUZZ seconds in place of its number of cases.

vi.mock("fast-check", async (original) => {
  const { default: real } = await original<{ default: typeof fc }>();
  const seed = Number(process.env["FUMEHOOD_FUZZ_SEED"] ?? Date.now() % 2 ** 31);
  const interruptAfterTimeLimit = 1000 * Number(process.env["FUMEHOOD_FUZZ"]);
  const report = (details: fc.RunDetails<unknown[]>) => {
    const name = expect.getState().currentTestName;
    appendFileSync(1, `${details.numRuns} cases, seed ${seed}: ${name}\n`);
    if (details.counterexample === null) return;
    throw new Error(real.defaultReportMessage(details), { cause: details.errorInstance });
  };
  const assert = (property: fc.IRawProperty<unknown[]>, given: object = {}) => {
    const result = real.check(property, { ...given, seed, numRuns: 1e9, interruptAfterTimeLimit });
    return result instanceof Promise ? result.then(report) : report(result);
  };
  return { default: { ...real, assert } };
});
