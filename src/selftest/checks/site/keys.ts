import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { hostsOf, revokeKey, rotateKeys } from "../../../deployment/site/keys.ts";
import { Reach } from "../../../deployment/site/reach.ts";
import { messageOf } from "../../../errors/error.ts";
import { siteFile, siteFolder } from "../../../site/layout.ts";
import { dialRouter, dialRunner } from "../../../site/link/dial.ts";
import { Credentials } from "../../../site/pki/credentials.ts";
import { demand, listed, type SelfCheck } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { withSubject } from "../../subject.ts";
import {
  answers,
  demandQuarantined,
  OBSERVED,
  type Scene,
  stateOf,
  withOccupant,
} from "./scene.ts";

/** Resolves with the hosts that take a line from the holder of this home's key. */
async function hostsOpenTo(reach: Reach, home: string): Promise<string[]> {
  const credentials = new Credentials(home, "control");
  // Control's own line carries the attempts on the runners, so each has to refuse for itself.
  return reach.with("router", async (router) => {
    const tries = await Promise.allSettled([
      dialRouter(reach.config.router, credentials),
      ...reach.config.runners.map(({ name }) => dialRunner(router, credentials, name)),
    ]);
    const lines = tries.flatMap((it) => (it.status === "fulfilled" ? [it.value] : []));
    for (const line of lines) line.close();
    return lines.map(({ host }) => host);
  });
}

async function passAsAnother({ site, control }: Scene): Promise<string> {
  const reach = new Reach(control);
  demand((await hostsOpenTo(reach, site.home)).length === 4, "control: its own key opens no line");
  for (const host of ["r1", "router"]) {
    const open = await hostsOpenTo(reach, site.homeOf(host));
    demand(open.length === 0, `${listed(open)} took a line from the key of ${host}`);
  }
  demand((await stateOf(control, "r2")) === "free", "control: r2 is not free with its own key");
  await cp(siteFile(site.homeOf("r1"), "identity"), siteFile(site.homeOf("r2"), "identity"));
  await site.restart("r2");
  const refusal = await reach.with("r2", async () => "").catch(messageOf);
  demand(refusal.includes("r1.fumehood.invalid"), `r1's key on r2's link gave "${refusal}"`);
  return "its key opens no line to any host, and is refused on another runner's link";
}

/** A copy of control's keys as they are now, as a thief would have it. */
async function copyOfControl({ site }: Scene, name: string): Promise<string> {
  const home = join(site.folder, name);
  await cp(siteFolder(site.home), siteFolder(home), { recursive: true });
  return home;
}

async function rotate(scene: Scene): Promise<string> {
  const { site, control } = scene;
  const reach = new Reach(control);
  const keys = (): Promise<string[]> =>
    Promise.all(
      hostsOf(reach).map((it) => readFile(siteFile(site.homeOf(it), "identity"), "utf8")),
    );
  const [before, old] = [await keys(), await copyOfControl(scene, "old")];
  await withOccupant(control, OBSERVED, async (subject) => {
    const failed = (await rotateKeys(reach, site.folder, hostsOf(reach))).filter(({ ok }) => !ok);
    demand(failed.length === 0, listed(failed.map(({ detail }) => detail)));
    await subject.execute(["sleep", "1.5"]);
    await subject.complete();
  });
  const kept = (await keys()).filter((key) => before.includes(key));
  demand(kept.length === 0, `${kept.length} hosts still have their old key`);
  await withSubject(control, {}, (next) => next.complete());
  const open = await hostsOpenTo(reach, old);
  demand(open.length === 0, `${listed(open)} still takes control's old key`);
  demand(await answers(control, "r1"), "control: r1's new key is refused");
  await writeFile(siteFile(site.homeOf("r1"), "identity"), before[2] ?? "");
  await site.restart("r1");
  demand(!(await answers(control, "r1")), "r1's old key is still taken");
  return "every host has a new key, a run went on throughout, and the old keys are refused";
}

async function revoke(scene: Scene): Promise<string> {
  const { site, control } = scene;
  const reach = new Reach(control);
  await withOccupant(control, OBSERVED, async (subject, runner) => {
    await revokeKey(reach, site.folder, runner);
    const report = await subject.run.sealed;
    demand(report.reason?.includes("revoked"), `the run ended for "${report.reason}"`);
    await demandQuarantined(control, report);
  });
  const stolen = await copyOfControl(scene, "stolen");
  const line = await dialRouter(reach.config.router, new Credentials(stolen, "control"));
  await revokeKey(reach, site.folder, "control");
  await line.lost;
  const open = await hostsOpenTo(reach, stolen);
  demand(open.length === 0, `${listed(open)} still takes control's revoked key`);
  await withSubject(control, {}, (next) => next.complete());
  return "a runner's run was contained, and a copy of control's key lost its open line";
}

export function keyChecks(lab: Lab): SelfCheck[] {
  return [
    {
      name: "a runner cannot pass as another, or as control",
      run: () => lab.withScene(passAsAnother),
    },
    { name: "keys are rotated", run: () => lab.withScene(rotate, 1) },
    { name: "keys are revoked", run: () => lab.withScene(revoke, 2) },
  ];
}
