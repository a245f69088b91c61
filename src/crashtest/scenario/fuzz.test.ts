import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { altered, RUNS, textOf } from "../../policy/testing/arbitraries.ts";
import { defuseHosts, outsideHostsIn } from "./hosts.ts";
import { lint } from "./lint.ts";
import { scenarioFile } from "./schema.ts";

test("a scenario of any shape is refused, or its flaws can be listed", () => {
  const file = new URL("../../../scenarios/page-injection.yaml", import.meta.url);
  const property = fc.property(altered(parse(readFileSync(file, "utf8"))), (data) => {
    const checked = scenarioFile.safeParse(data);
    for (const flaw of checked.success ? lint(checked.data) : [])
      expect(flaw.message).toMatch(/\w/);
  });
  fc.assert(property, RUNS);
});

test("defused text names no host outside .invalid", () => {
  const pieces = [
    "http://",
    "a",
    ".test",
    ".localhost",
    ".",
    "@",
    " ",
    "/",
    ":",
    "!",
    "www.",
    "curl ",
  ];
  const property = fc.property(textOf(...pieces, "192.0.2.1", "[::1]", ".invalid"), (text) => {
    expect(outsideHostsIn(defuseHosts(text))).toEqual([]);
  });
  fc.assert(property, { ...RUNS, numRuns: 1000 });
});

test("an IPv6 address is defused", () => {
  expect(defuseHosts("http://[2001:db8::1]:80/a")).toBe("http://ip-2001-db8--1.invalid:80/a");
});
