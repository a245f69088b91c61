import { appendFileSync, existsSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import pg from "pg";
import { expect, test } from "vitest";
import { crashtestWithLosses } from "../../bench/fleet/losses.js";
import { withSite } from "../../bench/fleet/site.js";
import { miscounts } from "../../bench/fleet/verdict.js";
import { resultsIn } from "../episodes/support.ts";
import { Fumehood, scratch } from "../support/fumehood.ts";
import { minioForFile } from "../support/minio.ts";
import { postgresProgram } from "../support/servers.ts";

/** So few that it is quick, and enough that some are still to start when Temporal is lost. */
const TRIALS = 16;
const { bucket, client, accessKeyId, secretAccessKey } = await minioForFile();

async function indexed(folder: string) {
  const host = join(folder, "servers/postgres");
  const db = new pg.Client({ host, port: 5432, user: "fumehood", database: "postgres" });
  await db.connect();
  const { rows } = await db.query("select run_id from fumehood.runs").finally(() => db.end());
  return rows.map((it) => it.run_id);
}

/** What is left of a run whose worker died before its request was on record. */
function blankRun(n: number) {
  return { runId: `blank-${n}`, outcome: "contained", startedAt: null, labels: {} };
}

/** The same verdict judges 500 trials in the benchmark, so it must notice each of these. */
function expectForgeriesCaught(real: Awaited<ReturnType<typeof crashtestWithLosses>>) {
  const forgeries: Record<string, (copy: typeof real) => unknown> = {
    "entries in the journal": ({ journalled }) => journalled.push(journalled[0]),
    "different entries": ({ journalled }) => (journalled[1] = journalled[0]),
    "trials in the report": ({ report }) => report.trials.pop(),
    "different trials": ({ report }) => (report.trials[1] = report.trials[0]),
    "a sound run": ({ report }) => (report.trials[1].runId = report.trials[0].runId),
    "in the totals": ({ report }) => (report.totals.landed += 1),
    "neither counted": (copy) => (copy.output = ""),
    "run blank-3 is neither": ({ runs }) => runs.push(...[0, 1, 2, 3].map(blankRun)),
    "held nothing up": (copy) => (copy.output = copy.output.replaceAll("Temporal", "")),
    "no spoiled run": ({ losses, report }) => (losses[0]!.runId = report.trials[0].runId),
  };
  for (const [finding, forge] of Object.entries(forgeries)) {
    const copy = structuredClone(real);
    forge(copy);
    expect(miscounts(TRIALS, copy).join("\n")).toContain(finding);
  }
}

test("a site's campaigns survive the loss of a worker, a runner and Temporal", async () => {
  const folder = scratch();
  const pids = await withSite(
    folder,
    async (site) => {
      const archive = { url: bucket, accessKeyId, secretKeyFile: "secret" };
      writeFileSync(join(site.home, "secret"), secretAccessKey);
      appendFileSync(join(site.home, "backends.yaml"), `archive: ${JSON.stringify(archive)}\n`);

      const campaign = await crashtestWithLosses(site, TRIALS);
      expect([campaign.exitCode, miscounts(TRIALS, campaign)], campaign.output).toEqual([1, []]);
      expectForgeriesCaught(campaign);
      const lostEarly = {
        runs: [...campaign.runs, blankRun(0)],
        output: `${campaign.output}another was tried again after the loss of its worker`,
      };
      expect(miscounts(TRIALS, { ...campaign, ...lostEarly })).toEqual([]);
      expect(campaign.output).toContain("tried again after the loss of its worker");
      expect(campaign.output).not.toContain("Warning");
      const { runner, runId } = campaign.losses[1]!;
      expect(campaign.output).toMatch(new RegExp(`tried again after a harness fault: .*${runId}`));

      const files = scratch({
        "rows.jsonl": '{"line":"echo 1 >score"}',
        "m.yaml": "{version: 1, command: sh, check: {command: cat /submission/score}}",
        "c.yaml":
          "{version: 1, manifest: m.yaml, dataset: rows.jsonl, give: {workload: {stdin: line}}}",
      });
      const status = site.start("site", "status");
      const episodes = site.start("campaign", join(files, "c.yaml"));
      expect(await episodes.exitCode, episodes.output).toBe(0);
      const episode = resultsIn(files)[0]!;
      expect(episode.score).toBe(1);
      expect(site.json("show", episode.runId).deployment).toBe("site");

      // Nobody has listed or pushed anything since: this is the workers' upkeep.
      const seal = `${bucket}/bundles/${episode.runId}/seal.json`;
      await site.until(async () => (await client.fetch(seal)).ok);
      await site.until(async () => (await indexed(folder)).includes(episode.runId));

      await status.exitCode;
      expect(status.output).toMatch(new RegExp(`${runner} +quarantined`));
      expect(readdirSync(join(site.home, "live"))).toEqual([]);
      return Object.values(site.pids());
    },
    [dirname(await postgresProgram())],
  );
  expect(pids).toHaveLength(9);
  expect(pids.filter((pid) => existsSync(`/proc/${pid}`))).toEqual([]);
});

test("site up writes to no folder that is something else's", async () => {
  const folder = scratch({ "site.yaml": "mine" });
  expect(await new Fumehood().cli(["site", "up", folder])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("holds other things"),
  });
  expect(readdirSync(folder)).toEqual(["site.yaml"]);
});
