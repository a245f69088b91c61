import { rename } from "node:fs/promises";
import { withDeadline } from "../errors/deadline.ts";
import { messageOf } from "../errors/error.ts";
import { syncPath } from "../evidence/durable.ts";
import type { Check } from "../evidence/events.ts";
import { loadOrCreateSealKey, type SealKey } from "../evidence/keys.ts";
import { failedCheck } from "../host/host.ts";
import type { Custody } from "../store/custody.ts";
import type { Home } from "../store/home.ts";
import { logSeal } from "../store/seal-log.ts";
import { type ActionResult, pageAll } from "./containment.ts";
import type { Control } from "./control.ts";
import type { Journal } from "./journal.ts";
import { canAdvance } from "./lifecycle.ts";
import { isQuarantined, ledgersOf, quarantine, wasOnDaytona } from "./quarantine.ts";

// The last steps of a run, the same for its owner and for whoever finishes it after a crash. A
// crash may come between any two of them, so each can be done again.

type Releasing = Record<string, { release(): Promise<Check[]> } | null>;

/**
 * Has each party destroy what it made. One that fails or hangs has proven nothing. Each stage waits
 * for the one before it, but does not depend on its success.
 */
export async function tearDown(control: Control, ...stages: Releasing[]): Promise<Check[]> {
  const release = async ([name, party]: [string, Releasing[string]]): Promise<Check[]> => {
    try {
      return party ? await withDeadline(party.release(), control.deadlines.release, "it") : [];
    } catch (error) {
      return [failedCheck(`the ${name}'s teardown`, error)];
    }
  };
  const checks: Check[] = [];
  for (const stage of stages) {
    checks.push(...(await Promise.all(Object.entries(stage).map(release))).flat());
  }
  return checks;
}

export interface Findings {
  containment: readonly ActionResult[];
  teardown: Check[];
}

/** Partial success is failure. */
function doubtsAbout({ containment, teardown }: Findings): string[] {
  return [
    ...containment.flatMap(({ action, ok, detail }) => (ok ? [] : `${action}: ${detail}`)),
    ...teardown.flatMap(({ name, ok, detail }) => (ok ? [] : `${name}: ${detail}`)),
  ];
}

/** Records the teardown, quarantines the run if anything is in doubt, and seals. */
export async function conclude(
  control: Control,
  custody: Custody,
  journal: Journal,
  findings: Findings,
): Promise<void> {
  const { home } = control;
  const { teardown } = findings;
  const doubts = doubtsAbout(findings);
  if (doubts.length > 0) await quarantine(home, custody, doubts);
  journal.record("teardown.checked", { proven: teardown.every(({ ok }) => ok), checks: teardown });
  // Only an operator lifts a quarantine, also one that an owner imposed just before it died.
  const state = isQuarantined(home, custody.runId) ? "quarantined" : "torn-down";
  if (canAdvance(journal.state, state)) journal.enter(state);

  const [key] = await Promise.all([
    loadOrCreateSealKey(home.keys),
    journal.close(),
    announce(control, custody, findings),
  ]);
  const { digest } = await journal.collector.seal(key);
  await shelve(home, custody, key, digest);
}

/** Something of the run may live on, which is news even to somebody who was told of its stop. */
async function announce(control: Control, custody: Custody, findings: Findings): Promise<void> {
  const containment = findings.containment.filter(({ action }) => action !== "page");
  const doubts = doubtsAbout({ ...findings, containment });
  if (doubts.length === 0) return;
  const ledgers = ledgersOf(control.home, custody);
  const runner = wasOnDaytona(ledgers) ? "Daytona" : control.site?.runnerOf(ledgers);
  const reason = `new runs are blocked${runner ? ` on ${runner}` : ""}: ${doubts.join("; ")}`;
  try {
    const pagers = [...(await control.operator()).pagers, ...control.pagers];
    const alarm = { source: "fault", cause: "quarantined", reason } as const;
    await pageAll(pagers, custody.runId, alarm, control.deadlines.page);
  } catch (error) {
    await quarantine(control.home, custody, [`page: ${messageOf(error)}`]);
  }
}

/** Enters a sealed bundle in the log of seals, and ends the custody. */
export async function shelve(
  home: Home,
  custody: Custody,
  key: SealKey,
  sealDigest: string,
): Promise<void> {
  await logSeal(home, key, { runId: custody.runId, sealDigest });
  await rename(custody.bundle, home.bundle(custody.runId));
  await syncPath(home.bundles);
  await custody.end();
}
