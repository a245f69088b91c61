import { expect, test } from "vitest";
import { probeBlock, targetsIn } from "./probe.ts";

test("the targets are a list of hosts and ports", () => {
  expect(targetsIn({ FUMEHOOD_DAYTONA_PROBE: " a.test:1, 127.0.0.2:443 " })).toEqual([
    { address: "a.test", port: 1 },
    { address: "127.0.0.2", port: 443 },
  ]);
  expect(targetsIn({ FUMEHOOD_DAYTONA_PROBE: " " }).length).toBeGreaterThan(1);
});

test.for([
  "a.test:1",
  "127.0.0.2",
  "127.0.0.2:0",
  "127.0.0.2:65536",
  "a/b:1",
  ",",
  "https://a.test:1",
])("%s is no target", (given) =>
  expect(() => targetsIn({ FUMEHOOD_DAYTONA_PROBE: given })).toThrow("HOST:PORT"),
);

test.for([
  ["ETIMEDOUT", [false, true]],
  ["ENOENT", [false, false]],
  ["ECONNREFUSED", [true, false]],
  ["EINVAL", [false, false]],
  [null, [false, false]],
] as const)("a probe whose every dial gives %s fails", async ([error, expected]) => {
  const checks = await probeBlock({ dial: async () => error }, [{ address: "127.0.0.2", port: 1 }]);
  expect(checks.map(({ ok }) => ok)).toEqual(expected);
});
