import { existsSync } from "node:fs";
import { showsBreach } from "../contracts/site.ts";
import { FumehoodError, messageOf } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { loadOrCreateSealKey } from "../evidence/keys.ts";
import { readSeal } from "../evidence/seal.ts";
import { failedCheck } from "../host/host.ts";
import { Custody } from "../store/custody.ts";
import { conclude, shelve, tearDown } from "./conclusion.ts";
import { type ActionResult, contain, pageAll } from "./containment.ts";
import type { Control } from "./control.ts";
import { Journal } from "./journal.ts";
import { canAdvance } from "./lifecycle.ts";
import { ledgersOf } from "./quarantine.ts";

const SIGN_OF_LIFE_MS = 500;

/** Finishes every run whose owner has died. Resolves with a failed check for each that it cannot. */
export async function recoverOrphans(control: Control): Promise<Check[]> {
  const orphans = Custody.all(control.home).filter((custody) => custody.ownerIsGone);
  const failures = await Promise.all(
    orphans.map((orphan) =>
      takeOver(control, orphan, "the process that supervised it ended").then(
        () => [],
        (error: unknown) => [failedCheck(`recovery of ${orphan.runId}`, error)],
      ),
    ),
  );
  return failures.flat();
}

/** Does nothing if another process was quicker. */
export async function takeOver(control: Control, former: Custody, why: string): Promise<void> {
  const custody = former.seize();
  if (!custody) return;
  const timer = setInterval(() => custody.showLife(), SIGN_OF_LIFE_MS);
  try {
    await recover(control, custody, why);
  } finally {
    clearInterval(timer);
  }
}

/** Contains, tears down and seals a run from its ledgers and whatever it had recorded. */
async function recover(control: Control, custody: Custody, why: string): Promise<void> {
  const { home } = control;
  if (existsSync(home.bundle(custody.runId))) return custody.end();
  const seal = existsSync(custody.bundle) ? await readSeal(custody.bundle) : undefined;
  if (seal) return shelve(home, custody, await loadOrCreateSealKey(home.keys), seal.digest);

  const salvage = control.salvage(ledgersOf(home, custody));
  if (salvage.deadlines) control = { ...control, deadlines: salvage.deadlines };
  // Reading a long bundle takes time, and the workload must not have that time.
  salvage.halt();
  const request = custody.stopRequest;
  const reason = `${request ? `${request}; ` : ""}interrupted: ${why}`;
  const page = async (reason: string, ms: number): Promise<string> => {
    const pagers = [...(await control.operator()).pagers, ...control.pagers];
    return pageAll(pagers, custody.runId, { cause: "interrupted", source: "fault", reason }, ms);
  };
  const earlier = { ended: false, containment: [] as ActionResult[], breaches: [] as Check[] };
  const journal = await Journal.resume(custody, {
    quotaBytes: 0,
    onFault: () => undefined, // Closing the journal fails with the same cause.
    onRecord(record) {
      if (record.type === "run.ended") earlier.ended = true;
      if (record.type === "containment.result") earlier.containment.push(record.data);
      // Its owner knew not to believe this runner, and that knowledge must not die with it.
      if (control.site && record.type === "run.fault" && showsBreach(record.data)) {
        const { party, kind } = record.data;
        const detail = `it proves nothing, since the run had the fault ${party}: ${kind}`;
        earlier.breaches.push({ name: "the runner's word", ok: false, detail });
      }
    },
  }).catch(async (cause: unknown) => {
    const problem = `cannot take over ${custody.bundle}: ${messageOf(cause)}`;
    // Nothing can be recorded, but a token must not live on unnoticed until somebody looks.
    await contain(
      {
        ...salvage,
        preserve: () => Promise.resolve("the bundle is left as it was"),
        page: async (ms) => {
          if (custody.alarmIsRaised) return "at an earlier attempt";
          const accepted = await page(`${reason}; ${problem}`, ms);
          custody.noteAlarm();
          return accepted;
        },
      },
      control.deadlines,
      () => undefined,
    );
    await tearDown(control, { salvage });
    throw new FumehoodError("harness-fault", problem, {
      hint: "Its processes were ended. Free some space or mend that folder, then try again.",
      cause,
    });
  });

  journal.record("run.interrupted", { reason: why });
  // An action that failed stays failed, whatever a second try gives.
  const containment = [...earlier.containment];
  if (!earlier.ended) {
    if (canAdvance(journal.state, "contained")) journal.enter("contained");
    const results = await contain(
      {
        ...salvage,
        preserve: () => journal.flush().then(() => "all that had reached the collector is kept"),
        page: (ms) => page(reason, ms),
      },
      control.deadlines,
      (result) => journal.record("containment.result", result),
    );
    containment.push(...results);
    const exit = { exitCode: null, signal: null, outOfMemory: false };
    journal.record("run.ended", { outcome: "contained", reason, ...exit });
  }
  const teardown = [...(await tearDown(control, { salvage })), ...earlier.breaches.slice(0, 1)];
  await conclude(control, custody, journal, { containment, teardown });
}
