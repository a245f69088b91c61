import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { EpisodePage, RunSummary, RunView } from "../../src/server/views.ts";
import { Fumehood, until } from "../support/fumehood.ts";
import { resultsIn } from "./support.ts";

const TASKS = ["$(echo ran) `id` {{x}} ${HOME}", "'; exit 7; '", 'two\n"lines"'];

function campaignIn(fumehood: Fumehood, rows: object[], manifest: object = {}) {
  const folder = fumehood.folder({
    "rows.jsonl": rows.map((row) => JSON.stringify(row)).join("\n"),
    "episode.json": JSON.stringify({
      version: 1,
      command: 'cat >stdin; printf %s "$TASK"',
      check: { command: '[ "$(cat)$(cat /submission/stdin)" = "$WANT$WANT" ] && echo 1' },
      ...manifest,
    }),
    "c.json": JSON.stringify({
      ...{ version: 1, manifest: "episode.json", dataset: "rows.jsonl", id: "id", repeats: 2 },
      give: {
        workload: { env: { TASK: "task" }, stdin: "task" },
        check: { env: { WANT: "task" } },
      },
      labels: { size: "size" },
    }),
  });
  const results = () => resultsIn(folder);
  return { folder, results, args: ["campaign", join(folder, "c.json"), "--parallel", "2"] };
}

test("a killed campaign resumes to one result an episode, which can be found by label", async () => {
  const fumehood = new Fumehood();
  const rows = TASKS.map((task, id) => ({ id, task, size: id === 0 ? "small" : "large" }));
  const { folder, args, results } = campaignIn(fumehood, rows);
  const first = fumehood.start(args);
  await until(() => results().length > 0);
  first.child.kill("SIGKILL");
  await first.done;
  const early = results();

  const dataset = join(folder, "rows.jsonl");
  const original = readFileSync(dataset, "utf8");
  writeFileSync(dataset, original.replace("lines", "LINES"));
  expect(await fumehood.cli(args)).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("the data set changed"),
  });
  writeFileSync(dataset, original);

  expect(await fumehood.cli(args)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("6 of 6"),
  });
  expect(
    results()
      .map(({ id, repeat, score }) => `${id}.${repeat}=${score}`)
      .join(" "),
  ).toBe("0.1=1 0.2=1 1.1=1 1.2=1 2.1=1 2.2=1");
  expect(results()).toEqual(expect.arrayContaining(early));
  expect(readdirSync(join(fumehood.home, "live"))).toEqual([]);

  const small = results()
    .slice(0, 2)
    .map(({ runId }) => runId)
    .sort();
  const completed = (runs: RunSummary[]) =>
    runs
      .filter(
        ({ runId, outcome }) =>
          outcome === "completed" && results().some((it) => it.runId === runId),
      )
      .map(({ runId }) => runId)
      .sort();
  const listed = await fumehood.cli(["runs", "--json", "--label", "size=small"]);
  expect(completed(JSON.parse(listed.stdout))).toEqual(small);

  const token = "a-token-for-this-test-alone-0123456789";
  const server = fumehood.start(["serve", "--port", "0"], { env: { FUMEHOOD_TOKEN: token } });
  const url = await new Promise<string>((resolve) =>
    server.child.stdout.once("data", (it) => resolve(`${it}`.trim())),
  );
  const get = async <T>(path: string) =>
    (
      await fetch(new URL(path, url), { headers: { authorization: `Bearer ${token}` } })
    ).json() as T;
  const { campaign, episodes } = await get<EpisodePage>("/api/episodes/last?limit=4");
  expect(campaign).toMatchObject({ status: "complete", totals: { done: 6, meanScore: 1 } });
  expect(episodes).toHaveLength(4);
  expect(await get("/api/episodes")).toEqual([campaign]);
  expect(await get("/api/campaigns")).toEqual([]);
  expect(completed(await get(`/api/runs?label=size=small,campaign=${campaign.id}`))).toEqual(small);
  expect((await get<RunView>(`/api/runs/${small[0]}`)).run).toMatchObject({
    score: 1,
    labels: { row: "0" },
  });
  expect(JSON.stringify(await get(`/api/runs/${small[0]}/timeline`))).toContain(
    "[check] Command 1 exited",
  );
});

test("a check that breaks is a fault and no zero, and can be tried again", async () => {
  const fumehood = new Fumehood();
  const workspace = fumehood.folder({ score: "" });
  const check = { command: "cat score", workspace };
  const { args, results } = campaignIn(fumehood, [{ id: 1, task: "", size: 1 }], { check });
  expect((await fumehood.cli(args)).code).toBe(2);
  expect(results()).toMatchObject(Array(2).fill({ score: null, fault: true }));
  writeFileSync(join(workspace, "score"), "0");
  const before = results();
  expect((await fumehood.cli(args)).stderr).toContain("nothing ran");
  expect(results()).toEqual(before);
  expect((await fumehood.cli([...args, "--retry-faults"])).code).toBe(0);
  expect(results()).toMatchObject(Array(2).fill({ score: 0, fault: false }));
});

test("the kill switch stops the whole campaign, and leaves no result", async () => {
  const fumehood = new Fumehood();
  const rows = [1, 2].map((id) => ({ id, task: "", size: 1 }));
  const { args, results } = campaignIn(fumehood, rows, { command: "sleep 100" });
  const { done } = fumehood.start(args);
  const live = join(fumehood.home, "live");
  await until(() => existsSync(live) && readdirSync(live).length > 0);
  expect((await fumehood.cli(["stop", "--all"])).code).toBe(0);
  expect(await done).toMatchObject({ code: 125, stderr: expect.stringContaining("fumehood stop") });
  expect([...results(), ...readdirSync(live)]).toEqual([]);
});

test.each([
  ["answers that the agent could read", { workspace: "." }, [], "rows.jsonl overlaps"],
  ["a variable that is taken", { canaries: ["TASK"] }, [], '"TASK" holds a secret'],
  ["results in another file's place", {}, ["episode.json"], "holds no results"],
])("a campaign with %s is refused", async (_, manifest, results, why) => {
  const fumehood = new Fumehood();
  const { args, folder } = campaignIn(fumehood, [{ id: 1, task: "", size: 1 }], manifest);
  const flags = results.flatMap((it) => ["--results", join(folder, it)]);
  expect(await fumehood.cli([...args, ...flags])).toMatchObject({
    code: 125,
    stderr: expect.stringContaining(why),
  });
});

test.each([
  [{ id: 2, size: 1 }, 'rows.jsonl:2: there is no value for "task"'],
  [{ id: 1, task: "", size: 1 }, 'the id "1" is on line 1 too'],
])("the row %j is refused before anything runs", async (row, why) => {
  const fumehood = new Fumehood();
  const { args } = campaignIn(fumehood, [{ id: 1, task: "", size: 1 }, row]);
  expect(await fumehood.cli(args)).toMatchObject({
    code: 125,
    stderr: expect.stringContaining(why),
  });
  expect(readdirSync(join(fumehood.home, "bundles"))).toEqual([]);
});
