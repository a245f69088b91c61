import { execFileSync } from "node:child_process";
import {
  closeSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  rmSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { tmpdir } from "node:os";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import * as z from "zod";
import type { FumehoodError } from "../errors/error.ts";
import { readDocument } from "./document.ts";
import { loadManifest } from "./load.ts";
import { readBytes } from "./read-bytes.ts";
import type { ManifestInput } from "./schema.ts";

const cwd = mkdtempSync(`${tmpdir()}/manifest-`);
mkdirSync(`${cwd}/d`);
afterAll(() => rmSync(cwd, { recursive: true }));

function load(content: string | Uint8Array, overrides: ManifestInput = {}) {
  // Writing over a file makes ext4 wait for the disk.
  rmSync(`${cwd}/d/m.yaml`, { force: true });
  writeFileSync(`${cwd}/d/m.yaml`, content);
  return loadManifest("d/m.yaml", overrides, cwd);
}

async function failure(work: Promise<unknown>) {
  const error = await work.then(
    () => undefined,
    (caught: FumehoodError) => caught,
  );
  expect(error).toMatchObject({ code: "bad-manifest", hint: expect.stringMatching(/\w/) });
  return error!.message;
}

const TEXT = "version: 1\ncommand: |\n  echo é\n  true\nlimits: {memory: 512 MB}\n";
const DATA = { version: 1, command: "echo é\ntrue\n", limits: { memory: "512 MB" } };

test.each(
  Object.entries({
    CRLF: TEXT.replaceAll("\n", "\r\n"),
    CR: TEXT.replaceAll("\n", "\r"),
    "UTF-8 with a mark": `\ufeff${TEXT}`,
    "UTF-16LE with a mark": Buffer.from(`\ufeff${TEXT}`, "utf16le"),
    "UTF-16BE with a mark": Buffer.from(`\ufeff${TEXT}`, "utf16le").swap16(),
    "UTF-16LE": Buffer.from(TEXT, "utf16le"),
    "document markers": `---\n${TEXT}env:\n---\n`,
    JSON: JSON.stringify(DATA),
    "JSON with tabs": JSON.stringify(DATA, null, "\t"),
  }),
)("reads %s", async (_, content) => {
  expect(await load(content)).toMatchObject({
    command: ["/bin/sh", "-c", "echo é\ntrue\n"],
    limits: { memory: 512e6 },
  });
});

test("text stays as it was typed, also through aliases and merges", async () => {
  const manifest = await load(
    "version: 1\nlimits: {time: &t 1.50}\ncommand: [a, 1.10, 007, True, ~, null]\n" +
      "env: {<<: {A: 1e3, B: old}, B: 0x1F, T: *t, ID: 12345678901234567890}",
  );
  expect(manifest.command).toEqual(["a", "1.10", "007", "True", "~", "null"]);
  expect(manifest.env).toEqual({ A: "1e3", B: "0x1F", T: "1.50", ID: "12345678901234567890" });
  expect(manifest.limits.time).toBe(1500);
});

test("any arguments survive YAML and JSON", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.string({ unit: "grapheme" })),
      fc.boolean(),
      async (rest, json) => {
        const data = { version: 1, command: ["a", ...rest] };
        expect((await load(json ? JSON.stringify(data) : stringify(data))).command).toEqual(
          data.command,
        );
      },
    ),
    { seed: 1 },
  );
});

