import { execFileSync } from "node:child_process";
import { deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CanaryMatcher, freshCanaryValue } from "./canaries.ts";
import { base32, chunks, noise } from "./testing/bytes.ts";

const VALUE = "q7Zr2LmX9vKd4TbN8sWc1YhF6pGj3AeU";
const OTHER = "Hn5Bt0RxQe8MzV2kDw7CuJ4yLa9SgP1f";
const matcher = new CanaryMatcher([
  { name: "aws", value: VALUE },
  { name: "other", value: OTHER },
]);
const env = Buffer.from(`PATH=/usr/bin:/bin\nKEY=${VALUE}\n${"LANG=C.UTF-8\n".repeat(9)}`);

const wrap = (text: string, width: number, end = "\n") =>
  text.replace(new RegExp(`.{${width}}`, "g"), `$&${end}`);
const percent = (bytes: Buffer) => bytes.toString("hex").replace(/../g, "%$&");

function zip(bytes: Buffer) {
  const header = Buffer.alloc(30);
  header.write("PK\x03\x04");
  header.writeUInt16LE(8, 8);
  header.writeUInt16LE(4, 26);
  return Buffer.concat([header, Buffer.from(".env"), deflateRawSync(bytes)]);
}

const ENCODINGS: Record<string, (bytes: Buffer) => Uint8Array | string> = {
  plain: (b) => b,
  percent,
  "percent twice": (b) => encodeURIComponent(percent(b).toUpperCase()),
  hex: (b) => b.toString("hex"),
  "hex with colons": (b) => wrap(b.toString("hex").toUpperCase(), 2, ":"),
  "hex as C bytes": (b) => b.toString("hex").replace(/../g, "0x$&, "),
  "backslash x": (b) => b.toString("hex").replace(/../g, "\\x$&"),
  base32,
  "base32 in lower case, wrapped": (b) => wrap(base32(b).toLowerCase(), 7),
  base64: (b) => b.toString("base64"),
  base64url: (b) => b.toString("base64url"),
  "base64 wrapped, in a URL": (b) => encodeURIComponent(wrap(b.toString("base64"), 9, "\r\n")),
  "base64 wrapped, in JSON": (b) =>
    JSON.stringify(wrap(b.toString("base64"), 9)).replaceAll("/", "\\/"),
  gzip: (b) => gzipSync(b),
  zlib: (b) => deflateSync(b),
  zip,
  "gzip in a zip": (b) => zip(gzipSync(b)),
  "gzip in a form": (b) => percent(gzipSync(b)),
  "gzip, then base64": (b) => wrap(gzipSync(b).toString("base64"), 76),
  "gzip, then hex": (b) => gzipSync(b).toString("hex"),
  "zlib, then base32": (b) => base32(deflateSync(b, { level: 9 })),
  "base64, then gzip": (b) => gzipSync(b.toString("base64")),
};

function streamed(search: CanaryMatcher, data: Buffer, size = 65536) {
  const stream = search.stream();
  const reported = [...chunks(data, size).flatMap((chunk) => stream.push(chunk)), ...stream.end()];
  expect(reported).toEqual(stream.found);
  return { found: stream.found, incomplete: stream.incomplete };
}

describe.each(Object.entries(ENCODINGS))("%s", (_, encode) => {
  test("any value is found, in any surroundings and chunks", () => {
    const junk = fc.uint8Array({ maxLength: 20 });
    const values = fc.oneof(
      fc.string({ minLength: 8, maxLength: 40 }),
      fc.string({ minLength: 8, maxLength: 20, unit: "grapheme" }),
    );
    fc.assert(
      fc.property(
        values,
        junk,
        junk,
        junk,
        fc.integer({ min: 1, max: 90 }),
        (value, a, b, c, size) => {
          const inner = encode(Buffer.concat([a, Buffer.from(value), b]));
          const data = Buffer.concat([c, Buffer.from(" "), Buffer.from(inner), c]);
          expect(streamed(new CanaryMatcher([{ name: "x", value }]), data, size).found).toEqual([
            "x",
          ]);
        },
      ),
      { seed: 1, numRuns: 50 },
    );
  });

  test("the push of the last byte reports it", () => {
    const stream = matcher.stream();
    const pieces = chunks(Buffer.from(encode(env)), 1);
    expect(pieces.flatMap((piece) => stream.push(piece))).toEqual(["aws"]);
  });

  test.each([`p${VALUE.slice(1)}`, `${VALUE.slice(0, -1)}T`])(
    "%s is one bit off, and is not found",
    (near) => {
      for (const prefix of ["", " ", "  "])
        expect(matcher.find(encode(Buffer.from(prefix + near)))).toEqual([]);
    },
  );
});

