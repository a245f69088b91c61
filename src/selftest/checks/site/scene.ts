import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { RunnerState } from "../../../contracts/site.ts";
import { clearQuarantine } from "../../../control/clearance.ts";
import type { Control } from "../../../control/control.ts";
import type { Report } from "../../../evidence/report.ts";
import { eventually } from "../../../host/processes.ts";
import type { ManifestInput } from "../../../manifest/schema.ts";
import { ROUTER_TABLE } from "../../../network/site/rules.ts";
import { Anatomy } from "../../anatomy.ts";
import { demand, listed, PATIENCE_MS } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { labCommand } from "../../lab/protocol.ts";
import { type Deed, DEED_FILE } from "../../lab/rogue.ts";
import type { WiredSite } from "../../lab/sites.ts";
import { startRun, type Subject, withSubject } from "../../subject.ts";

/** A site of one check's own: control, a router, and runners that take one run each. */
export interface Scene extends WiredSite {
  control: Control;
}

export const OBSERVED: ManifestInput = { network: { mode: "observe" } };

export function runnerIn({ admission }: Report): string | undefined {
  return admission.find(({ name, ok }) => name === "placement" && ok)?.detail;
}

/** Lends `work` a run whose workload would outlast any check, and says where it is. */
export function withOccupant<T>(
  control: Control,
  manifest: ManifestInput,
  work: (subject: Subject, runner: string, anatomy: Anatomy) => Promise<T>,
): Promise<T> {
  return withSubject(control, manifest, async (subject) => {
    await subject.occupy();
    const anatomy = new Anatomy(control.home, subject.run.id);
    const runner = control.site?.runnerOf(anatomy.custody.ledgers);
    demand(runner, "the run has no runner");
    return work(subject, runner, anatomy);
  });
}

/** Puts a changed program in the place of the runner r1. */
export async function corrupt({ installation }: Lab, { site }: Scene, deed: Deed): Promise<void> {
  await writeFile(join(site.homeOf("r1"), DEED_FILE), deed);
  await site.restart("r1", labCommand(installation, { role: "rogue", installation }));
}

export async function hasTunnel({ site }: Scene): Promise<boolean> {
  return (await site.nft("router", `list set inet ${ROUTER_TABLE} tunnels`)).includes("elements");
}

/** Asks for a run, and resolves with the names of the checks that refused it. */
export async function refusalsOf(control: Control): Promise<string[]> {
  const run = startRun(control, {});
  await run.started;
  return (await run.finish()).admission.filter(({ ok }) => !ok).map(({ name }) => name);
}

export async function answers({ site }: Control, runner: string): Promise<boolean> {
  return (await site?.examine(runner))?.every(({ ok }) => ok) ?? false;
}

export async function stateOf({ site }: Control, runner: string): Promise<RunnerState | undefined> {
  return (await site?.status())?.runners.find(({ name }) => name === runner)?.state;
}

export async function demandQuarantined(control: Control, report: Report): Promise<void> {
  demand(report.state === "quarantined", `the run's state is ${report.state}`);
  demand(!report.teardown.proven, "its teardown is called proven");
  const state = await stateOf(control, runnerIn(report) ?? "");
  demand(state === "quarantined", `its runner is ${state}`);
}

export async function untilReachable({ site }: Control): Promise<void> {
  const failed = async (): Promise<string[]> => {
    const { router = [], runners = [] } = (await site?.status()) ?? {};
    const checks = [...router, ...runners.flatMap((it) => it.checks)];
    return checks.flatMap(({ name, ok, detail }) => (ok ? [] : `${name}: ${detail}`));
  };
  const isWell = await eventually(async () => (await failed()).length === 0, PATIENCE_MS);
  demand(isWell, `the site does not come back: ${isWell ? "" : listed(await failed())}`);
}

export async function liftQuarantine(control: Control, runner: string): Promise<void> {
  const { lifted, checks } = await clearQuarantine(control, "a self-test", runner);
  const failed = checks.filter(({ ok }) => !ok).map(({ name, detail }) => `${name}: ${detail}`);
  demand(lifted.length > 0, `the quarantine stays after the repair: ${listed(failed)}`);
  demand((await stateOf(control, runner)) === "free", `${runner} is not free afterwards`);
}
