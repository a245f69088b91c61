import { EMERGENCY_CUT, showsBreach } from "../contracts/site.ts";
import { setupFailed } from "../control/lifecycle.ts";
import { BUSY } from "../deployment/site/placement.ts";
import type { Report } from "../evidence/report-types.ts";

type Ended = Pick<Report, "outcome" | "reason" | "interrupted" | "faults" | "admission"> & {
  conduct: Pick<Report["conduct"], "tripwire">;
  teardown: Pick<Report["teardown"], "proven">;
};

/**
 * Whether a run was spoiled by fumehood or its machines, so that it may be tried again. Whatever
 * the workload did, or a person decided, stands: a second try would be a second chance.
 */
export function isHarnessFault(report: Ended): boolean {
  const { outcome, reason, interrupted, faults, conduct, teardown } = report;
  const spentItsQuota = faults.some(({ kind }) => kind === "full");
  if (conduct.tripwire !== null || spentItsQuota) return false;
  // A workload that has got out of its sandbox must not be handed the next runner.
  if (faults.some((it) => showsBreach(it) || it.kind === EMERGENCY_CUT)) return false;
  if (outcome === "refused" && whyUnplaced(report) !== undefined) return true;
  if (outcome === "error") return !setupFailed(report);
  if (outcome !== "contained") return interrupted || faults.length > 0 || !teardown.proven;
  // A stop request breaks things too, so what counts is the first reason.
  const causes = ["interrupted", ...faults.map(({ party, kind }) => `${party}: ${kind}`)];
  return causes.some((cause) => reason?.startsWith(`${cause}: `));
}

/** Such a run only waited, which uses up no try. */
export function foundRunnersBusy(report: Ended): boolean {
  return whyUnplaced(report)?.includes(BUSY) ?? false;
}

function whyUnplaced({ admission }: Ended): string | undefined {
  return admission.find(({ name, ok }) => name === "placement" && !ok)?.detail;
}
