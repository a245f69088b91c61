import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Salvage } from "../../contracts/parties.ts";
import { HOST_DRIFT } from "../../contracts/site.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { ifVisible } from "../../host/processes.ts";
import type { Visit } from "../../site/link/visit.ts";
import { type Home, OWNER_ONLY } from "../../store/home.ts";
import { isRunId } from "../../store/run-id.ts";
import type { Installation } from "../installation.ts";
import { localSalvage } from "../salvage.ts";
import type { HostService, HostStatus } from "./protocol.ts";
import { Tenancy } from "./tenancy.ts";

/** In a host's home: one folder of ledgers for each run. The 1 is the layout's version. */
export const HELD = "held/1";
const RUNNER_FILE = "runner";

/**
 * The runs of one router or runner. A run keeps its place until control has heard that nothing of
 * it is left, also across a restart.
 */
export class Holdings {
  readonly #home: Home;
  readonly #installation: Installation;
  readonly #live = new Map<Visit, Tenancy>();
  readonly #salvage: ((runId: string) => Salvage) | undefined;

  /** `salvage` is for a host whose resources are not the kernel's, and so are in no ledger. */
  constructor(home: Home, installation: Installation, salvage?: (runId: string) => Salvage) {
    this.#salvage = salvage;
    this.#home = home;
    this.#installation = installation;
  }

  get live(): Tenancy[] {
    return [...this.#live.values()];
  }

  get held(): HostStatus["held"] {
    const runnerOf = (runId: string): string | undefined =>
      ifVisible(() => readFileSync(join(this.#ledgers(runId), RUNNER_FILE), "utf8"));
    const runIds = readdirSync(this.#home.folder(HELD)).filter(isRunId);
    return runIds.map((runId) => ({ runId, runner: runnerOf(runId) ?? "" }));
  }

  /** Control keeps to a runner's capacity by itself. This holds even if it does not. */
  begin(visit: Visit, runId: string, runner: { name: string; capacity: number }): Tenancy {
    const others = this.held.filter((it) => it.runner === runner.name).map((it) => it.runId);
    if (this.#live.has(visit) || others.length >= runner.capacity) {
      throw new FumehoodError("refused", `${runner.name} still holds ${others.join(", ")}`, {
        hint: "See the state of each host with: fumehood site status",
      });
    }
    const ledgers = this.#ledgers(runId);
    mkdirSync(ledgers, { mode: OWNER_ONLY.folder });
    writeFileSync(join(ledgers, RUNNER_FILE), runner.name);
    const tenancy = new Tenancy(visit, runId, runner.name, ledgers);
    this.#live.set(visit, tenancy);
    // A run whose control has gone ends at once. Its leases are for a control that only hangs.
    void visit.ended.then(() => tenancy.end()).then(() => this.#live.delete(visit));
    return tenancy;
  }

  salvage(runId: string): Salvage {
    const ledgers = this.#ledgers(runId);
    return this.#salvage?.(runId) ?? localSalvage(ledgers, this.#home, this.#installation.helper);
  }

  serviceFor(visit: Visit, state: () => Pick<HostStatus, "checks" | "cut">): HostService {
    const { version } = this.#installation;
    return {
      status: async () => ({ version, held: this.held, ...state() }),
      async heartbeat() {
        const failed = state().checks.find(({ ok }) => !ok);
        if (failed) throw new FumehoodError("harness-fault", `${failed.name}: ${failed.detail}`);
      },
      close: async () => (await this.#live.get(visit)?.close()) ?? [],
      halt: async (runId) => this.salvage(runId).halt(),
      cut: (runId) => this.salvage(runId).cut(),
      stop: (runId) => this.salvage(runId).stop(),
      release: (runId) => this.#release(runId),
    };
  }

  /** Tells each live run's control that this runner has failed a check, if it has. */
  reportDrift(failure: Check | undefined): void {
    if (!failure) return;
    for (const tenancy of this.live) {
      tenancy.linkFor("runner").fault(HOST_DRIFT, `${failure.name}: ${failure.detail}`);
    }
  }

  async endAll(): Promise<void> {
    await Promise.all(this.live.map((tenancy) => tenancy.end()));
  }

  async #release(runId: string): Promise<Check[]> {
    // Its owner may only be frozen, and must find nothing here when it wakes.
    const tenancy = this.live.find((it) => it.runId === runId);
    tenancy?.visit.end();
    await tenancy?.end();
    const checks = await this.salvage(runId).release();
    if (checks.every(({ ok }) => ok)) {
      await rm(this.#ledgers(runId), { recursive: true, force: true });
    }
    return checks;
  }

  #ledgers(runId: string): string {
    if (isRunId(runId)) return join(this.#home.folder(HELD), runId);
    throw new FumehoodError("bad-message", "that is not a run's id");
  }
}
