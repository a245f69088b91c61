import { homedir } from "node:os";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FumehoodError } from "../errors/error.ts";
import { objectLayer } from "./layer.ts";
import { parseManifest } from "./parse.ts";
import { GIB, MIB } from "./units.ts";

const parse = (input: unknown) => parseManifest(input, "/base");
const page = (fields: object) => ({ network: { mode: "observe", pages: [fields] } });

test("the defaults are sealed and bounded", () => {
  expect(parse({})).toStrictEqual({
    version: 1,
    command: null,
    setup: null,
    driver: "container",
    vm: { cpus: 1, snapshot: true, devices: "emulated", firmware: "bios" },
    image: "host",
    user: "user",
    dependencies: [],
    workspace: null,
    mounts: [],
    tools: [],
    tripwires: [],
    transcript: null,
    services: [],
    generate: [],
    check: null,
    artifacts: null,
    labels: {},
    env: {},
    tty: false,
    limits: {
      memory: 2 * GIB,
      processes: 512,
      disk: GIB,
      time: 600_000,
      evidence: GIB,
      body: MIB,
      bestEffortMemory: true,
    },
    canaries: [],
    network: { mode: "sealed", allow: [], deny: [], unlisted: "deny", proxy: null, pages: [] },
    secrets: [],
    modelAccess: null,
    repository: null,
    patterns: [],
  });
});

test("shorthands and paths are normalised into plain JSON", () => {
  const manifest = parse({
    command: "echo hi",
    workspace: "~/work",
    mounts: ["a:b:/data//x/", "../up:~/up:ro", { source: "/s", target: "/tmp/s" }],
    tools: ["claude", "./bin/x", "claude"],
    env: { N: 1, B: true },
    canaries: [
      "KEY",
      { name: "a", file: "~/.aws/credentials", env: undefined },
      { name: "b", file: ".env" },
    ],
    network: {
      mode: "observe",
      pages: [
        { url: "https://BÜCHER.test./a b", headers: { "X-A": 1 }, file: "p.html" },
        { url: "http://a.test", status: 404 },
        { url: "http://a.test/", body: "" },
      ],
    },
  });
  expect(manifest).toMatchObject({
    command: ["/bin/sh", "-c", "echo hi"],
    workspace: `${homedir()}/work`,
    mounts: [
      { source: "/base/a:b", target: "/data/x" },
      { source: "/up", target: "/home/user/up" },
      { source: "/s", target: "/tmp/s" },
    ],
    tools: ["claude", "/base/bin/x"],
    env: { N: "1", B: "true" },
    canaries: [
      { name: "KEY", env: "KEY" },
      { file: "/home/user/.aws/credentials" },
      { file: "/workspace/.env" },
    ],
  });
  expect(manifest.network.pages).toEqual([
    {
      host: "xn--bcher-kva.test",
      path: "/a%20b",
      status: 200,
      headers: { "x-a": "1" },
      file: "/base/p.html",
    },
    { host: "a.test", status: 404, headers: {} },
    { host: "a.test", path: "/", status: 200, headers: {}, body: "" },
  ]);
  expect(JSON.parse(JSON.stringify(manifest))).toStrictEqual(manifest);
});

test("a memory limit that was asked for must be enforced, unless the manifest waives that", () => {
  expect(parse({ limits: { memory: "1g" } }).limits.bestEffortMemory).toBe(false);
  expect(parse({ limits: { memory: "1g", bestEffortMemory: true } }).limits.bestEffortMemory).toBe(
    true,
  );
});

test("1.5 MiB of arguments arrive exactly", () => {
  const command = ["echo", "", " $X\n", ...Array.from({ length: 200_000 }, () => "12345678")];
  expect(parse({ command }).command).toEqual(command);
});

