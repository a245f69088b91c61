import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

// No test measures speed: these limits only keep a hung test from holding up the suite.
const patience = { testTimeout: 120_000, hookTimeout: 120_000 };
const slow = { testTimeout: 600_000, hookTimeout: 900_000 };

const propertyTests = () =>
  readdirSync("src", { recursive: true, encoding: "utf8" })
    .map((name) => `src/${name}`)
    .filter((file) => file.endsWith(".test.ts") && readFileSync(file).includes('"fast-check"'));

/** Vitest starts with the largest files. These are small and slow, and would end up running alone. */
const SLOW = /\/outside\/(python|phoenix|vm-selftest)\.test\.ts$/;

class SlowFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => (SLOW.test(moduleId) ? 0 : 1);
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // Many tests only wait, for a lease or a deadline, so there are more workers than cores.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: SlowFirst },
    projects: [
      { test: { name: "unit", include: ["{src,web}/**/*.test.ts"], ...patience } },
      {
        test: {
          name: "sandbox",
          include: ["test/**/*.test.ts"],
          exclude: ["test/outside/**", "test/live/**"],
          ...patience,
        },
      },
      // These install large outside programs, so they have a command of their own.
      {
        test: {
          name: "outside",
          include: ["test/outside/**/*.test.ts"],
          ...slow,
        },
      },
      // These call hosted services, so a plain `vitest` must not find them.
      ...(process.env.FUMEHOOD_LIVE
        ? [{ test: { name: "live", include: ["test/live/*.test.ts"], ...slow } }]
        : []),
      // The unit tests' properties again, with new cases for this many seconds each.
      ...(process.env.FUMEHOOD_FUZZ
        ? [
            {
              test: {
                name: "fuzz",
                include: propertyTests(),
                setupFiles: "test/fuzz/longer.ts",
                testTimeout: 0,
              },
            },
          ]
        : []),
    ],
  },
});