test("any damage gives a manifest or a refusal that names the file", async () => {
  const junk = fc.string({ unit: fc.constantFrom(..."[]{}:,-?&*!|>'\"#%<a \n\t".split("")) });
  await fc.assert(
    fc.asyncProperty(fc.nat(TEXT.length), junk, async (at, inserted) => {
      await load(TEXT.slice(0, at) + inserted + TEXT.slice(at)).catch((error: unknown) => {
        expect(error).toMatchObject({
          code: "bad-manifest",
          message: expect.stringMatching(/^d\/m\.yaml:/),
        });
      });
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("overrides win, and each path is relative to where it was written", async () => {
  const file = `
version: 1
command: old
workspace: w
tty: true
mounts: [a:/a, b:/b]
env: {A: a, B: b}
limits: {memory: 1g, time: 1m}
canaries: [{name: K, file: k}, L]
network: {pages: [{host: a.test, file: p}]}`;
  const manifest = await load(file, {
    command: ["new"],
    workspace: undefined,
    tty: false,
    mounts: ["c:/b", "e:/e"],
    env: { B: "new" },
    limits: { time: "5s", memory: undefined },
    canaries: ["K"],
    network: { mode: "observe" },
  });
  expect(manifest).toMatchObject({
    command: ["new"],
    workspace: `${cwd}/d/w`,
    tty: false,
    mounts: [{ source: `${cwd}/d/a` }, { source: `${cwd}/c` }, { source: `${cwd}/e` }],
    env: { A: "a", B: "new" },
    limits: { memory: 2 ** 30, time: 5000, bestEffortMemory: false },
    network: { mode: "observe", pages: [{ file: `${cwd}/d/p` }] },
  });
  expect(manifest.canaries).toEqual([
    { name: "K", env: "K" },
    { name: "L", env: "L" },
  ]);
});

test("every problem is listed where it was made", async () => {
  const message = await failure(
    load("comand: x\nlimits:\n  disk: lots\nmounts:\n  - a:b\n", { limits: { time: "soon" } }),
  );
  expect(message.split("\n")).toEqual([
    "d/m.yaml:1:1: version: is missing; expected 1",
    'd/m.yaml:1:1: comand: unknown key; did you mean "command"?',
    'd/m.yaml:3:9: limits.disk: expected a size, but found "lots"',
    "d/m.yaml:5:5: mounts[0].target: must be an absolute path",
    'command line: limits.time: expected a duration, but found "soon"',
  ]);
});

test("a clash that a flag brings in does not blame the file", async () => {
  expect(await failure(load("version: 1\ncanaries: [A]", { env: { A: "x" } }))).toMatch(
    /^command line: env\.A: /,
  );
  expect(await failure(load("version: 1\nenv: {A: x}", { canaries: ["A"] }))).toMatch(
    /^command line: canaries\[0\]: /,
  );
});

const bomb = Array.from({ length: 10 }, (_, i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(9)}]`);

test.each([
  ["nothing", "# comment\n", "d/m.yaml: is empty"],
  [
    "a repeated key",
    "version: 1\ntty: true\ntty: false",
    'd/m.yaml:3:1: the key "tty" is given twice',
  ],
  ["tabs", "version: 1\nenv:\n\tA: b", "d/m.yaml:3:1: Tabs"],
  ["two documents", "version: 1\n---\ntty: true", "d/m.yaml:2:1: a second document"],
  ["a tag", "version: 1\ncommand: !x y", "d/m.yaml:2:10: "],
  ["__proto__", "version: 1\n__proto__: {tty: true}", "d/m.yaml:2:1: __proto__: unknown key"],
  ["Latin-1", Buffer.from(TEXT, "latin1"), "d/m.yaml:3:8: this is not UTF-8"],
  ["a large file", "#".repeat(3 << 20), "limit of 2 MiB"],
  ["deep brackets", "[".repeat(1 << 20), "limit of 32 levels"],
  ["deep lists", "- ".repeat(1 << 19), "limit of 32 levels"],
  ["a loop", "a: &a [*a]", "limit of 32 levels"],
  ["an alias bomb", ["a0: &a0 x", ...bomb].join("\n"), "aliases expand beyond the limit"],
  ["a flood of values", `[${"1,".repeat(500_000)}]`, "limit of 200000 YAML tokens"],
])("refuses %s", async (_, content, message) => {
  expect(await failure(load(content))).toContain(message);
});

test.each([
  ["```yaml\nversion: 1\n```", "Markdown fence at 1:1"],
  ['// why\n{\n"version": 1\n}', 'must start with "#": change the one at 1:1'],
  ['// why\n{"version":1}', 'must start with "#": change the one at 1:1'],
  ['{\n// why\n"version": 1\n}', 'must start with "#"'],
  ["version:\u00a01\ntty: true", "special one at 1:9"],
])("the hint for %j names what was pasted in", async (content, hint) => {
  await expect(load(content)).rejects.toMatchObject({ hint: expect.stringContaining(hint) });
});

describe("what is not a regular file", () => {
  execFileSync("mkfifo", [`${cwd}/fifo`]);

  test.each([
    ["missing", "no such file"],
    ["d", "is a folder, not a file"],
    ["/dev/zero", "is a device, not a file"],
    ["fifo", "is a pipe that nothing writes to"],
  ])("%s is refused", async (file, message) => {
    expect(await failure(loadManifest(file, {}, cwd))).toBe(`${file}: ${message}`);
  });

  test("a pipe that never ends is given up on", async () => {
    const writer = openSync(`${cwd}/fifo`, "r+");
    await expect(readBytes(`${cwd}/fifo`, 20)).rejects.toThrow("within the limit of 20ms");
    closeSync(writer);
  });

  test("a pipe is read, and its paths start from the working folder", async () => {
    const writer = openSync(`${cwd}/fifo`, "r+");
    const reader = openSync(`${cwd}/fifo`, "r");
    writeSync(writer, "version: 1\nworkspace: w");
    closeSync(writer);
    expect((await loadManifest(`/dev/fd/${reader}`, {}, cwd)).workspace).toBe(`${cwd}/w`);
    closeSync(reader);
  });
});

test("the reader serves other formats, with their own code", async () => {
  writeFileSync(`${cwd}/p.yaml`, "rules:\n  - hots: a");
  const schema = z.strictObject({
    rules: z.array(z.strictObject({ host: z.string().optional() })),
  });
  await expect(
    readDocument("p.yaml", { schema, code: "bad-policy", hint: "" }, cwd),
  ).rejects.toMatchObject({
    code: "bad-policy",
    message: 'p.yaml:2:5: rules[0].hots: unknown key; did you mean "host"?',
  });
});

test("the example in the reference loads", async () => {
  const reference = readFileSync(new URL("../../docs/manifest.md", import.meta.url), "utf8");
  expect((await load(/```yaml\n(.*?)```/s.exec(reference)![1]!)).network.pages).toHaveLength(1);
});

test("a file can switch a built-in pattern and the model's key off", async () => {
  const { patterns, modelAccess } = await load(`version: 1
patterns: [{name: aws-account, enabled: false}, {name: pin, text: 0071}]
network: {mode: allow}
modelAccess: {preset: anthropic, keyFromEnv: false}`);
  expect(patterns).toEqual([
    { name: "aws-account", enabled: false },
    { name: "pin", regex: "0071" },
  ]);
  expect(modelAccess!.keyFromEnv).toBeNull();
});
