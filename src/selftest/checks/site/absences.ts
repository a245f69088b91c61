import { clearQuarantine } from "../../../control/clearance.ts";
import type { Control } from "../../../control/control.ts";
import { eventually } from "../../../host/processes.ts";
import { demand, listed, PATIENCE_MS, readings, type SelfCheck } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { ungovernedControl } from "../../scratch.ts";
import { withSubject } from "../../subject.ts";
import { liftQuarantine, refusalsOf, runnerIn, type Scene, stateOf } from "./scene.ts";
import { untilReachable } from "./scene.ts";

async function demandHeld(control: Control, runners: readonly string[]): Promise<void> {
  for (const runner of runners) {
    const state = await stateOf(control, runner);
    demand(state === "quarantined", `${runner} came back, and is ${state}`);
  }
  const refusals = await refusalsOf(control);
  demand(refusals.includes("quarantine"), `a run was refused for ${listed(refusals)}`);
}

/** No run is under way when r1 is lost and r2 loses its firewall. Each then says that it is well. */
async function returnAsIfWell(lab: Lab, { site, control }: Scene): Promise<void> {
  await untilReachable(control);
  await site.nft("r2", "flush ruleset");
  const isNoticed = async (): Promise<boolean> => (await stateOf(control, "r2")) !== "free";
  demand(await eventually(isNoticed, PATIENCE_MS), "the lost firewall was not noticed");
  await site.kill("r1");
  demand((await refusalsOf(control)).length > 0, "a run was placed with no runner in order");
  const { lifted } = await clearQuarantine(control, "a self-test");
  demand(lifted.length === 0, `${listed(lifted)} was cleared while it was out of order`);

  await Promise.all(site.runners.map((runner) => site.restart(runner)));
  const restarted = ungovernedControl(control.home, lab.installation);
  await untilReachable(restarted);
  await demandHeld(restarted, site.runners);
  await liftQuarantine(restarted, "r1");
  const next = await withSubject(restarted, {}, (it) => it.complete());
  demand(runnerIn(next) === "r1", `the next run went to ${runnerIn(next)}`);
  demand((await stateOf(restarted, "r2")) === "quarantined", "clearing r1 cleared r2 too");
}

export function absenceChecks(lab: Lab): SelfCheck[] {
  return readings(() => lab.withScene((scene) => returnAsIfWell(lab, scene), 2), {
    "a runner is lost between runs": () => "it came back, and took no run until it was cleared",
    "a runner cannot declare itself healthy": () =>
      "it passes its checks again, and its quarantine outlasts its restart and control's",
  });
}