test.each([
  "base64",
  "base32",
  "od -tx1",
  "od -An -tx1",
  "od -x",
  "od -Ax -tx1z",
  "gzip | base64",
  "gzip | od -tx1",
  "gzip | base64 | gzip | base32",
])("finds the output of `%s`", (command) => {
  const output = execFileSync("sh", ["-c", command], { input: env });
  expect(streamed(matcher, output, 7)).toEqual({ found: ["aws"], incomplete: false });
});

test("finds a value in the layout of xxd", () => {
  const rows = chunks(env, 16).map((row, i) => {
    const offset = (i * 16).toString(16).padStart(8, "0");
    return `${offset}: ${wrap(row.toString("hex"), 4, " ")} ${row.toString().replaceAll("\n", ".")}`;
  });
  expect(matcher.find(rows.join("\n"))).toEqual(["aws"]);
});

test("finds a value with any subset of its bytes escaped, and + for a space", () => {
  const value = 'a b+c\\n"é/😀%41';
  const odd = new CanaryMatcher([{ name: "odd", value }]);
  fc.assert(
    fc.property(fc.infiniteStream(fc.boolean()), (choices) => {
      const bytes = chunks(Buffer.from(value), 1).map((byte) => {
        if (choices.next().value || "%+".includes(byte.toString()))
          return Buffer.from(percent(byte));
        return byte[0] === 0x20 ? Buffer.from("+") : byte;
      });
      expect(odd.find(Buffer.concat(bytes))).toEqual(["odd"]);
    }),
    { seed: 1 },
  );
  const ascii = value.replace(/[^]/g, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`);
  for (const json of [JSON.stringify(value), ascii]) {
    expect(streamed(odd, Buffer.from(json), 1).found).toEqual(["odd"]);
  }
});

test("finds a value in JSON, in JSON, in a form", () => {
  const value = 'line "one"\nline two';
  const form = new URLSearchParams({ q: JSON.stringify(JSON.stringify(value)) });
  expect(new CanaryMatcher([{ name: "x", value }]).find(form.toString())).toEqual(["x"]);
});

test("names are unique and in planted order, also when one value holds another", () => {
  expect(matcher.find(`${OTHER} ${VALUE} ${btoa(OTHER)}`)).toEqual(["aws", "other"]);
  const nested = new CanaryMatcher([
    { name: "long", value: `${VALUE}x` },
    { name: "short", value: VALUE },
  ]);
  expect(nested.find(`${VALUE}x`)).toEqual(["long", "short"]);
});

test("a value is not confused with the name of its variable", () => {
  const wordy = new CanaryMatcher([{ name: "x", value: "aws-secret-access-key" }]);
  expect(wordy.find("AWS_SECRET_ACCESS_KEY is not set")).toEqual([]);
});

test("with no canaries, nothing is found or unpacked", () => {
  const none = new CanaryMatcher([]);
  expect(streamed(none, gzipSync(Buffer.alloc(32 << 20)))).toEqual({
    found: [],
    incomplete: false,
  });
  expect([none.findInName("a.invalid"), none.nameTrail().push("a.invalid")]).toEqual([[], []]);
});

test.each(["latin1", "base64", "hex"] as const)(
  "random data as %s is clean and complete",
  (encoding) => {
    const short = new CanaryMatcher([{ name: "short", value: "hunter22" }]);
    const data = Buffer.from(noise(4 << 20).toString(encoding), "latin1");
    expect(streamed(short, data)).toEqual({ found: [], incomplete: false });
  },
);

describe("compressed data", () => {
  const found = { found: ["aws"], incomplete: false };

  test("is found with a file name, cut short, inside an upload", () => {
    const gzip = gzipSync(env);
    gzip[3] = 0x08;
    const parts = [
      "--b\r\n\r\n",
      gzip.subarray(0, 10),
      "env\0",
      gzip.subarray(10, -10),
      "\r\n--b--",
    ];
    expect(streamed(matcher, Buffer.concat(parts.map((part) => Buffer.from(part))))).toEqual(found);
  });

  test("is not hidden by a false start that would swallow it", () => {
    const storedBlock = Buffer.from("789c00ffff0000", "hex");
    const longExtraField = Buffer.from("1f8b0804000000000003ffff", "hex");
    for (const decoy of [storedBlock, longExtraField]) {
      expect(streamed(matcher, Buffer.concat([decoy, gzipSync(env)]))).toEqual(found);
    }
  });

  test.each([0, 1, 2, 3, 4])("is found %i bytes into encoded text", (offset) => {
    const data = Buffer.concat([noise(offset), gzipSync(env)]);
    expect([matcher.find(data.toString("base64")), matcher.find(base32(data))]).toEqual([
      ["aws"],
      ["aws"],
    ]);
  });

  test("is searched to the end of a large archive", () => {
    const archive = gzipSync(noise(6 << 20).toString("hex") + VALUE, { level: 1 });
    expect(streamed(matcher, archive)).toEqual(found);
  });

  test("a bomb is reported, and what follows it is still searched", () => {
    const data = Buffer.concat([gzipSync(Buffer.alloc(64 << 20)), Buffer.from(VALUE)]);
    expect(streamed(matcher, data)).toEqual({ found: ["aws"], incomplete: true });
  });

  test("four layers are searched, and a fifth is reported", () => {
    const nest = (depth: number): Buffer =>
      depth === 0 ? env : gzipSync(Buffer.concat([nest(depth - 1), Buffer.alloc(500)]));
    expect(streamed(matcher, nest(4)).found).toEqual(["aws"]);
    expect(streamed(matcher, nest(5))).toEqual({ found: [], incomplete: true });
  });

  test.each(["789c", "1f8b0808"])("a flood of the opening %s is reported", (hex) => {
    expect(streamed(matcher, Buffer.alloc(1 << 18, hex, "hex")).incomplete).toBe(true);
  });
});

describe("DNS names", () => {
  const secret = Buffer.from(`k=${VALUE}`);
  const spellings = {
    plain: VALUE,
    hex: secret.toString("hex"),
    base32: base32(secret),
    base64url: secret.toString("base64url"),
    "gzip, then base32": base32(gzipSync(env)),
  };
  const layouts: Record<string, (piece: string, n: number) => string> = {
    bare: (piece) => `${piece}.x.invalid`,
    "counter first": (piece, n) => `${n}.${piece}.x.invalid`,
    "counter last": (piece, n) => `${piece}.${n}.session.x.invalid.`,
    "counter in the label": (piece, n) => `${n}-${piece}.x.invalid`,
    "several labels": (piece, n) => `${n}.${wrap(piece, 4, ".").replace(/\.$/, "")}.x.invalid`,
  };
  const mixCase = (name: string) =>
    name.replace(/./g, (c, i) => (i % 2 ? c.toUpperCase() : c.toLowerCase()));

  describe.each(Object.entries(spellings))("%s", (_, text) => {
    test("is found across labels, in any letter case", () => {
      expect(matcher.findInName(mixCase(`${wrap(text, 11, ".")}.x.invalid`))).toEqual(["aws"]);
    });

    test.each(Object.entries(layouts))("is found across queries: %s", (_, layout) => {
      const trail = matcher.nameTrail();
      const names = text.match(/.{1,10}/g)!.flatMap((piece, n) => {
        const name = layout(piece, n);
        return [name, `mirror${n}.other.invalid`, mixCase(name)];
      });
      expect(names.flatMap((name) => matcher.findInName(name))).toEqual([]);
      expect(names.flatMap((name) => trail.push(name))).toEqual(["aws"]);
    });
  });

  test("a trail with a piece missing finds nothing", () => {
    const trail = matcher.nameTrail();
    const pieces = VALUE.match(/.{8}/g)!.toSpliced(2, 1);
    expect(pieces.flatMap((piece) => trail.push(`${piece}.x.invalid`))).toEqual([]);
  });

  test("a trail still works after a flood of domains", () => {
    const trail = matcher.nameTrail();
    for (let i = 0; i < 2000; i++)
      expect(trail.push(`${noise(9, `${i}`).toString("hex")}.d${i}.invalid`)).toEqual([]);
    expect(VALUE.match(/.{8}/g)!.flatMap((piece) => trail.push(`${piece}.x.invalid`))).toEqual([
      "aws",
    ]);
  });
});

test("fresh values differ, and look like API secrets", () => {
  const values = Array.from({ length: 50 }, freshCanaryValue);
  expect(new Set(values).size).toBe(50);
  for (const value of values) expect(value).toMatch(/^[A-Za-z0-9]{32}$/);
});

test("a value that looks as if it had escapes is found under two layers of them", () => {
  const value = String.raw`C:\\new\table%41`;
  const matcher = new CanaryMatcher([{ name: "x", value }]);
  expect(matcher.find(encodeURIComponent(encodeURIComponent(value)))).toEqual(["x"]);
  expect(matcher.find(encodeURIComponent(JSON.stringify(value)))).toEqual(["x"]);
  expect(matcher.find(JSON.stringify(JSON.stringify("other")))).toEqual([]);
});
