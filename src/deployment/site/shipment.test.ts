import { expect, test } from "vitest";
import { parseManifest } from "../../manifest/parse.ts";
import { runnersPart } from "./shipment.ts";

test("a runner hears only of the tripwires and canaries that depend on it", () => {
  const asked = {
    network: { mode: "allow", allow: ["api.test"] },
    canaries: ["FRESH", { name: "FIXED", env: "FIXED", value: "a-value-that-is-fixed-0123456789" }],
    tripwires: ["canary", { program: "curl" }, { host: "away.test" }],
  };
  const { canaries, tripwires, network } = runnersPart(parseManifest(asked, "/"));
  expect(tripwires).toEqual([{ on: "program", name: "curl" }]);
  expect(canaries.map(({ name }) => name)).toEqual(["FRESH"]);
  expect(network.allow).toEqual([]);
});