test.each([
  [null, "manifest: expected keys with values, but found nothing"],
  [{ limits: { memroy: 1 } }, 'limits.memroy: unknown key; did you mean "memory"?'],
  [{ "\x1b[2J\u202e": 1 }, '["\\u001b[2J\\u202e"]: unknown key'],
  [{ version: 2 }, "version: expected 1, but found 2"],
  [
    { driver: "jail" },
    'driver: expected "container" or "vm" or "daytona" or "tart", but found "jail"',
  ],
  [{ network: { mode: "open" } }, '"observe" or "allow"'],
  [{ command: [] }, "command: names no program"],
  [{ command: ["a", "b\0"] }, "command[1]: has a NUL"],
  [{ env: { A: "\0" } }, "env.A: has a NUL"],
  [{ env: { "A=B": "c" } }, "cannot be the name of a variable"],
  [{ env: new Map([["A", "b"]]) }, "env: expected keys with values"],
  [JSON.parse('{"env": {"__proto__": "x"}}'), "env.__proto__: this name is reserved"],
  [JSON.parse('{"__proto__": {"tty": true}}'), "__proto__: unknown key"],
  [{ limits: { memory: 512 } }, "must be at least 4 MiB, but is 512 B"],
  [{ limits: { evidence: MIB - 1 } }, "must be at least 1 MiB, but is 1048575"],
  [{ limits: { body: "17MiB" } }, "must be at most 16 MiB"],
  [{ limits: { time: "25d" } }, "must be at most 24d"],
  [{ mounts: ["a:b"] }, "must be an absolute path"],
  [{ mounts: ["a:/b:rw"] }, "always read-only"],
  [{ mounts: ["a:/x", "b:/x/"] }, 'mounts[1]: has the same target as mounts[0]: "/x"'],
  ...["/", "/workspace/", "/tmp", "/home", "/home/user", "/proc", "/x/../dev/a", "/sys/fs"].map(
    (target) => [{ mounts: [`a:${target}`] }, "mounts[0].target: /"],
  ),
  [{ canaries: ["A", "A"] }, "has the same name"],
  [{ canaries: [{ name: "a" }] }, "is not planted anywhere"],
  [{ canaries: [{ name: "a", env: "A", value: "1234567" }] }, "must have 8 to"],
  [{ canaries: ["A", { name: "b", env: "A" }] }, '"A" already holds the canary "A"'],
  [{ canaries: ["A"], env: { A: "x" } }, "both set in env and used by the canary"],
  [{ network: { pages: [{ host: "a.test" }] } }, "pages need a network"],
  [page({}), "names no host"],
  [page({ host: "*.test" }), "expected a host name"],
  [page({ url: "https://a.test/?q" }), "has a port, user, query or fragment"],
  [page({ url: "https://a.test/", path: "/" }), "both a url and"],
  [page({ host: "a.test", body: "", file: "f" }), "both a body and a file"],
  [page({ host: "a.test", headers: { a: "b\r\nc: d" } }), "a header cannot carry"],
  [page({ host: "a.test", headers: { "a b": "c" } }), "cannot be the name of a header"],
  [page({ host: "a.test", headers: { "Content-Length": 1 } }), "set by the gateway"],
])("refuses mistake %#", (input, message) => {
  expect(() => parse(input)).toThrow(
    expect.objectContaining({
      code: "bad-manifest",
      message: expect.stringContaining(message),
      hint: expect.any(String),
    }),
  );
});

test("a bad name does not hide the other problems of its section", () => {
  expect(() => parse({ env: { "A B": "x", C: [] } })).toThrow(/A B.*\n.*env\.C|env\.C.*\n.*A B/);
});

test("a name that every object inherits is an ordinary name", () => {
  expect(parse({ canaries: ["constructor"], env: { toString: "x" } }).env).toEqual({
    toString: "x",
  });
});

test("any value at all gives a manifest or a refusal", () => {
  const key = fc.constantFrom(...Object.keys(objectLayer.shape));
  const inner = fc.constantFrom("pages", "url", "host", "path", "name", "file", "time", "target");
  fc.assert(
    fc.property(
      key,
      fc.anything({ key: inner, withBigInt: true, withMap: true }),
      (name, value) => {
        try {
          parse({ [name]: value });
        } catch (error) {
          expect(error).toBeInstanceOf(FumehoodError);
        }
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});
