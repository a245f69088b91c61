import { withDeadline } from "../errors/deadline.ts";
import { FumehoodError } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { failedCheck } from "../host/host.ts";
import { tearDown } from "./conclusion.ts";
import type { Control } from "./control.ts";
import { type Drill, drillFor, plainDrill, runDrill } from "./drill.ts";
import { lift, type Quarantine, quarantinedRuns } from "./quarantine.ts";
import { untilSealed } from "./stop.ts";

export interface Clearance {
  /** The runs, and a site's hosts, whose quarantine was lifted: all of them, or none if a check failed. */
  lifted: string[];
  checks: Check[];
}

/** Lifts the quarantine, but only once the leftovers are gone and each run's drill has passed. */
export async function clearQuarantine(
  control: Control,
  note: string,
  onlyRunner?: string,
): Promise<Clearance> {
  if (note.trim() === "") {
    throw new FumehoodError("bad-usage", "the note is empty", {
      hint: "Say what the run could reach while it was unproven, and what you checked.",
    });
  }
  // A run is quarantined a moment before it is sealed.
  for (const { runId } of quarantinedRuns(control.home)) await untilSealed(control, runId);
  const runnerOf = ({ folder }: Quarantine): string | undefined => control.site?.runnerOf(folder);
  const held = quarantinedRuns(control.home).filter(
    (it) => onlyRunner === undefined || runnerOf(it) === onlyRunner,
  );
  const { site } = control;
  const suspects = (site?.suspects() ?? []).filter(({ host }) => host === (onlyRunner ?? host));
  if (held.length + suspects.length === 0) return { lifted: [], checks: [] };

  // A policy that cannot be read has no pagers, and a drill would pass without them.
  const checks = [...((await control.operator()).unreadable ?? [])];
  const passes = (): boolean => checks.every(({ ok }) => ok);
  const drills = new Map<string, { drill: Drill; standsFor: Quarantine[] }>();
  for (const quarantine of held) {
    const { runId, reasons } = quarantine;
    const found = await removeLeftovers(control, quarantine);
    try {
      const drill = await drillFor(control.home.bundle(runId), reasons, runnerOf(quarantine));
      const key = JSON.stringify(drill);
      drills.set(key, { drill, standsFor: [...(drills.get(key)?.standsFor ?? []), quarantine] });
    } catch (error) {
      const hint = `A drill repeats the run's own paths. Restore ${control.home.bundle(runId)}.`;
      found.push({ ...failedCheck("its bundle", error), hint });
    }
    checks.push(...found.map((check) => ({ ...check, name: `${runId}: ${check.name}` })));
  }

  for (const { host, drills: isDue } of suspects) {
    checks.push(...((await site?.examine(host)) ?? []));
    if (!isDue || held.some((it) => runnerOf(it) === host)) continue;
    drills.set(host, { drill: { ...plainDrill(), onRunner: host }, standsFor: [] });
  }

  const drilled = new Map<Quarantine, string>();
  const drilledOn = new Map<string | undefined, { drill: string }>();
  for (const { drill, standsFor } of drills.values()) {
    if (!passes()) break;
    const result = await runDrill(control, drill);
    checks.push(...result.checks);
    drilledOn.set(drill.onRunner, { drill: result.runId });
    for (const quarantine of standsFor) drilled.set(quarantine, result.runId);
  }
  if (!passes()) return { lifted: [], checks };

  const by = `uid ${process.getuid?.()}`;
  for (const [quarantine, drill] of drilled)
    await lift(control.home, quarantine, { note, by, drill });
  for (const { host } of suspects) await site?.lift(host, { note, by, ...drilledOn.get(host) });
  const lifted = [...held.map(({ runId }) => runId), ...suspects.map(({ host }) => host)];
  return { lifted, checks };
}

/** Emptying a store begins with storing an object there, so this is also the drill of that path. */
async function removeLeftovers(control: Control, { folder }: Quarantine): Promise<Check[]> {
  const leftovers = control.salvage(folder);
  const name = "credentials";
  const revoked = await withDeadline(leftovers.revoke(), control.deadlines.revoke, "revoking").then(
    (detail) => ({ name, ok: true, detail }),
    (error: unknown) => failedCheck(name, error),
  );
  return [revoked, ...(await tearDown(control, { leftovers }))];
}
