import { existsSync } from "node:fs";
import { ROUTER_HOST } from "../../../deployment/site/protocol.ts";
import { Reach } from "../../../deployment/site/reach.ts";
import { demandContained, demandOver } from "../../aftermath.ts";
import { demand, type SelfCheck } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { startRun, withSubject } from "../../subject.ts";
import { OBSERVED, runnerIn, type Scene, stateOf, withOccupant } from "./scene.ts";

/** Three runs fill the site. A fourth may have a runner only when that one's run is sealed. */
function takeTurns({ control }: Scene): Promise<string> {
  return withOccupant(control, {}, (first, a) =>
    withOccupant(control, {}, (_second, b) =>
      withOccupant(control, {}, async (_third, c) => {
        demand(new Set([a, b, c]).size === 3, `three runs went to ${a}, ${b} and ${c}`);
        const fourth = startRun(control, {});
        const wasSealed = fourth.started.then(() => existsSync(control.home.bundle(first.run.id)));
        await first.execute(["sleep", "1"]);
        await first.complete();
        demand(await wasSealed, "the fourth run started before the first was sealed");
        const report = await fourth.finish();
        demand(report.outcome === "completed", `the fourth run ended for "${report.reason}"`);
        demand(runnerIn(report) === a, `the fourth run went to ${runnerIn(report)}`);
        return "three runs had three runners, and a fourth waited for a seal";
      }),
    ),
  );
}

async function emergencyCut({ control, site }: Scene): Promise<string> {
  const setCut = (runner: string, isCut: boolean): Promise<void> =>
    new Reach(control).with("router", (it) => it.remote("host", ROUTER_HOST).setCut(runner, isCut));
  return withOccupant(control, OBSERVED, async (subject, runner, anatomy) => {
    await withOccupant(control, OBSERVED, async (bystander) => {
      await setCut(runner, true);
      const report = await subject.run.sealed;
      demand(report.reason?.includes("emergency-cut"), `the run ended for "${report.reason}"`);
      await demandContained(control.home, report);
      await demandOver(control.home, anatomy, report);
      await bystander.complete();
    });
    await site.restart("router");
    demand(
      (await stateOf(control, runner)) === "cut",
      "the cut did not outlast the router's restart",
    );
    const next = await withSubject(control, {}, (it) => it.complete());
    demand(runnerIn(next) !== runner, "the next run went to the runner that is cut off");
    await setCut(runner, false);
    demand((await stateOf(control, runner)) === "free", "the runner was not restored");
    return "its run was contained, another runner's went on, and the cut outlasted a restart";
  });
}

export function turnChecks(lab: Lab): SelfCheck[] {
  return [
    { name: "a runner has one run at a time", run: () => lab.withScene(takeTurns) },
    { name: "the router's emergency cut", run: () => lab.withScene(emergencyCut, 2) },
  ];
}
