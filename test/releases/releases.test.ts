import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Fumehood, scratch } from "../support/fumehood.ts";

// Each archive here holds a home that a release made, and what it said of it: see record.sh.

const RECORDED_IN = "/tmp/fumehood-release";
const ARCHIVES = readdirSync(import.meta.dirname).filter((name) => name.endsWith(".tar.gz"));

function unpack(archive: string) {
  const folder = scratch();
  const file = join(import.meta.dirname, archive);
  execFileSync("tar", ["-xzf", file, "-C", folder, "--no-same-owner"]);
  const home = join(folder, "home");
  const read = (path: string) =>
    readFileSync(join(folder, path), "utf8").replaceAll(RECORDED_IN, folder);
  for (const id of readdirSync(join(home, "campaigns"))) {
    const header = `home/campaigns/${id}/campaign.json`;
    writeFileSync(join(folder, header), read(header));
  }
  const fumehood = new Fumehood();
  const cli = (...args: string[]) =>
    fumehood.cli(args, { cwd: folder, env: { FUMEHOOD_HOME: home } });
  const json = async (...args: string[]) => {
    const { code, stdout, stderr } = await cli(...args, "--json");
    expect([code, stderr], args.join(" ")).toEqual([0, ""]);
    return JSON.parse(stdout);
  };
  return { home, read, cli, json, said: (name: string) => JSON.parse(read(`said/${name}.json`)) };
}

describe.each(ARCHIVES)("the home in %s", (archive) => {
  test("is read as its release read it", async () => {
    const { home, read, cli, json, said } = unpack(archive);
    const runs: { runId: string; labels: { kept?: string } }[] = said("runs");
    expect(await json("runs")).toMatchObject(runs);
    expect(readdirSync(join(home, "index")), "it was not taken for damaged").toContain(
      "runs.1.sqlite",
    );
    rmSync(join(home, "index"), { recursive: true });
    expect(await json("runs")).toMatchObject(runs);

    for (const { runId } of runs) expect(await json("show", runId)).toMatchObject(said(runId));
    const { runId } = runs.find(({ labels }) => labels.kept)!;
    expect((await cli("diff", runId)).stdout).toBe(read("said/diff.patch"));
  });

  test("has campaigns that go on, and a log that stays whole", async () => {
    const { read, cli, json, said } = unpack(archive);
    const results = () => read("campaign.results.jsonl").trim().split("\n");
    const [first] = results();
    expect(await cli("campaign", "campaign.yaml", "--resume")).toMatchObject({ code: 0 });
    expect(results()).toEqual([first, expect.stringContaining('"exitCode":4')]);

    const resumed = await cli("crashtest", "--resume", "last", "--report", "report.json");
    expect(resumed).toMatchObject({ code: 1 });
    expect(JSON.parse(read("report.json"))).toMatchObject({
      status: "complete",
      totals: { landed: 2 },
    });

    expect(await json("runs")).toHaveLength(said("runs").length + 2);
    expect(await json("audit")).toMatchObject({ problems: [] });
  });
});
