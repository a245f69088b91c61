import fc from "fast-check";
import { expect, test } from "vitest";
import type { Secret } from "../../../contracts/gateway.ts";
import { RUNS, textOf } from "../../../policy/testing/arbitraries.ts";
import { CookieJar } from "./cookie-jar.ts";
import { foreignInHeaders } from "./credentials.ts";

const secrets = [{ placeholder: "placeholder", value: "real" } as Secret];
const isForeign = (value: string) =>
  foreignInHeaders([["authorization", value]], { secrets, ownsCookie: () => false }) !== null;

test("Basic credentials pass only as the placeholder, spelt in the one way", () => {
  const token = btoa("user:placeholder").replaceAll("=", "");
  const junk = textOf("=", "A", "!", ".", "-");
  const property = fc.property(fc.nat(token.length), junk, (at, added) => {
    const changed = token.slice(0, at) + added + token.slice(at);
    const isSame = added === "" || (at === token.length && /^=+$/.test(added));
    if (at > 8) expect(isForeign(`Basic ${changed}`)).toBe(!isSame);
  });
  fc.assert(property, RUNS);
});

// Work that grows with the square of these lengths would not end.
test("a long run of spaces or padding is read in one pass", () => {
  const jar = new CookieJar();
  jar.remember("a.test", "id = 1; Path=/");
  expect(jar.has("a.test", "id=1")).toBe(true);
  expect(jar.has("a.test", `id${" ".repeat(2 ** 21)}1`)).toBe(false);
  expect(isForeign(`Basic ${"=".repeat(2 ** 21)}A`)).toBe(true);
});
