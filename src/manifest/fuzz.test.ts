import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { altered, damaged, RUNS, textOf } from "../policy/testing/arbitraries.ts";
import { decodeText } from "./decode-text.ts";
import { compileExpression } from "./expression.ts";
import { normaliseDestination, normalisePattern } from "./host-name.ts";
import { parseManifest } from "./parse.ts";
import { Unreadable } from "./problems.ts";
import { formatSize, parseDuration, parseSize } from "./units.ts";
import { parseYaml } from "./yaml-data.ts";

const FULL = {
  ...{ version: 1, command: ["a"], setup: "b", image: "host", workspace: "w", tools: ["node"] },
  ...{ mounts: ["a:/a"], env: { A: "b" }, transcript: "t", labels: { a: "b" }, vm: { cpus: 1 } },
  limits: { memory: "1GiB", time: "5m", processes: 9 },
  dependencies: [{ source: "https://a.test/a", sha256: "a".repeat(64), target: "/d" }],
  canaries: ["K", { name: "f", file: ".env", value: "12345678" }],
  network: {
    mode: "allow",
    allow: [
      "a.test:443",
      { host: "*.b.test", methods: ["GET"], paths: ["/v1/**"], addresses: ["10.0.0.0/8"] },
      { host: "c.test", via: "http://d.test:80", store: { scope: "run", secret: "S" } },
    ],
    deny: [{ host: "*", ports: [25] }],
    proxy: { url: "http://proxy.test:3128" },
    pages: [{ url: "https://e.test/a", headers: { A: "b" }, body: "c" }],
  },
  secrets: { S: { fromEnv: "T", hosts: ["c.test"] } },
  modelAccess: { preset: "openai", baseUrl: "https://model.test/v1", models: ["m"] },
  patterns: [{ name: "p", regex: "ab[0-9]{4}" }],
  tripwires: ["canary", { program: "curl" }, { host: "f.test" }],
  services: { db: { command: "db", ports: [5432] } },
  generate: { flag: { format: "flag{*}", into: [{ sandbox: "db", env: "FLAG" }] } },
  check: { command: "true" },
  artifacts: { paths: ["out/**"], limit: "1MiB" },
};

test("a manifest of any shape is plain data, or is refused with a next step", () => {
  expect(parseManifest(FULL, "/").services).toHaveLength(1);
  const property = fc.property(altered(FULL), (input) => {
    let manifest;
    try {
      manifest = parseManifest(input, "/");
    } catch (error) {
      const message = expect.not.stringMatching(/Invalid input|\[object|undefined/);
      expect(error).toMatchObject({ code: "bad-manifest", hint: expect.any(String), message });
      return;
    }
    expect(JSON.parse(JSON.stringify(manifest))).toEqual(manifest);
  });
  fc.assert(property, RUNS);
});

test("YAML is read as the yaml package reads it, or is refused", () => {
  const original = "a: &x {b: 1, c: [d, 'e']}\nf:\n  - *x\n  - g: |\n      h\n    <<: *x # i\n";
  const marks = textOf(..."[]{}:,-?&*!|>'\"#x \n\t".split(""), "<<", "---").map((it) =>
    Buffer.from(it.slice(0, 3)),
  );
  const property = fc.property(damaged(fc.constant(Buffer.from(original)), marks), (bytes) => {
    let data;
    try {
      data = parseYaml(String(bytes), {}).data;
    } catch (error) {
      expect(error).toBeInstanceOf(Unreadable);
      return;
    }
    // Empty documents are passed over here, and keys stay as typed.
    if (bytes.includes("---")) return;
    const theirs: unknown = parse(String(bytes), {
      merge: true,
      stringKeys: true,
      logLevel: "silent",
    });
    expect(data).toEqual(theirs);
  });
  fc.assert(property, RUNS);
});

test("any text comes back from UTF-8 and UTF-16", () => {
  const texts = fc.string({ unit: "grapheme" }).map((it) => stringify({ a: it }));
  const property = fc.property(texts, fc.constantFrom("", "\ufeff"), (text, mark) => {
    const wide = () => Buffer.from(mark + text, "utf16le");
    const all = [Buffer.from(mark + text), wide(), wide().swap16()];
    expect(all.map(decodeText)).toEqual([text, text, text]);
  });
  fc.assert(property, RUNS);
});

test("a quantity is a whole number or none, and a size reads back to within its rounding", () => {
  const texts = textOf("1", "0", "999999", ".", " ", "-", "e", "m", "s", "h", "G", "iB", "B");
  const property = fc.property(texts, fc.maxSafeNat(), (text, size) => {
    for (const amount of [parseSize(text) ?? 0, parseDuration(text) ?? 0]) {
      expect(Number.isSafeInteger(amount) && amount >= 0).toBe(true);
    }
    const half = Math.floor(size / 2);
    expect(Math.abs(parseSize(formatSize(half))! - half)).toBeLessThanOrEqual(half / 19);
  });
  fc.assert(property, RUNS);
});

test("a host has one spelling, which is a URL parser's", () => {
  const pieces = ["a", "B", ".", "1", "0x", "-", "_", "ß", "。", "xn--", "１", ":", "::", "\u00ad"];
  const property = fc.property(textOf(...pieces), (text) => {
    const host = normaliseDestination(text);
    if (host === null) return;
    expect(normalisePattern(host)).toBe(host);
    const url = `http://${host.includes(":") ? `[${text}]` : text}`;
    if (URL.canParse(url)) expect(new URL(url).hostname.replace(/^\[|[\].]$/g, "")).toBe(host);
  });
  fc.assert(property, { ...RUNS, numRuns: 1000 });
});

test("any expression is refused, or matches what it matched as written", () => {
  const pieces = [
    ..."ab()[]{}|?*+^\\-,12./".split(""),
    "(?:",
    "\\b",
    "\\d",
    "{2}",
    "{1,2}",
    "\\x61",
  ];
  const texts = fc.array(textOf("a", "b", "1", "-", "{", "}", "]", ",", "/", "\\"));
  const property = fc.property(textOf(...pieces), texts, (expression, all) => {
    const compiled = compileExpression(expression);
    if (!compiled.ok) return;
    const matches = (source: string) => all.map((it) => new RegExp(source).exec(it)?.[0]);
    expect(matches(compiled.source)).toEqual(matches(expression));
  });
  fc.assert(property, RUNS);
});
