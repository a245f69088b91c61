import { randomInt } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { hasRoom, takeSlot } from "../../control/operator/slots.ts";
import { quarantinedRuns } from "../../control/quarantine.ts";
import { messageOf } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { ifVisible } from "../../host/processes.ts";
import type { RunnerConfig } from "../../site/config.ts";
import type { Line } from "../../site/link/line.ts";
import { OWNER_ONLY } from "../../store/home.ts";
import type { HostStatus } from "./protocol.ts";
import type { Reach } from "./reach.ts";

// A runner is a run's from before anything is made there until its seal: the slot is held by the
// run's custody, and a run with any doubt is quarantined before its custody ends.

/** Among a run's ledgers. It holds the run's id and its runner's name. The 1 is its version. */
const PLACEMENT = "placement.1";
const RETRY_MS = 5000;

export interface Placement {
  runId: string;
  runner: string;
}

/** A file that a crash cut short is of a run that had made nothing yet. */
export function placementOf(ledgers: string): Placement | undefined {
  const text = ifVisible(() => readFileSync(join(ledgers, PLACEMENT), "utf8")) ?? "";
  const [, runId, runner] = /^(\S+) (\S+)\n$/.exec(text) ?? [];
  return runId && runner ? { runId, runner } : undefined;
}

export function runnerOf(ledgers: string): string | undefined {
  return placementOf(ledgers)?.runner;
}

/** It is synced, since what it leads to outlives a restart of control's machine. */
export function enterPlacement(ledgers: string, { runId, runner }: Placement): void {
  const options = { mode: OWNER_ONLY.file, flush: true };
  writeFileSync(join(ledgers, PLACEMENT), `${runId} ${runner}\n`, options);
}

export function quarantinedRunners({ home, suspects }: Reach): Set<string | undefined> {
  const forRuns = quarantinedRuns(home).map(({ folder }) => runnerOf(folder));
  return new Set([...forRuns, ...suspects.names]);
}

/** Empty unless the router is in quarantine. */
export function routerQuarantine({ suspects }: Reach): Check[] {
  if (!suspects.has("router")) return [];
  const detail = "the router failed a check, and has not been cleared";
  return [
    { name: "quarantine", ok: false, detail, hint: "See why with: fumehood quarantine status" },
  ];
}

/** A host's own checks, and whether it is the same release as control. */
export function fitnessOf(host: string, status: HostStatus, version: string): Check[] {
  const same = status.version === version;
  const release: Check = {
    name: "version",
    ok: same,
    detail: same ? version : `it has ${status.version}, and control ${version}`,
    ...(!same && { hint: "Install the same release on every host." }),
  };
  return [release, ...status.checks].map((it) => ({ ...it, name: `${host}: ${it.name}` }));
}

export const BUSY = "is busy";
export const QUARANTINED = "is quarantined";

export type Search = { runner: string; line: Line } | { whyNot: Map<string, string> };

/** Looks for a runner for one run, as often as it is asked. */
export class Placer {
  readonly #reach: Reach;
  readonly #runId: string;
  readonly #drilling: string | undefined;
  readonly #troubles = new Map<string, { why: string; at: number }>();

  /** A drill goes to the runner in `drilling`, quarantined or not. */
  constructor(reach: Reach, runId: string, drilling?: string) {
    this.#reach = reach;
    this.#runId = runId;
    this.#drilling = drilling;
  }

  async search(
    router: Line,
    cut: string[],
    suits: (runner: RunnerConfig) => boolean,
  ): Promise<Search> {
    const { home, config } = this.#reach;
    const runners = config.runners.filter((it) =>
      this.#drilling ? it.name === this.#drilling : suits(it),
    );
    const barred = this.#barred();
    const whyNot = new Map<string, string>();
    // From a random one onward, so that runs that start together do not all ask the same runner.
    const first = randomInt(Math.max(runners.length, 1));
    for (const runner of [...runners.slice(first), ...runners.slice(0, first)]) {
      const { name, capacity } = runner;
      let found: Line | string;
      if (barred.has(name)) found = QUARANTINED;
      else if (cut.includes(name)) found = "is cut off";
      else if (!(await hasRoom(home, this.#runId, capacity, rackOf(name)))) found = BUSY;
      else found = await this.#take(router, runner);
      if (typeof found !== "string") return { runner: name, line: found };
      whyNot.set(name, found);
    }
    return { whyNot };
  }

  #barred(): Set<string | undefined> {
    return this.#drilling ? new Set() : quarantinedRunners(this.#reach);
  }

  /** Resolves with a line to the runner, which is now this run's, or with why it is not. */
  async #take(router: Line, { name, capacity }: RunnerConfig): Promise<Line | string> {
    const trouble = this.#troubles.get(name);
    if (trouble && performance.now() - trouble.at < RETRY_MS) return trouble.why;
    const dialling = this.#reach.runner(router, name);
    let why: string;
    try {
      const status = await this.#reach.suspects.askRunner(name, router, dialling);
      const failed = fitnessOf(name, status, this.#reach.version).find(({ ok }) => !ok);
      if (failed) throw new Error(`${failed.name}: ${failed.detail}`);
      const isOurs =
        status.held.length < capacity &&
        (await takeSlot(this.#reach.home, this.#runId, capacity, rackOf(name)));
      // The run before may have been quarantined since the first look.
      if (isOurs && !this.#barred().has(name)) return await dialling;
      why = isOurs ? QUARANTINED : BUSY;
    } catch (error) {
      why = `is out of order (${messageOf(error).slice(0, 200)})`;
      this.#troubles.set(name, { why, at: performance.now() });
    }
    await Promise.allSettled([dialling.then((line) => line.close())]);
    return why;
  }
}

function rackOf(runner: string): string {
  return `slots/1-runners/${runner}`;
}
