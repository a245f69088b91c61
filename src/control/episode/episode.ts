import type { Attachment } from "../../contracts/network.ts";
import type { Companion, Company } from "../../contracts/parties.ts";
import { type Fault, nameFor, type Party } from "../../contracts/party.ts";
import { MAIN_COMMAND, type Workload } from "../../contracts/runner.ts";
import { withDeadline } from "../../errors/deadline.ts";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import type { Manifest } from "../../manifest/schema.ts";
import { CHECK } from "../../manifest/types/episode.ts";
import type { Canary } from "../../policy/canaries.ts";
import type { Deadlines } from "../control.ts";
import type { Journal } from "../journal.ts";
import type { WatchFlows } from "../probe.ts";
import { Watchdog } from "../watchdog.ts";
import { runToEnd, startService } from "./commands.ts";
import { raise } from "./raise.ts";
import { noScore, scoreOf } from "./score.ts";
import { GeneratedSecrets } from "./secrets.ts";

const MAX_LEFT_OUT = 100;

export interface EpisodeOptions {
  runId: string;
  manifest: Manifest;
  company: Company | undefined;
  journal: Journal;
  deadlines: Deadlines;
  flowsOf(companion: string): WatchFlows;
  /** False of a run that ended in its set-up, and of a spare in a pool. Neither gets a score. */
  hadItsTurn(): boolean;
  onFault(fault: Fault): void;
}

/** A service in which the run's owner can start commands, with ids above `lastCommand`. */
export interface ReadyService {
  workload: Workload;
  lastCommand: number;
}

type Releasing = Record<string, Pick<Party, "release"> | null>;

/** A run's generated secrets, services and check. For a run with none, every step does nothing. */
export class Episode {
  readonly secrets: GeneratedSecrets;
  /** The services, and the check once the workload is dead. */
  readonly companions: Companion[];
  readonly ready = new Map<string, ReadyService>();
  readonly #options: EpisodeOptions;
  readonly #attachments = new Map<string, Attachment>();
  #canaries: Canary[] = [];
  /** One for each companion, which is built at its own time and outlives the workload. */
  readonly #watchdogs = new Map<string, Watchdog>();
  #over = false;

  constructor(options: EpisodeOptions) {
    this.#options = options;
    this.secrets = new GeneratedSecrets(options.manifest.generate);
    this.companions = [...(options.company?.services ?? [])];
  }

  /** Admission's checks, by whom they are about. */
  inspections(): Record<string, () => Promise<Check[]>> {
    const { services = [], examiner } = this.#options.company ?? {};
    const of = (name: string, party: Pick<Party, "inspect">) =>
      [name, async () => named(name, await party.inspect())] as const;
    return Object.fromEntries([
      ...services.map(({ name, runner }) => of(`service ${name}`, runner)),
      ...(examiner ? [of(CHECK, examiner)] : []),
    ]);
  }

  /** Builds the services' empty sandboxes. `canaries` are searched for in their traffic too. */
  async provision(canaries: Canary[]): Promise<void> {
    const { manifest, journal } = this.#options;
    this.#canaries = canaries;
    this.secrets.record(journal);
    const results = await Promise.allSettled(
      manifest.services.map(({ name, sandbox }) => this.#raise(this.#companion(name), sandbox)),
    );
    for (const result of results) if (result.status === "rejected") throw result.reason;
  }

  /** In the manifest's order, so that each service can count on those before it. */
  async startServices(): Promise<void> {
    for (const service of this.#options.manifest.services) {
      const { address = "" } = this.#attachments.get(service.name) ?? {};
      await this.#watchdogs.get(service.name)?.tighten();
      const workload = this.#companion(service.name).runner;
      const lastCommand = await startService(service, workload, address);
      this.ready.set(service.name, { workload, lastCommand });
    }
  }

  /** For when the workload is dead and its changes are on record. Rejects for a harness fault. */
  async examine(): Promise<void> {
    const { manifest, company, journal, deadlines } = this.#options;
    const { check } = manifest;
    if (!check || !company?.examiner || this.#over || !this.#options.hadItsTurn()) return;
    const submitting = company.examiner.submit();
    const submission = await withDeadline(submitting, deadlines.preserve, "the submission").catch(
      (error: unknown) => {
        if (error instanceof FumehoodError && error.code === "incomplete") return messageOf(error);
        throw error;
      },
    );
    if (this.#over) return;
    if (typeof submission === "string") {
      return journal.record("episode.checked", { ...noScore(submission), leftOut: [] });
    }
    const { companion, stdout, leftOut } = submission;
    this.companions.push(companion);
    await this.#raise(companion, check);
    await this.#watchdogs.get(CHECK)?.tighten();
    const request = { command: MAIN_COMMAND, argv: check.command ?? [] };
    const timeoutMs = check.limits.time;
    const ended = await runToEnd(companion.runner, { ...request, timeoutMs }, [stdout]);
    if (this.#over) return;
    const scoring = scoreOf(ended.exit, ended.stdout);
    journal.record("episode.checked", { ...scoring, leftOut: leftOut.slice(0, MAX_LEFT_OUT) });
  }

  cut(): Promise<string[]> {
    return this.#withEach(({ network }) => network.cut());
  }

  /** Resolves once no process of a service or the check is left. Nothing starts afterwards. */
  async stop(): Promise<string[]> {
    this.#over = true;
    const details = await this.#withEach(({ runner }) => runner.stop());
    for (const watchdog of this.#watchdogs.values()) watchdog.relax();
    return details;
  }

  /** What is to be torn down, in that order. The leases are renewed no more. */
  dismiss(): [runners: Releasing, rest: Releasing] {
    this.#over = true;
    for (const watchdog of this.#watchdogs.values()) watchdog.stop();
    const all = (role: "runner" | "network"): Releasing =>
      Object.fromEntries(
        this.companions.map(({ name, [role]: party }) => [
          nameFor({ companion: name }, role),
          { release: async () => named(name, await party.release()) },
        ]),
      );
    return [
      all("runner"),
      { ...all("network"), examiner: this.#options.company?.examiner ?? null },
    ];
  }

  #companion(name: string): Companion {
    const companion = this.companions.find((it) => it.name === name);
    if (companion) return companion;
    throw new FumehoodError("unsupported-host", "this deployment runs no services");
  }

  async #raise(companion: Companion, sandbox: Manifest): Promise<void> {
    const { runId, manifest, journal, deadlines } = this.#options;
    const { name, network, gateway, runner } = companion;
    if (this.#over) return;
    const watchdog = new Watchdog(
      deadlines,
      (fault) => this.#options.onFault(fault),
      () => undefined,
    );
    this.#watchdogs.set(name, watchdog);
    for (const [role, party] of Object.entries({ network, gateway, runner })) {
      const whose = nameFor({ companion: name }, role);
      if (party) watchdog.watch({ [whose]: (tolerance) => party.heartbeat(tolerance) });
    }
    const services = manifest.services.map((it) => it.name);
    const { attachment, record } = await raise(companion, {
      sandbox,
      config: { runId, canaries: this.#canaries, services },
      share: this.secrets.shareOf(name),
      watchFlows: this.#options.flowsOf(name),
      deadlines,
    });
    this.#attachments.set(name, attachment);
    if (!this.#over) journal.record("episode.sandbox", record);
  }

  #withEach(act: (companion: Companion) => Promise<string>): Promise<string[]> {
    return Promise.all(this.companions.map(async (it) => `${it.name}: ${await act(it)}`));
  }
}

function named(whose: string, checks: Check[]): Check[] {
  return checks.map((check) => ({ ...check, name: `${whose}: ${check.name}` }));
}
