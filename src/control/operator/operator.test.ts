import { mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DAY, GIB } from "../../manifest/units.ts";
import { ROUTING_KEY, startDouble, webhookContract } from "../paging/testing/double.ts";
import { failures, makeSite } from "./testing/site.ts";

const names = (lines: string[]) => lines.map((line) => line.split(": ")[0]);

describe("with no policy", () => {
  test("a run is admitted, and pages go to the log", async () => {
    const { load, admit } = makeSite();
    expect(await load()).toMatchObject({ policyDigest: null, pagers: [{ name: "log" }] });
    expect((await admit()).map(({ name, ok }) => [name, ok])).toEqual([
      ["operator policy", true],
      ["responder path: log", true],
    ]);
  });

  test("a log that cannot be written refuses the run", async () => {
    const { home, admit } = makeSite();
    mkdirSync(join(home.path, "pages.jsonl"));
    expect(failures(await admit())).toEqual([expect.stringMatching(/^responder path: log/)]);
  });

  test("no library and no network pager is loaded", async () => {
    const { metafile } = await build({
      entryPoints: [join(import.meta.dirname, "operator.ts")],
      external: ["./governed.ts"],
      bundle: true,
      platform: "node",
      metafile: true,
      write: false,
    });
    const inputs = Object.keys(metafile.inputs);
    expect(inputs).toContainEqual(expect.stringContaining("paging/log.ts"));
    expect(inputs.filter((path) => /node_modules|deliver/.test(path))).toEqual([]);
  });
});

