import type { RunnerStatus } from "../../contracts/site.ts";
import { pageAll } from "../../control/containment.ts";
import type { Control } from "../../control/control.ts";
import { quarantinedRuns } from "../../control/quarantine.ts";
import { recoverOrphans } from "../../control/recovery.ts";
import { untilSealed } from "../../control/stop.ts";
import { messageOf } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { Custody, OVERDUE_MS } from "../../store/custody.ts";
import { custodies } from "../../store/inventory.ts";
import { RUNNER_HOST } from "./protocol.ts";
import { Reach } from "./reach.ts";
import { type Sighting, statusFrom, surveyHosts } from "./status.ts";

/**
 * A runner names its own checks, and each new name would be a page. So it gets one at most, under a
 * name of control's. Of its warnings, only that for its certificate is worth one.
 */
export function troubleOf({ name, checks }: Pick<RunnerStatus, "name" | "checks">): Check[] {
  const failed = checks.find(({ ok }) => !ok);
  if (!failed) return checks.filter((it) => it.name === `${name}: certificate`).slice(0, 1);
  const detail = `${failed.name.replace(`${name}: `, "")}: ${failed.detail}`;
  return [{ name: `${name}: out of order`, ok: false, detail }];
}

/** What control does between runs: it finishes those that lost their owner, and watches the hosts. */
export class Patrol {
  readonly #control: Control;
  readonly #log: (message: string) => void;
  /** Troubles that have been paged, by the check's name. One that ends and returns is paged anew. */
  #paged = new Set<string>();

  constructor(control: Control, log: (message: string) => void) {
    this.#control = control;
    this.#log = log;
  }

  /** Never rejects. */
  async round(): Promise<void> {
    try {
      const reach = new Reach(this.#control);
      const [failures, sightings] = await Promise.all([this.#finishRuns(), surveyHosts(reach)]);
      await this.#removeStrays(reach, sightings);
      const { router, runners } = statusFrom(reach, sightings);
      // Behind a router that is lost, every runner seems so too.
      const behind = sightings.get("router")?.status ? runners.flatMap(troubleOf) : [];
      const cut: Check[] = runners
        .filter(({ state }) => state === "cut")
        .map(({ name }) => ({ name, ok: false, detail: "it is cut off at the router" }));
      // A runner may have been lost between two rounds. While it is, its own check says so.
      const returned: Check[] = reach.suspects.all
        .filter(
          ({ host }) => host !== "router" && sightings.get(host)?.checks.every(({ ok }) => ok),
        )
        .map(({ host, reason }) => ({ name: `${host}: quarantine`, ok: false, detail: reason }));
      await this.#page(
        [...failures, ...cut, ...returned, ...router, ...behind].filter(
          (it) => !it.ok || it.warning,
        ),
      );
    } catch (error) {
      this.#log(messageOf(error));
    }
  }

  async #finishRuns(): Promise<Check[]> {
    const failures = await recoverOrphans(this.#control);
    const overdue = Custody.all(this.#control.home).filter((run) => run.silentMs > OVERDUE_MS);
    await Promise.allSettled(overdue.map(({ runId }) => untilSealed(this.#control, runId)));
    return failures;
  }

  /** A host may hold a run that control has no record of, as after its home was restored. */
  async #removeStrays(reach: Reach, sightings: Map<string, Sighting>): Promise<void> {
    // In this order, since a run goes from custody into quarantine and never back.
    const live = [...custodies(reach.home).keys()];
    const known = new Set([...live, ...quarantinedRuns(reach.home).map(({ runId }) => runId)]);
    for (const [host, { status }] of sightings) {
      const stray = status?.held.find(({ runId }) => !known.has(runId));
      if (!stray) continue;
      await reach
        .with(host, (line) => line.remote("host", RUNNER_HOST).release(stray.runId))
        .catch((error: unknown) => this.#log(messageOf(error)));
    }
  }

  async #page(troubles: Check[]): Promise<void> {
    const { pagers, deadlines } = this.#control;
    const paged = new Set<string>();
    for (const { name, ok, detail } of troubles) {
      try {
        if (!this.#paged.has(name)) {
          const all = [...(await this.#control.operator()).pagers, ...pagers];
          const cause = name.replace(/\W+/g, "-").slice(0, 80);
          const alarm = {
            cause,
            reason: `${name}: ${detail}`,
            source: ok ? "request" : "fault",
          } as const;
          this.#log(alarm.reason);
          await pageAll(all, "site", alarm, deadlines.page);
        }
        paged.add(name);
      } catch (error) {
        this.#log(`the page failed, and is tried again: ${messageOf(error)}`);
      }
    }
    this.#paged = paged;
  }
}
