import { posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { globsMatch, startGlobs, stepGlobs } from "./glob.ts";
import { globMatches, globMatchesLoosely, readingsOf } from "./network/paths.ts";
import { RUNS, textOf } from "./testing/arbitraries.ts";

const MORE = { ...RUNS, numRuns: 1000 };

test("a glob of files matches as its regular expression does", () => {
  const part = fc.constantFrom("a", "b", "*", "**", "a*", "*b", "?", "*a*b", "a?*");
  const name = fc.constantFrom("a", "b", "ab", "aab", "*", "*b", "a*b", "?", "😀");
  const lists = [part, name].map((it) => fc.array(it, { minLength: 1, maxLength: 4 }));
  const property = fc.property(lists[0]!, lists[1]!, (parts, names) => {
    const sources = parts.map((it, at) => {
      if (it === "**") return at === parts.length - 1 ? "(/[^/]+)+" : "(/[^/]+)*";
      return `/${it.replaceAll("*", "[^/]*").replaceAll("?", "[^/]")}`;
    });
    const expected = new RegExp(`^${sources.join("")}$`, "u").test(`/${names.join("/")}`);
    expect(globsMatch(names.reduce(stepGlobs, startGlobs([parts.join("/")])))).toBe(expected);
  });
  fc.assert(property, MORE);
});

test("a rule's path matches as its regular expression does, and a deny rule's no less", () => {
  const property = fc.property(textOf("/", "a", "B", "*"), textOf("/", "a", "B"), (glob, path) => {
    const source = `/${glob}`.replace(/(?<!\*)\/\*\*$|\/\*\*$|\*+/g, (it) =>
      it === "*" ? "[^/]*" : it.startsWith("/") ? "(/.*)?" : ".*",
    );
    const expected = new RegExp(`^${source}$`).test(`/${path}`);
    expect(globMatches(`/${glob}`, `/${path}`)).toBe(expected);
    if (expected) expect(globMatchesLoosely(`/${glob}`, `/${path}`)).toBe(true);
  });
  fc.assert(property, MORE);
});

test("a path that can be judged stays in its folder for a URL parser and a file server", () => {
  const tails = textOf("/", ".", "..", "%2e", "%2E", "%2f", "%5c", "\\", ";", "%25", "2e", "a");
  const property = fc.property(tails, (tail) => {
    const path = `/top/${tail}`;
    if (readingsOf(path) === null) return;
    expect(new URL(`http://a.test${path}`).pathname).toMatch(/^\/top\//);
    expect(posix.normalize(decodeURIComponent(path).replaceAll("\\", "/"))).toMatch(/^\/top\//);
  });
  fc.assert(property, MORE);
});
