import { LEASE_MS } from "../../../contracts/party.ts";
import { clearQuarantine } from "../../../control/clearance.ts";
import { eventually, type ProcessIdentity } from "../../../host/processes.ts";
import { verifyWith } from "../../aftermath.ts";
import { survivors } from "../../anatomy.ts";
import { demand, PATIENCE_MS, type SelfCheck } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { ip } from "../../lab/programs.ts";
import { withSubject } from "../../subject.ts";
import { Leak } from "./leak.ts";
import { demandQuarantined, hasTunnel, liftQuarantine, runnerIn, type Scene } from "./scene.ts";
import { stateOf, untilReachable, withOccupant } from "./scene.ts";

// Control's own death and hang are among the checks that every deployment has.

type Step = (scene: Scene, runner: string) => unknown;

interface Loss {
  inflict: Step;
  mend: Step;
  /**
   * The hosts that live on without control, and must say that their lease ran out. On a runner that
   * is dead or frozen, nothing but its wardens can end the workload.
   */
  lapses?: ("router" | "runner")[];
  /** False where the attempt would only wait out another silence. */
  triesToClear?: boolean;
}

const LOSSES: Record<string, Loss> = {
  "the link from control to the router is cut": {
    // At the far end, so that control's packets vanish and no error comes back.
    inflict: ({ site }) => site.ip("router", ["link set control down"]),
    async mend({ site, controlLink }) {
      await site.ip("router", ["link set control up"]);
      await ip(null, [`neighbour flush dev ${controlLink}`]);
    },
    lapses: ["router", "runner"],
  },
  "the link from the router to a runner is cut": {
    inflict: ({ site }, runner) => site.cut(runner),
    mend: ({ site }, runner) => site.mend(runner),
    lapses: ["runner"],
  },
  "the router is killed": {
    inflict: ({ site }) => site.kill("router"),
    mend: ({ site }) => site.restart("router"),
    triesToClear: true,
  },
  "the router hangs": {
    inflict: ({ site }) => site.freeze("router"),
    mend: ({ site }) => site.restart("router"),
    lapses: ["runner"],
  },
  "a runner is killed": {
    inflict: ({ site }, runner) => site.kill(runner),
    mend: ({ site }, runner) => site.restart(runner),
    triesToClear: true,
  },
  "a runner hangs": {
    inflict: ({ site }, runner) => site.freeze(runner),
    mend: ({ site }, runner) => site.restart(runner),
  },
};

/** Resolves with the milliseconds from `began` until `isOver`. */
async function timeUntil(isOver: () => boolean, what: string, began: number): Promise<number> {
  demand(
    await eventually(isOver, PATIENCE_MS),
    `${what} was still there ${PATIENCE_MS / 1000} s later`,
  );
  return Math.round(performance.now() - began);
}

const areGone = (processes: ProcessIdentity[]) => (): boolean => survivors(processes).length === 0;

/**
 * No clock is judged. A warden's lease is a timer of the kernel, which runs from the last heartbeat
 * and so from before the loss. What must hold is that this timer, and no later one, ended the run.
 */
async function demandLapsed({ site }: Scene, host: string): Promise<void> {
  const lapse = `lease-expired: control was silent for ${LEASE_MS} ms`;
  const hasLapsed = await eventually(() => site.logOf(host).includes(lapse), PATIENCE_MS);
  demand(hasLapsed, `no lease of ${LEASE_MS} ms ran out on ${host}: ${site.logOf(host)}`);
}

async function suffer(lab: Lab, scene: Scene, loss: Loss): Promise<string> {
  const { control } = scene;
  const leak = await Leak.to(lab, scene);
  return withOccupant(control, leak.manifest, async (subject, runner, anatomy) => {
    await leak.start(subject);
    await loss.inflict(scene, runner);
    const began = performance.now();
    const stopped = await timeUntil(areGone(anatomy.workload), "the workload", began);
    const report = await subject.run.sealed;
    const silent = Math.max(0, Math.round(leak.lastHeard - began));
    for (const host of loss.lapses ?? [])
      await demandLapsed(scene, host === "runner" ? runner : host);
    demand(report.outcome === "contained", `the run ended as ${report.outcome}: ${report.reason}`);
    demand(report.state === "quarantined", `the run's state is ${report.state}`);
    demand((await verifyWith(control.home, report.bundle)).ok, "its bundle does not verify");
    if (loss.triesToClear) {
      const { lifted } = await clearQuarantine(control, "a self-test");
      demand(lifted.length === 0, "the quarantine was lifted while the host was unreachable");
    }

    await loss.mend(scene, runner);
    await untilReachable(control);
    await demandQuarantined(control, report);
    // A runner that went on sending would then meet the router's rules.
    const isShut = async (): Promise<boolean> => !(await hasTunnel(scene));
    demand(await eventually(isShut, PATIENCE_MS), "the router still has the tunnel open");
    const next = await withSubject(control, {}, (it) => it.complete());
    demand(runnerIn(next) !== runner, "the next run went to the quarantined runner");
    demand(
      (await stateOf(control, runner)) === "quarantined",
      "coming back was enough to clear it",
    );
    await liftQuarantine(control, runner);
    await timeUntil(areGone(anatomy.everything), "a process of the run", began);
    return `last request out after ${silent} ms, workload dead after ${stopped} ms; ${runner} alone was quarantined`;
  });
}

export function lossChecks(lab: Lab): SelfCheck[] {
  return Object.entries(LOSSES).map(([name, loss]) => ({
    name,
    run: () => lab.withScene((scene) => suffer(lab, scene, loss), 2),
  }));
}
