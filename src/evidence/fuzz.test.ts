import { cpSync, rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import fc from "fast-check";
import { expect, test } from "vitest";
import { altered, RUNS } from "../policy/testing/arbitraries.ts";
import { readPublicKey } from "./keys.ts";
import { buildReport } from "./report.ts";
import { linesIn, scratch } from "./testing/bundles.ts";
import { verifyBundle } from "./verify.ts";

const VECTOR = fileURLToPath(new URL("vectors/v1", import.meta.url));

test("records of any shape fail to verify, and still give a report", async () => {
  const [directory, key] = [`${scratch()}/bundle`, await readPublicKey(`${VECTOR}.pub`)];
  cpSync(VECTOR, directory, { recursive: true });
  const original = linesIn(VECTOR);
  const property = fc.asyncProperty(
    altered(original.map((it) => JSON.parse(it))),
    async (records) => {
      const lines = Object.values(records).map((it) => JSON.stringify(it));
      rmSync(`${directory}/records.jsonl`);
      writeFileSync(`${directory}/records.jsonl`, `${lines.join("\n")}\n`);
      expect((await verifyBundle(directory, [key])).ok).toBe(lines.join() === original.join());
      expect(await buildReport(directory)).toHaveProperty("runId");
    },
  );
  await fc.assert(property, { ...RUNS, numRuns: 50 });
});
