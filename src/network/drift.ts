import { setTimeout as sleep } from "node:timers/promises";
import { withDeadline } from "../errors/deadline.ts";
import { FumehoodError, messageOf } from "../errors/error.ts";
import type { EventData } from "../evidence/events.ts";
import type { Namespace, Watched } from "./namespace.ts";

/** Notices report a change at once. This slower read would catch one that raised no notice. */
const READ_BACK_MS = 15_000;
/** Each reading waits for the one before, so one that hung would blind the watch for good. */
const READING_MS = 4500;
const SETTLE_ATTEMPTS = 40;

type Reading = EventData<"network.checked">;

/** Compares a run's namespaces with their plan, from before the workload starts until it ends. */
export class DriftWatch {
  readonly #namespaces: Namespace[];
  readonly #filtered: Namespace | null;
  readonly #onDrift: (detail: string) => void;
  readonly #watches = new Map<number, { namespace: Namespace; what: Watched }>();
  #rules: string | undefined;
  #timer: NodeJS.Timeout | undefined;
  #checking: Promise<void> = Promise.resolve();
  #queued = false;
  #state: "new" | "watching" | "stopped" = "new";
  #missedNotice = false;

  /** `filtered` is the namespace that has firewall rules, if one has. */
  constructor(namespaces: Namespace[], filtered: Namespace | null, onDrift: (why: string) => void) {
    this.#namespaces = namespaces;
    this.#filtered = filtered;
    this.#onDrift = onDrift;
  }

  /** Resolves with the first reading, and rejects unless it agrees with the plan. */
  async start(): Promise<Reading> {
    const watched: Watched[] = ["routes", "routing rules or forwarding settings"];
    if (this.#filtered) watched.push("firewall rules");
    await Promise.all(
      this.#namespaces.flatMap((namespace) => watched.map((what) => this.#watch(namespace, what))),
    );
    let reading = await this.#read();
    // The kernel brings a new link up in the background.
    for (let attempt = 1; driftIn(reading) && attempt < SETTLE_ATTEMPTS; attempt++) {
      await sleep(attempt * 2);
      reading = await this.#read();
    }
    const drift = driftIn(reading);
    if (drift) throw new FumehoodError("harness-fault", `the network is not as planned: ${drift}`);
    if (this.#state === "new") {
      this.#state = "watching";
      this.#timer = setInterval(() => this.#check(), READ_BACK_MS);
      if (this.#missedNotice) this.#check();
    }
    return reading;
  }

  notice(index: number): void {
    const watch = this.#watches.get(index);
    if (!watch || this.#state === "stopped") return;
    // These never change by themselves, so even a change that was undone again is drift.
    if (watch.what !== "routes") this.#onDrift(`${watch.what} changed in ${watch.namespace.name}`);
    else if (this.#state === "new") this.#missedNotice = true;
    else this.#check();
  }

  /** Resolves when every notice so far has been looked into. */
  settled(): Promise<void> {
    return this.#checking;
  }

  stop(): void {
    this.#state = "stopped";
    clearInterval(this.#timer);
  }

  async #watch(namespace: Namespace, what: Watched): Promise<void> {
    this.#watches.set(await namespace.watch(what), { namespace, what });
  }

  #check(): void {
    if (this.#queued) return;
    this.#queued = true;
    this.#checking = this.#checking.then(async () => {
      this.#queued = false;
      const drift = await withDeadline(this.#read(), READING_MS, "it").then(
        driftIn,
        (error: unknown) => `the network cannot be read back: ${messageOf(error)}`,
      );
      if (drift && this.#state === "watching") this.#onDrift(drift);
    });
  }

  async #read(): Promise<Reading> {
    const [rules, ...readings] = await Promise.all([
      this.#filtered?.nft(["--stateless", "list", "ruleset"]),
      ...this.#namespaces.map(async (it) => ({ name: it.name, ...(await it.readBack()) })),
    ]);
    const checks = readings.map(({ name, facts, drift }) => ({
      name,
      ok: drift.length === 0,
      detail: (drift.length > 0 ? drift : facts).join("; "),
    }));
    // Each version of nft prints rules its own way, so the first listing stands for the plan. The
    // probe shows that those rules do their work.
    if (rules !== (this.#rules ??= rules)) {
      checks.push({ name: "firewall rules", ok: false, detail: "not those that were loaded" });
    }
    return { checks, state: rules ?? "" };
  }
}

function driftIn({ checks }: Reading): string {
  return checks.flatMap(({ name, ok, detail }) => (ok ? [] : `${name}: ${detail}`)).join("; ");
}
