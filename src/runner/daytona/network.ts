import { setTimeout as sleep } from "node:timers/promises";
import type { Attachment, Network } from "../../contracts/network.ts";
import type { ControlLink } from "../../contracts/party.ts";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { Producer } from "../../evidence/producer.ts";
import { SECOND } from "../../manifest/units.ts";
import type { Rental } from "./rental.ts";
import type { RemoteSandbox } from "./sdk.ts";

const LOOK_MS = 5 * SECOND;

function whyOpen(sandbox: RemoteSandbox): string | null {
  if (sandbox.networkBlockAll !== true) return "Daytona does not block the sandbox's network";
  if (sandbox.networkAllowList || sandbox.domainAllowList) return "Daytona lets some traffic out";
  return sandbox.public ? "the sandbox's ports are public" : null;
}

/** The block is Daytona's. This asks for it, and reads it back until the deletion. */
export class DaytonaNetwork implements Network {
  readonly #rental: Rental;
  readonly #link: ControlLink;
  readonly #watching = new AbortController();
  #opening: Promise<Attachment> | undefined;
  #producer: Producer | undefined;
  #wasBlocked = false;

  constructor(rental: Rental, link: ControlLink) {
    this.#rental = rental;
    this.#link = link;
  }

  async inspect(): Promise<Check[]> {
    return [];
  }

  open(): Promise<Attachment> {
    return (this.#opening ??= this.#open());
  }

  /** Daytona has no lease to renew, and is too far away to answer each beat. `#watch` asks it. */
  async heartbeat(): Promise<void> {}

  /** With the sandbox goes its network, and containment deletes it at the same time. */
  async cut(): Promise<string> {
    const made = this.#opening && (await this.#rental.sandbox().catch(() => undefined));
    if (!made) return "it had no sandbox";
    const account = await this.#rental.account();
    const isOpen = async (): Promise<boolean> => {
      const now = await account.find(made.id);
      const flaw = now && whyOpen(now);
      // Mending the block would hide this from the last look.
      if (flaw) this.#fault("drift", flaw);
      return flaw !== null;
    };
    if (await isOpen()) {
      const blocking = account.call(() => made.updateNetworkSettings({ networkBlockAll: true }));
      if (await blocking.then(isOpen, () => true)) return this.#rental.end();
    }
    return "Daytona says that the sandbox is blocked or gone";
  }

  async finish(): Promise<void> {
    this.#watching.abort();
    await this.#producer?.close();
  }

  async release(): Promise<Check[]> {
    this.#watching.abort();
    return [];
  }

  async #open(): Promise<Attachment> {
    const link = this.#link;
    const { id } = await this.#rental.sandbox();
    // By name, as the teardown will look for it.
    const sandbox = await (await this.#rental.account()).sandboxOf(link.runId);
    this.#watching.signal.throwIfAborted();
    const flaw = whyOpen(sandbox);
    const { networkBlockAll, snapshot } = sandbox;
    this.#producer = new Producer(link.runId, "network", link.evidence, (error) =>
      link.fault("evidence-lost", error.message),
    );
    this.#producer.record("network.checked", {
      checks: [{ name: "Daytona's block", ok: !flaw, detail: flaw ?? "in force, Daytona says" }],
      state: JSON.stringify({ id, snapshot, networkBlockAll }),
    });
    if (flaw) {
      const hint = "The organisation's network policy may override a sandbox's. Ask Daytona.";
      throw new FumehoodError("refused", flaw, { hint });
    }
    this.#wasBlocked = true;
    this.#rental.onLastLook((found) => this.#judge(found.find((it) => it.id === id) ?? null));
    this.#watch(id).catch((error: unknown) => {
      if (!this.#rental.isOver) this.#fault("unreachable", messageOf(error));
    });
    return { id, resolver: null, probeAddresses: [] };
  }

  async #watch(id: string): Promise<void> {
    const account = await this.#rental.account();
    while (!this.#rental.isOver) {
      await sleep(LOOK_MS, null, { signal: this.#watching.signal });
      const sandbox = await account.find(id);
      // By now its end may be fumehood's own doing.
      if (this.#rental.isOver && sandbox?.state !== "started") return;
      this.#judge(sandbox);
    }
  }

  #judge(sandbox: RemoteSandbox | null): void {
    const flaw = sandbox && whyOpen(sandbox);
    if (flaw) this.#fault("drift", flaw);
    if (sandbox?.state !== "started") this.#fault("died", "Daytona has ended the sandbox");
  }

  #fault(kind: string, detail: string): void {
    if (this.#wasBlocked && !this.#watching.signal.aborted) this.#link.fault(kind, detail);
  }
}
