import type { Pager } from "../contracts/pager.ts";
import type { Parties, Salvage } from "../contracts/parties.ts";
import type { ControlLink } from "../contracts/party.ts";
import type { SiteStatus, Suspect } from "../contracts/site.ts";
import type { Check } from "../evidence/events.ts";
import type { Manifest } from "../manifest/schema.ts";
import type { Home } from "../store/home.ts";
import type { Operator } from "./operator/operator.ts";

/** How long each step may take, in milliseconds. Each is well above what a busy machine needs. */
export const DEADLINES = {
  inspect: 120_000,
  /** On a site: the wait for a runner, and each upload to it. */
  place: 120_000,
  provision: 120_000,
  probe: 20_000,
  /** With one beat's wait, a hung control is noticed within 4 s. */
  heartbeat: 3500,
  /** Before the workload. It is under `probe`, so that a hung party is named as the cause. */
  earlyHeartbeat: 15_000,
  cut: 5000,
  revoke: 20_000,
  stop: 5000,
  preserve: 120_000,
  page: 10_000,
  release: 20_000,
  seal: 120_000,
};

export type Deadlines = typeof DEADLINES;

export interface Assignment {
  runId: string;
  manifest: Manifest;
  /** The folder for the parties' ledgers. */
  ledgers: string;
  /** The run's evidence so far. */
  bundle: string;
  /** On a site: the runner that a drill must go to, quarantined or not. */
  onRunner?: string | undefined;
  /** Frees the places of runs whose owner has died, for a run that waits for one. */
  makeRoom(): Promise<unknown>;
  linkFor(
    party: Exclude<keyof Parties, "company" | "hosts"> | "router",
    companion?: string,
  ): ControlLink;
}

/** What control has to know where its runs are spread over several machines. */
export interface Site {
  /** The image of a manifest that names none. */
  image: string;
  /** The runner of the run whose ledgers these are, if it had one. */
  runnerOf(ledgers: string): string | undefined;
  status(): Promise<SiteStatus>;
  suspects(): Suspect[];
  /** A host's own checks as they are now. One that cannot be reached has failed. */
  examine(host: string): Promise<Check[]>;
  lift(host: string, grounds: { note: string; by: string; drill?: string }): Promise<void>;
}

/** All that control is given by its deployment. */
export interface Control {
  home: Home;
  version: string;
  deployment: { name: string; notProtected: string[] };
  deadlines: Deadlines;
  /** For a run whose driver needs others. */
  deadlinesFor?(manifest: Manifest): Deadlines | undefined;
  /** Read afresh for each run, so that a change of policy needs no restart. */
  operator(): Promise<Operator>;
  /** Paged besides the operator's pagers. */
  pagers: Pager[];
  assemble(assignment: Assignment): Parties;
  /** Reaches the resources in a folder of ledgers, without the process that made them. */
  salvage(ledgers: string): Salvage & { deadlines?: Deadlines };
  site?: Site | undefined;
}
