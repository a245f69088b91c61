import type { Check } from "../evidence/events.ts";

/** Only a runner that is `free` takes a run. Control decides which it is, never the runner. */
export type RunnerState = "free" | "busy" | "quarantined" | "cut" | "unfit" | "unreachable";

export interface RunnerStatus {
  name: string;
  capacity: number;
  state: RunnerState;
  /** The runs that are placed on it and not sealed, or quarantined. */
  runs: string[];
  checks: Check[];
}

/** A host in quarantine for itself, and not for a run: it was lost, or failed a check of its own. */
export interface Suspect {
  /** "router", or a runner's name. */
  host: string;
  since: string;
  reason: string;
  /** Whether it has to pass a drill to be cleared, besides its checks. */
  drills: boolean;
}

export interface SiteStatus {
  /** Control's certificate, and the router's own checks. If one fails, no runner takes a run. */
  router: Check[];
  runners: RunnerStatus[];
}

/** The fault of a runner whose own firewall or links were changed. */
export const HOST_DRIFT = "host-drift";
/** The fault of a runner that sent packets outside any tunnel. */
export const TRESPASS = "trespass";
export const EMERGENCY_CUT = "emergency-cut";

const BREACHES = [HOST_DRIFT, TRESPASS, "gap", "substitution", "wrong-producer", "malformed"];

/** Whether a fault is one that an escaped workload would cause, and a mere outage would not. */
export function showsBreach({ kind }: { kind: string }): boolean {
  return BREACHES.includes(kind);
}

const HINTS: Partial<Record<RunnerState, string>> = {
  quarantined: "See why with: fumehood quarantine status",
  cut: "End the cut with: fumehood site restore",
};

/** The router's checks, then each runner's state with whatever of its own needs attention. */
export function siteChecks({ router, runners }: SiteStatus): Check[] {
  const stateOf = ({ name, state, runs }: RunnerStatus): Check => ({
    name,
    ok: state === "free" || state === "busy",
    detail: runs.length > 0 ? `${state}, with ${runs.join(", ")}` : state,
    hint: HINTS[state],
  });
  return [
    ...router,
    ...runners.flatMap((it) => [stateOf(it), ...it.checks.filter((c) => !c.ok || c.warning)]),
  ];
}
