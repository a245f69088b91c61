import { withDeadline } from "../errors/deadline.ts";
import { FumehoodError, messageOf } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import type { Custody } from "../store/custody.ts";
import type { Cast } from "./cast.ts";
import { conclude, tearDown } from "./conclusion.ts";
import { type ActionResult, contain, pageAll } from "./containment.ts";
import type { Control } from "./control.ts";
import type { Endings } from "./endings.ts";
import type { Lookout } from "./lookout.ts";
import { endingActions, type Supervised, windDown } from "./supervision.ts";

export interface Closing extends Cast {
  custody: Custody;
  endings: Endings;
  lookout: Lookout;
  /** Called when the workload is known to be dead. */
  onStopped(): void;
  /** Called when the outcome is settled, so that no fault can change it. */
  onOver(): void;
}

/** Waits for a reason to end the run, and takes it from there to its seal. */
export async function closeRun(control: Control, run: Closing): Promise<void> {
  const { custody, journal } = run;
  const { runner, network, uplink, broker, hosts = null } = run.parties;
  let containment: ActionResult[];
  let teardown: Check[];
  try {
    containment = await end(control, run);
  } finally {
    run.onOver();
    network.letGo?.();
    // The runner's warden is in the network's namespace. And until both have gone, something could
    // still be added to a service that the other two are to prove empty.
    const [runners, rest] = run.episode.dismiss();
    teardown = await tearDown(
      control,
      { runner, ...runners },
      { network, ...rest },
      { uplink, broker },
      { site: hosts },
    );
  }
  assertCustody(custody);
  const concluded = conclude(control, custody, journal, { containment, teardown });
  await withDeadline(concluded, control.deadlines.seal, "sealing");
}

/** Winds the run down, or contains it. Resolves with the results of any containment. */
async function end(control: Control, run: Closing): Promise<ActionResult[]> {
  const { deadlines } = control;
  const { custody, journal, endings, lookout } = run;
  const first = await endings.first;
  const supervised: Supervised = {
    ...run,
    deadlines,
    faults: endings.faults,
    claims: lookout.claims,
  };
  if (first.outcome !== "contained") {
    const wound = windDown(supervised, first.outcome);
    const failure = await Promise.race([wound.catch(messageOf), endings.alarm.then(() => null)]);
    // Also before the workload: there may be a sandbox or a credential by now.
    if (typeof failure === "string") {
      const news = endings.fault({ party: "control", kind: "wind-down", detail: failure }, false);
      if (news) journal.record("run.fault", news);
    }
  }

  assertCustody(custody);
  endings.lookForStopRequest();
  const ending = endings.raisedAlarm ?? first;
  let containment: ActionResult[] = [];
  if (ending.outcome === "contained") {
    journal.enter("contained");
    const pagers = [...run.operator.pagers, ...control.pagers];
    containment = await contain(
      { ...endingActions(supervised), page: (ms) => pageAll(pagers, custody.runId, ending, ms) },
      deadlines,
      (result) => journal.record("containment.result", result),
    );
  } else {
    journal.enter(ending.outcome === "refused" ? "refused" : "finished");
  }
  const { reason, ...exit } = lookout.exit;
  journal.record("run.ended", {
    outcome: ending.outcome,
    reason: ending.reason ?? reason,
    hint: "hint" in ending ? ending.hint : undefined,
    ...exit,
  });
  return containment;
}

function assertCustody(custody: Custody): void {
  if (!custody.held) throw new FumehoodError("not-running", "another process has the run");
}