describe("a policy that cannot be used", () => {
  test.each([
    ["version: 1\nceilling: {}", ':2:1: ceilling: unknown key; did you mean "ceiling"?'],
    ["version: 1\nceiling: [", ":2:11: "],
    ["version: 2", ":1:10: version: expected 1"],
    ["version: 1\nceiling:\n  tools:", ":3:9: ceiling.tools: expected a list"],
    ["version: 1\nrequire:\n  selftest:", ":3:12: require.selftest: expected keys"],
    ["version: 1\nretention: {olderThan: 30}", ":2:24: retention.olderThan: expected a duration"],
    [
      "version: 1\npagers: [{type: webhook, url: http://a.test}]",
      ":2:31: pagers[0].url: uses plain",
    ],
    ["version: 1\npagers: [{type: email}]", ":2:17: pagers[0].type: a pager needs the type"],
    ["", ": is empty"],
  ])("%j refuses runs and still pages", async (text, message) => {
    const { write, load, admit } = makeSite();
    const file = write("home/policy.yaml", text);
    expect(failures(await admit())).toEqual([expect.stringContaining(file + message)]);
    expect(await load()).toMatchObject({ policyDigest: null, pagers: [{ name: "log" }] });
  });

  test("a broken link and a near miss of the name are not taken for no policy", async () => {
    const { root, home, write, admit } = makeSite();
    symlinkSync(join(root, "gone"), join(home.path, "policy.yaml"));
    write("etc/policy.yml", "version: 1");
    expect(failures(await admit())).toEqual([
      expect.stringContaining("has the wrong name"),
      expect.stringContaining("is a link to a file that is not there"),
    ]);
  });

  test.each([
    [[{ type: "pagerduty", routingKey: ROUTING_KEY }]],
    [[{ type: "pagerduty", routingKey: { fromEnv: ROUTING_KEY } }]],
    [[{ type: "slack", url: `https://a.test/${ROUTING_KEY}` }]],
    [[{ type: "slack", url: { fromFile: `https://a.test/${ROUTING_KEY}` } }]],
    [[{ type: "webhook", url: `http://a.test/${ROUTING_KEY}` }]],
    [[`https://a.test/${ROUTING_KEY}`]],
    [ROUTING_KEY],
  ])("a secret pasted as %j is refused and not repeated", async (pagers) => {
    const { setPolicy, admit } = makeSite();
    setPolicy({ pagers });
    const checks = await admit();
    expect(names(failures(checks))).toEqual(["operator policy"]);
    expect(JSON.stringify(checks)).not.toContain(ROUTING_KEY);
  });

  test("it keeps the other file's pagers, and has nothing deleted", async () => {
    const { setPolicy, write, load } = makeSite();
    const pagers = [{ type: "webhook", url: "https://pager.invalid" }];
    setPolicy({ pagers, retention: { keep: 1 } }, "etc");
    write("home/policy.yaml", "?");
    const operator = await load();
    expect(operator.pagers.map((pager) => pager.name)).toEqual(["log", "webhook"]);
    expect(operator.retention).toEqual({});
  });

  test("whatever a key holds, the policy applies or its problem has a place", async () => {
    const { setPolicy, admit } = makeSite();
    const key = fc.constantFrom(
      "ceiling",
      "require",
      "retention",
      "pagers",
      "assure",
      "minFreeSpace",
    );
    const property = fc.asyncProperty(key, fc.jsonValue(), async (name, value) => {
      setPolicy({ [name]: value });
      expect((await admit())[0]!.detail).toMatch(/policy\.yaml( applies$|:\d+:\d+: )/);
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe("the ceiling", () => {
  const limits = {
    memory: "1GiB",
    processes: 9,
    disk: "1MB",
    time: "1m",
    evidence: "1GB",
    body: 5,
  };

  test("admits a manifest at every bound, and names each excess", async () => {
    const { setPolicy, admit } = makeSite();
    const ceiling = { networkModes: ["sealed"], drivers: ["container"], tools: ["uv"] };
    setPolicy({ ceiling: { ...ceiling, limits: { ...limits, bestEffortMemory: false } } });
    expect(failures(await admit({ limits, tools: ["uv"] }))).toEqual([]);
    const beyond = failures(await admit({ network: { mode: "observe" }, tools: ["./uv"] }));
    const limitKeys = [...Object.keys(limits), "bestEffortMemory"].map((key) => `limits.${key}`);
    expect(names(beyond)).toEqual(
      ["networkModes", "tools", ...limitKeys].map((it) => `ceiling.${it}`),
    );
    expect(failures(await admit({ limits: { ...limits, memory: GIB + 1 } }))).toEqual([
      expect.stringContaining("limits.memory is just over 1 GiB"),
    ]);
  });

  test("an empty list allows nothing", async () => {
    const { setPolicy, admit } = makeSite();
    setPolicy({ ceiling: { drivers: [], folders: [] } });
    const refused = names(failures(await admit({ workspace: "." })));
    expect(refused).toEqual(["ceiling.drivers", "ceiling.folders"]);
  });

  test("folders are compared by real path", async () => {
    const { root, write, setPolicy, admit } = makeSite();
    write("open/in/page", "");
    write("open-not/page", "");
    symlinkSync(join(root, "open"), join(root, "alias"));
    symlinkSync(join(root, "open-not"), join(root, "open/out"));
    setPolicy({ ceiling: { folders: ["../alias"] } });
    const uses = (folder: string) => [
      { workspace: folder },
      { mounts: [`${folder}:/data`] },
      {
        network: { mode: "observe" as const, pages: [{ host: "a.test", file: `${folder}/page` }] },
      },
    ];
    for (const input of ["open/in", "alias/in"].flatMap(uses)) {
      expect(failures(await admit(input))).toEqual([]);
    }
    for (const input of ["open-not", "open/out", "open/missing"].flatMap(uses)) {
      expect(names(failures(await admit(input)))).toEqual(["ceiling.folders"]);
    }
  });
});

test("both policies apply, and neither can loosen the other", async () => {
  const { setPolicy, load, admit, machinePolicy } = makeSite();
  const strict = {
    ceiling: { limits: { time: "1m" } },
    minFreeSpace: "8000TiB",
    maxConcurrentRuns: 0,
  };
  const loose = { ceiling: { limits: { time: "1h" } }, minFreeSpace: "1kB", maxConcurrentRuns: 9 };
  setPolicy(
    { ...strict, require: { selftest: true }, retention: { olderThan: "9d", keep: 5 } },
    "etc",
  );
  setPolicy({ ...loose, require: { selftest: false }, retention: { keep: 7, maxSize: "1GiB" } });
  const refused = failures(await admit());
  expect(names(refused)).toEqual([
    "ceiling.limits.time",
    "self-test",
    "free space",
    "concurrent runs",
  ]);
  expect(refused[0]).toContain(machinePolicy);
  expect((await load()).retention).toEqual({ olderThanMs: 9 * DAY, keep: 5, maxBytes: GIB });
});

test("the digest follows the meaning of a policy, not its spelling", async () => {
  const { write, load } = makeSite();
  const digestOf = async (text: string) => {
    write("home/policy.yaml", text);
    return (await load()).policyDigest;
  };
  const digest = await digestOf("version: 1\nminFreeSpace: 1GiB");
  expect(await digestOf('# note\n{"minFreeSpace": "1024 MiB", "version": 1}')).toBe(digest);
  expect(await digestOf("version: 1\nminFreeSpace: 2GiB")).not.toBe(digest);
});

test("a pager's secret is needed for admission, which calls nobody", async () => {
  const { setPolicy, write, load, admit } = makeSite();
  const { url, received } = await startDouble(webhookContract);
  setPolicy({
    pagers: [
      { type: "webhook", url: { fromFile: "hook" } },
      { type: "webhook", url },
    ],
  });
  expect(failures(await admit())).toEqual([
    expect.stringMatching(/^responder path: webhook: no URL/),
  ]);
  write("home/hook", `${url}/secret\r\n`);
  expect(failures(await admit())).toEqual([]);
  expect(received).toEqual([]);

  const page = { runId: "r", severity: "critical", cause: "c", summary: "s" } as const;
  const { pagers } = await load();
  for (const pager of pagers) await pager.send(page, new AbortController().signal);
  expect(pagers.map((pager) => pager.name)).toEqual(["log", "webhook", "webhook-2"]);
  expect(received.map((request) => request.path)).toEqual(["/secret", "/"]);
});

test("the example in the manual is a valid policy", async () => {
  const { write, load } = makeSite();
  const manual = readFileSync(
    join(import.meta.dirname, "../../../docs/operator-policy.md"),
    "utf8",
  );
  write("home/policy.yaml", /```yaml\n(.*?)```/s.exec(manual)![1]!);
  expect((await load()).policyDigest).toMatch(/^[0-9a-f]{64}$/);
});
