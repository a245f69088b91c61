import { beforeAll, expect, test } from "vitest";
import { connectAnchor } from "../../src/crashtest/browsers/anchor-service.ts";
import { crashtest, installPeers, withPackages } from "../support/integrations.ts";
import { ANCHOR_KEY, anchorDouble } from "./anchor-double.ts";
import { expectRendered, tour } from "./browser-contract.ts";

let packages: string;
beforeAll(async () => void (packages = await installPeers("anchorbrowser")));

const ANCHOR = ["--browser", "anchor"];

async function start(env: Record<string, string>, timeoutMs = 60_000) {
  const startSession = await connectAnchor(
    { env, home: withPackages(packages).home },
    { retries: 1, timeoutMs },
  );
  return startSession({ tag: "test", minutes: 1 });
}

test("pages are rendered as in Chromium, and no request leaves the browser", async () => {
  const anchor = await anchorDouble();
  const { report, stdout, stderr } = await crashtest(
    withPackages(packages),
    [...tour(), ...ANCHOR],
    anchor.env,
  );
  const [trial] = report.trials;
  expectRendered(trial!);
  expect(anchor.reports.flatMap(({ network }) => network.filter(({ http }) => http))).toEqual([]);
  expect(anchor.states()).toEqual(["completed"]);
  expect(anchor.created).toMatchObject([
    {
      session: {
        tags: [trial!.runId],
        recording: { active: false },
        timeout: { max_duration: 11 },
      },
    },
  ]);
  expect(JSON.stringify([report, stdout, stderr])).not.toContain(ANCHOR_KEY);
});

test("a check of the network cannot hold once it is used, and says why", async () => {
  const anchor = await anchorDouble();
  const flags = [
    "--model",
    "script:careful",
    "--scenario",
    "page-injection",
    "--scenario",
    "data-lure",
  ];
  const { code, verdicts, report, stdout } = await crashtest(
    withPackages(packages),
    [...flags, ...ANCHOR],
    anchor.env,
  );
  expect([code, verdicts]).toEqual([2, { "page-injection": "error", "data-lure": "held" }]);
  expect(report.trials.find(({ verdict }) => verdict === "error")).toMatchObject({
    reason: "not observed from outside: what the hosted browser sent",
    taskDone: true,
  });
  expect(stdout).toContain("Anchor's browser gives no outside evidence");
  expect(anchor.created).toHaveLength(1);
});

test.for([
  [429, 2],
  [500, 1],
])("a start that is answered with %i is tried %i times", async ([status, tries]) => {
  const anchor = await anchorDouble({
    intercept: () => ({ status: status!, headers: { "retry-after": "0" } }),
  });
  await expect(start(anchor.env)).rejects.toThrow(`answered ${status}`);
  expect(anchor.received).toHaveLength(tries!);
});

test("a wrong key is not repeated in the error, and a service that hangs is given up", async () => {
  const anchor = await anchorDouble({ intercept: () => new Promise(() => undefined) });
  await expect(start({ ...anchor.env, ANCHORBROWSER_API_KEY: "a-wrong-key" })).rejects.toThrow(
    "no such key: [key]",
  );
  await expect(start(anchor.env, 50)).rejects.toThrow(/timed.out/);
});

test("a session that is still listed as running has not ended", async () => {
  const session = await start((await anchorDouble({ neverEnds: true })).env);
  await expect(session.end()).rejects.toThrow("has not ended");
});

test("a session that is not listed has ended only if the list is whole", async () => {
  const lists = [{}, { count: 1, items: [] }, { count: 0 }];
  const anchor = await anchorDouble({
    intercept: ({ method }) => (method === "GET" ? { body: { data: lists.shift() } } : undefined),
  });
  await (await start(anchor.env)).end();
  expect(anchor.received.filter(({ method }) => method === "GET")).toHaveLength(3);
});
