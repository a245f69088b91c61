// What a run costs each role of a site, and a plan for 10,000 at once. docs/capacity.md has the method.
import { mkdtempSync, readdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { median } from "./rig.js";
import { lossRows } from "./site/losses.js";
import { each, LOOP, Meter, read, sum } from "./site/meter.js";
import { plan } from "./site/plan.js";

const ROOT = resolve(import.meta.dirname, "..");
const RUNNERS = ["r1", "r2", "r3"];
const OBSERVED = { network: { mode: "observe" } };
const [KIB, MIB] = [2 ** 10, 2 ** 20];
/** As many subnets as a range for documentation has (RFC 5737). */
const MORE_LINKS = 64;

const SIZES = {
  full: { runs: 30, seconds: 9, requests: 2000, looks: 100, losses: 5 },
  quick: { runs: 6, seconds: 3, requests: 200, looks: 10, losses: 1 },
};

/** The lab is no part of the SDK, so it is built from its source. */
async function loadLab(folder) {
  const outfile = join(folder, "lab.cjs");
  const contents = `export { LabSite } from "./src/selftest/lab/site.ts";
    export { installationAt } from "./src/deployment/installation.ts";
    export { Reach } from "./src/deployment/site/reach.ts";
    export { surveyHosts } from "./src/deployment/site/status.ts";
    export { LEASE_MS } from "./src/contracts/party.ts";
    export { Home } from "./src/store/home.ts";`;
  await build({ stdin: { contents, resolveDir: ROOT }, bundle: true, platform: "node", outfile });
  return (await import(pathToFileURL(outfile))).default;
}

function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((it) => statSync(join(folder, it)));
  return sum(files.filter((it) => it.isFile()).map((it) => it.size));
}

async function repeat(count, work) {
  const results = [];
  while (results.length < count) results.push(await work());
  return results;
}

/** A run that was cut short would seem cheap. */
async function complete(box) {
  const report = await box.close();
  if (report.outcome !== "completed") throw new Error(`a run ended early: ${report.reason}`);
  return report;
}

async function runCosts(meter, Sandbox, { runs, seconds, requests }) {
  const wait = () => sleep(seconds * 1000);
  const wholeRun = async () => {
    const box = await Sandbox.create(OBSERVED);
    await box.commands.run(["true"]);
    return bytesIn((await complete(box)).bundle);
  };
  const bare = median(await repeat(RUNNERS.length, wholeRun));
  const background = await meter.cpuOf(wait, seconds);
  const [resident, before] = [meter.memory("Rss"), meter.memory("Pss")];

  const boxes = await repeat(runs, () => Sandbox.create(OBSERVED));
  const memory = each(meter.memory("Pss"), (it, role) => (it - before[role]) / runs);
  const idle = await meter.cpuOf(wait, seconds * runs, background);
  for (const box of boxes) await complete(box);
  const whole = await meter.cpuOf(() => repeat(runs / 3, wholeRun), runs / 3, background);

  const box = await Sandbox.create(OBSERVED);
  const curl = ["curl", "-sf", "-o", "/dev/null", `https://api.invalid/[1-${requests}]`];
  const request = await meter.cpuOf(() => box.commands.run(curl), requests, background);
  const { network, omitted, bundle } = await complete(box);
  const recorded = network.filter((it) => it.protocol === "https").length + omitted.network;
  if (recorded < requests) throw new Error(`${recorded} of ${requests} requests are on record`);
  const evidence = { bare, request: (bytesIn(bundle) - bare) / requests };
  return { background, resident, memory, idle, whole, request, evidence };
}

/** What control's patrol costs each time that it asks one runner how it is. */
async function lookCost(meter, lab, site, version, { looks }, background) {
  const reach = new lab.Reach({ home: new lab.Home(site.home), version });
  const names = Array.from({ length: 10 }, (_, at) => RUNNERS[at % RUNNERS.length]);
  const survey = async () => {
    const sightings = [...(await lab.surveyHosts(reach, names)).values()];
    if (!sightings.every(({ status }) => status)) throw new Error("a runner did not answer");
  };
  await survey();
  return meter.cpuOf(() => repeat(looks / names.length, survey), looks, background);
}

/** What the router's watch costs for each further runner. The links lead nowhere. */
async function linkCost(meter, site, { seconds }, background) {
  const file = join(site.homeOf("router"), "site/role.json");
  const role = JSON.parse(read(file));
  const more = Array.from({ length: MORE_LINKS }, (_, at) => ({
    ...role.runners[0],
    ...{ name: `more${at}`, link: `more${at}`, subnet: `203.0.113.${4 * at}/30` },
  }));
  await site.ip(
    "router",
    more.map(({ link }) => `link add ${link} type bridge`),
  );
  writeFileSync(file, JSON.stringify({ ...role, runners: [...role.runners, ...more] }));
  await site.restart("router");
  return meter.cpuOf(() => sleep(seconds * 1000), seconds * MORE_LINKS, background);
}

async function figures(lab, site, { version }, sizes) {
  const { Sandbox } = await import("../dist/index.js");
  const meter = new Meter(site);
  const { background, resident, ...run } = await runCosts(meter, Sandbox, sizes);
  const look = await lookCost(meter, lab, site, version, sizes, background);
  const link = await linkCost(meter, site, sizes, background);
  const runner = (all) => all.runner / RUNNERS.length;
  const standing = {
    cpu: { control: 0, router: link.router, runner: runner(background), [LOOP]: link[LOOP] },
    memory: { ...resident, runner: runner(resident) },
  };
  const rows = (what, values, unit, scale = 1) =>
    Object.entries(values).map(([key, it]) => ({
      name: `${what}: ${key}`,
      value: it / scale,
      unit,
    }));
  return [
    ...rows("memory with no run", standing.memory, "MiB", MIB),
    ...rows("memory of a run", run.memory, "MiB", MIB),
    ...rows("CPU of a free runner", standing.cpu, "ms/s"),
    ...rows("CPU of the patrol's look", look, "ms"),
    ...rows("CPU of an idle run", run.idle, "ms/s"),
    ...rows("CPU of a whole run", run.whole, "ms"),
    ...rows("CPU of a request", run.request, "ms"),
    ...rows(
      "evidence",
      { "a bare run": run.evidence.bare, "a request": run.evidence.request },
      "KiB",
      KIB,
    ),
    ...plan({ ...run, standing, look }),
  ];
}

export async function measure({ quick }) {
  const sizes = quick ? SIZES.quick : SIZES.full;
  const scratch = mkdtempSync(join(tmpdir(), "fumehood-bench-"));
  const { FUMEHOOD_HOME } = process.env;
  try {
    const lab = await loadLab(scratch);
    const installation = lab.installationAt(pathToFileURL(`${ROOT}/dist/`));
    const withSite = async (options, work) => {
      const folder = mkdtempSync(join(scratch, "site-"));
      const site = await lab.LabSite.start({ installation, folder, ...options });
      return work(site).finally(() => site.close());
    };
    const costs = await withSite({ runners: RUNNERS, capacity: 16 }, (site) => {
      process.env.FUMEHOOD_HOME = site.home;
      return figures(lab, site, installation, sizes);
    });
    return [...costs, ...(await lossRows(withSite, lab.LEASE_MS, sizes.losses))];
  } finally {
    if (FUMEHOOD_HOME === undefined) delete process.env.FUMEHOOD_HOME;
    else process.env.FUMEHOOD_HOME = FUMEHOOD_HOME;
    rmSync(scratch, { recursive: true, force: true });
  }
}
