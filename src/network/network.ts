import { existsSync } from "node:fs";
import type { Attachment, Network } from "../contracts/network.ts";
import { LENIENT, nameFor, STRICT } from "../contracts/party.ts";
import { withDeadline } from "../errors/deadline.ts";
import { FumehoodError } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { Producer } from "../evidence/producer.ts";
import { Enclosure } from "../host/enclosure.ts";
import { attempt } from "../host/host.ts";
import { reclaim } from "../host/reclaim.ts";
import { countDiscards } from "./discards.ts";
import type { DriftWatch } from "./drift.ts";
import { GATEWAY_CHANNELS } from "./gateway-process.ts";
import { inspectTun } from "./tun.ts";
import { type NetworkOptions, Wiring } from "./wiring.ts";

/** How long the warden has to take the link down before the gateway is killed in its place. */
const CUT_MS = 1000;
const KILL_MS = 3000;
const COUNT_MS = 3000;

/** Where a driver on this machine finds the namespaces of an attachment. */
export interface LocalAttachment {
  userNamespace: string;
  netNamespace: string;
  /** The process that holds the tap, if there is one, and its descriptor for it. */
  tap?: { pid: number; fd: number } | undefined;
}

/** A run's network on this machine, from its admission to its teardown. */
export class NamespaceNetwork implements Network {
  readonly #options: NetworkOptions;
  readonly #wiring: Wiring;
  #producer: Producer | undefined;
  #enclosure: Enclosure | undefined;
  #drift: DriftWatch | undefined;
  #opening: Promise<Attachment> | undefined;
  #opened = false;
  #counted = false;
  #closed = false;

  constructor(options: NetworkOptions) {
    this.#options = options;
    this.#wiring = new Wiring(options);
  }

  async inspect(): Promise<Check[]> {
    const { host, gatewayScript } = this.#options;
    const needs = (path: string, detail: string, hint: string): string => {
      if (existsSync(path)) return "present";
      throw new FumehoodError("unsupported-host", detail, { hint });
    };
    const always = [
      host.inspectProgram("ip"),
      attempt("IPv6", () =>
        needs("/proc/net/if_inet6", "the kernel has no IPv6", "Boot without ipv6.disable=1."),
      ),
    ];
    if (gatewayScript === null) return always;
    return [
      ...always,
      host.inspectProgram("nft"),
      ...(this.#wiring.takesTap ? [attempt("tap", inspectTun)] : []),
      attempt("gateway", () =>
        needs(gatewayScript, `${gatewayScript} is missing`, "Build it with: npm run setup"),
      ),
    ];
  }

  open(): Promise<Attachment> {
    return (this.#opening ??= this.#open());
  }

  outline(): Promise<Attachment> {
    return Promise.race([this.open(), this.#wiring.outlined]);
  }

  locate(attachment: Attachment): LocalAttachment {
    const { workload, tap } = this.#wiring;
    if (attachment.id !== this.#options.link.runId || !this.#enclosure || !workload) {
      throw new FumehoodError("harness-fault", "the attachment is not this network's");
    }
    const userNamespace = `/proc/${this.#enclosure.warden.pid}/ns/user`;
    return { userNamespace, netNamespace: workload.path, tap };
  }

  async heartbeat({ leaseMs } = STRICT): Promise<void> {
    await this.#enclosure?.renew(leaseMs);
  }

  async cut(): Promise<string> {
    this.#close();
    const enclosure = this.#enclosure;
    if (this.#options.gatewayScript === null) return "there was no network";
    if (!enclosure) return "the network was not made yet";
    const stillUp = await withDeadline(enclosure.warden.request("cut"), CUT_MS, "the cut").catch(
      () => true,
    );
    if (!stillUp) return "the kernel says that the link is down";
    if (await enclosure.endChild(KILL_MS)) return "the warden failed, so the gateway was killed";
    throw new FumehoodError("harness-fault", "the link is still up, and the gateway still runs");
  }

  async finish(): Promise<void> {
    await this.#recordDiscards();
    if (!this.#closed && this.#opened) {
      // The warden sends its notices before it answers.
      await this.heartbeat();
      await this.#drift?.settled();
    }
    this.#close();
    await this.#producer?.close();
  }

  letGo(): void {
    this.#close();
    this.#wiring.hangUp();
    void this.#enclosure?.warden.dismiss();
  }

  async release(): Promise<Check[]> {
    this.letGo();
    await this.#enclosure?.warden.dismiss();
    return reclaim(this.#options.ledger.resources, this.#options.host.helper);
  }

  async #recordDiscards(): Promise<void> {
    const filtered = this.#opened && !this.#counted ? this.#wiring.filtered : undefined;
    this.#counted = true;
    if (!filtered) return;
    // The warden that reads the counters may be the very thing that has failed.
    const discards = await withDeadline(countDiscards(filtered), COUNT_MS, "counting").catch(() => [
      { what: "packets that the firewall may have dropped, which could not be counted", count: 0 },
    ]);
    for (const discarded of discards) this.#producer?.record("network.dropped", discarded);
  }

  #close(): void {
    this.#closed = true;
    this.#drift?.stop();
  }

  async #open(): Promise<Attachment> {
    if (this.#closed) throw new FumehoodError("not-running", "the run is over");
    const { host, ledger, link, gatewayScript } = this.#options;
    const enclosure = new Enclosure({
      name: gatewayScript === null ? "network" : "gateway",
      host,
      ledger,
      link,
      channels: gatewayScript === null ? 0 : GATEWAY_CHANNELS + (this.#wiring.role ? 1 : 0),
      onNotice: (_, [index]) => this.#drift?.notice(Number(String(index))),
    });
    this.#enclosure = enclosure;
    this.#producer = new Producer(link.runId, nameFor(link, "network"), link.evidence, (error) =>
      link.fault("evidence-lost", error.message),
    );
    await enclosure.renew(LENIENT.leaseMs);
    const { attachment, drift } = await (gatewayScript === null
      ? this.#wiring.seal(enclosure)
      : this.#wiring.intercept(enclosure, gatewayScript));
    this.#drift = drift;
    if (this.#closed) drift.stop();
    const reading = await drift.start();
    if (this.#closed) throw new FumehoodError("not-running", "the run is over");
    this.#producer.record("network.checked", reading);
    this.#opened = true;
    return attachment;
  }
}
