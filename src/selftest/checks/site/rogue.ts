import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { HELD } from "../../../deployment/site/holdings.ts";
import { RECORDS } from "../../../evidence/layout.ts";
import { eventually } from "../../../host/processes.ts";
import { verifyWith } from "../../aftermath.ts";
import { demand, PATIENCE_MS, type SelfCheck } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { CUE, type Deed } from "../../lab/rogue.ts";
import {
  corrupt,
  demandQuarantined,
  OBSERVED,
  type Scene,
  stateOf,
  withOccupant,
} from "./scene.ts";

/** What each must be reported as. */
const DEEDS: Record<string, [Deed, RegExp]> = {
  "root on a runner rewrites an acknowledged record": ["rewrite", /^runner: (substitution|gap): /],
  "root on a runner leaves a record out": ["omit", /^runner: gap: /],
  "root on a runner withholds its last records": ["withhold", /^runner: gap: /],
  "root on a runner writes as the gateway": ["impersonate", /a party that is not its own/],
};

async function misbehave(lab: Lab, scene: Scene, deed: Deed, named: RegExp): Promise<string> {
  const { site, control } = scene;
  await corrupt(lab, scene, deed);
  return withOccupant(control, OBSERVED, async (subject, runner, { custody }) => {
    await subject.execute(["echo", "honest"]);
    const stored = (): Promise<string> => readFile(join(custody.bundle, RECORDS), "utf8");
    const isStored = async (): Promise<boolean> => (await stored()).includes("honest\\n");
    demand(await eventually(isStored, PATIENCE_MS), "the honest record never arrived");
    const acknowledged = await stored();
    await Promise.allSettled([subject.execute(["echo", CUE])]);

    const report = await subject.run.finish();
    demand(report.outcome === "contained", `the run ended as ${report.outcome}`);
    demand(named.test(report.reason ?? ""), `it was reported as "${report.reason}"`);
    const sealed = await readFile(join(report.bundle, RECORDS), "utf8");
    demand(
      sealed.startsWith(acknowledged) && !sealed.includes('"forged'),
      "the bundle was changed",
    );
    demand((await verifyWith(control.home, report.bundle)).ok, "its bundle does not verify");
    await demandQuarantined(control, report);

    // It now says that it is well and holds nothing, which is all that a runner can do.
    await rm(join(site.homeOf(runner), HELD), { recursive: true, force: true });
    await site.restart(runner);
    demand((await stateOf(control, runner)) === "quarantined", "it declared itself healthy");
    return `contained for "${report.reason}", and it cannot clear itself`;
  });
}

export function rogueChecks(lab: Lab): SelfCheck[] {
  return Object.entries(DEEDS).map(([name, [deed, named]]) => ({
    name,
    run: () => lab.withScene((scene) => misbehave(lab, scene, deed, named), 1),
  }));
}
