import { Socket } from "node:net";
import type { Category, Heading } from "../categories.ts";
import type { SelfCheck, Turn } from "../check.ts";
import { evidenceChecks } from "../checks/evidence.ts";
import { identityChecks } from "../checks/identity.ts";
import { indirectChecks } from "../checks/indirect.ts";
import { recorderChecks } from "../checks/recorder.ts";
import { routeChecks } from "../checks/routes.ts";
import { stopChecks } from "../checks/stop.ts";
import { takeTurn } from "../turn.ts";
import { Lab } from "./lab.ts";
import type { Bulletin, Commission } from "./protocol.ts";
import { SITE_CHECKS } from "../checks/site/index.ts";

export const CHECKS: Record<Category, (lab: Lab) => Turn[]> = {
  recorder: recorderChecks,
  routes: routeChecks,
  "indirect-egress": indirectChecks,
  evidence: evidenceChecks,
  identity: identityChecks,
  "stop-and-teardown": stopChecks,
};

/** Most turns spend their time waiting for a lease or a deadline. */
const AT_ONCE = { container: 6, vm: 4 };
/** A site's last turns wait the longest, for lost hosts, and would else leave the machine idle. */
const LANES_FROM_THE_END = 2;
const BULLETINS = 3;

/** Process 1 of the lab. It is control for nearly every run, and the uplink too. */
export async function examine(commission: Commission): Promise<void> {
  const lab = await Lab.open(commission);
  const out = new Socket({ fd: BULLETINS, readable: false, writable: true });
  const post = (bulletin: Bulletin): void => void out.write(`${JSON.stringify(bulletin)}\n`);

  const further = commission.deployment === "site" ? SITE_CHECKS : {};
  const turnsOf = (category: Category): SelfCheck[][] =>
    [...CHECKS[category](lab), ...(further[category]?.(lab) ?? [])].map((turn) => [turn].flat());
  const planned: Heading[] = [];
  const turns = commission.categories.flatMap((category) =>
    turnsOf(category).map((checks, place) => {
      const first = planned.length;
      planned.push(...checks.map(({ name }) => ({ category, name })));
      return { category, checks, first, anew: () => turnsOf(category)[place] ?? checks };
    }),
  );
  post({ planned });

  const lane = async (end: "shift" | "pop"): Promise<void> => {
    for (let turn; (turn = turns[end]());) {
      const { category, checks, first, anew } = turn;
      const verdicts = await takeTurn(checks, anew);
      verdicts.forEach((it, at) => post({ index: first + at, finding: { category, ...it } }));
    }
  };
  const fromTheEnd = commission.deployment === "site" ? LANES_FROM_THE_END : 0;
  await Promise.all([
    ...Array.from({ length: AT_ONCE[lab.trial.driver] }, () => lane("shift")),
    ...Array.from({ length: fromTheEnd }, () => lane("pop")),
  ]);
}
