import { accessSync, constants, existsSync } from "node:fs";
import type { Duplex } from "node:stream";
import type { Attachment, Network, Tunnel } from "../contracts/network.ts";
import { type ControlLink, LENIENT, nameFor, STRICT } from "../contracts/party.ts";
import { withDeadline } from "../errors/deadline.ts";
import { FumehoodError } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { Producer } from "../evidence/producer.ts";
import { Enclosure } from "../host/enclosure.ts";
import { attempt, type Host } from "../host/host.ts";
import type { Ledger } from "../host/ledger.ts";
import { reclaim } from "../host/reclaim.ts";
import { countDiscards } from "./discards.ts";
import { dhcpAnswers } from "./dhcp.ts";
import { DriftWatch } from "./drift.ts";
import { GATEWAY_CHANNELS, stageGateway, startGateway, UPLINK_SOCKET } from "./gateway-process.ts";
import { PORTER_SOCKET, type ServiceRole, SWITCHBOARD_SOCKET } from "./gateway-process.ts";
import { Namespace } from "./namespace.ts";
import { GATEWAY_LINK, guestRules, type NetworkPlan, planGatewaySide } from "./plan.ts";
import { planNetwork, planWorkloadSide, RULES, rulesForService } from "./plan.ts";
import type { Switchboard } from "./switchboard.ts";

/** How long the warden has to take the link down before the gateway is killed in its place. */
const CUT_MS = 1000;
const KILL_MS = 3000;
const COUNT_MS = 3000;
export const TUN = "/dev/net/tun";

export interface NetworkOptions {
  host: Host;
  ledger: Ledger;
  link: ControlLink;
  /** The gateway's script. Null makes a sealed network: a loopback link and nothing else. */
  gatewayScript: string | null;
  /** Present if the run has services. */
  switchboard?: Switchboard | undefined;
  /** What the workload is plugged in by. A virtual machine takes a tap. Default: a veth. */
  plug?: "veth" | "tap" | "tap with DHCP";
  /** Present if the workload is on another host. */
  trunk?: Trunk | undefined;
  /** Takes the gateway's channels, as soon as they exist. */
  onGateway(channels: GatewayChannels): void;
}

/** The way to a workload on another host. */
export interface Trunk {
  /** Makes the gateway's link in the namespace at `path`. A bridged one has no tunnel. */
  lay(path: string, link: string): Promise<Tunnel | undefined>;
}

export interface GatewayChannels {
  control: Duplex;
  evidence: Duplex;
  uplink: Duplex;
  /** The path of the socket on which the gateway takes the uplink's connections. */
  uplinkSocket: string;
}

/** Where a driver on this machine finds the namespaces of an attachment. */
export interface LocalAttachment {
  userNamespace: string;
  netNamespace: string;
  /** The process that holds the tap, if there is one, and its descriptor for it. */
  tap?: { pid: number; fd: number } | undefined;
}

/**
 * A run's network on this machine: a namespace for the workload and, unless it is sealed, a link
 * from there to a namespace for the gateway. Neither has any other link. With a tap, the
 * link ends in a descriptor, and the workload's namespace stays empty.
 */
export class NamespaceNetwork implements Network {
  readonly #options: NetworkOptions;
  #producer: Producer | undefined;
  #enclosure: Enclosure | undefined;
  #workload: Namespace | undefined;
  #filtered: Namespace | undefined;
  #tap: LocalAttachment["tap"];
  #drift: DriftWatch | undefined;
  #opening: Promise<Attachment> | undefined;
  #onOutlined: (attachment: Attachment) => void = () => undefined;
  readonly #outlined = new Promise<Attachment>((resolve) => (this.#onOutlined = resolve));
  #hangUp: (() => void) | undefined;
  #opened = false;
  #closed = false;

  constructor(options: NetworkOptions) {
    this.#options = options;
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
      ...(this.#takesTap ? [attempt("tap", inspectTun)] : []),
      attempt("gateway", () =>
        needs(gatewayScript, `${gatewayScript} is missing`, "Build it with: npm run setup"),
      ),
    ];
  }

  open(): Promise<Attachment> {
    return (this.#opening ??= this.#open());
  }

  outline(): Promise<Attachment> {
    return Promise.race([this.open(), this.#outlined]);
  }

  locate(attachment: Attachment): LocalAttachment {
    if (attachment.id !== this.#options.link.runId || !this.#enclosure || !this.#workload) {
      throw new FumehoodError("harness-fault", "the attachment is not this network's");
    }
    const userNamespace = `/proc/${this.#enclosure.warden.pid}/ns/user`;
    return { userNamespace, netNamespace: this.#workload.path, tap: this.#tap };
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
    this.#hangUp?.();
    this.#hangUp = undefined;
    void this.#enclosure?.warden.dismiss();
  }

  async release(): Promise<Check[]> {
    this.letGo();
    await this.#enclosure?.warden.dismiss();
    return reclaim(this.#options.ledger.resources, this.#options.host.helper);
  }

  get #takesTap(): boolean {
    return (this.#options.plug ?? "veth") !== "veth" && !this.#options.trunk;
  }

  async #recordDiscards(): Promise<void> {
    const filtered = this.#opened ? this.#filtered : undefined;
    this.#filtered = undefined;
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
      channels: gatewayScript === null ? 0 : GATEWAY_CHANNELS + (this.#role ? 1 : 0),
      onNotice: (_, [index]) => this.#drift?.notice(Number(String(index))),
    });
    this.#enclosure = enclosure;
    this.#producer = new Producer(link.runId, nameFor(link, "network"), link.evidence, (error) =>
      link.fault("evidence-lost", error.message),
    );
    await enclosure.renew(LENIENT.leaseMs);
    const { attachment, drift } = await (gatewayScript === null
      ? this.#seal(enclosure)
      : this.#intercept(enclosure, gatewayScript));
    this.#drift = drift;
    if (this.#closed) drift.stop();
    const reading = await drift.start();
    if (this.#closed) throw new FumehoodError("not-running", "the run is over");
    this.#producer.record("network.checked", reading);
    this.#opened = true;
    return attachment;
  }

  async #seal(enclosure: Enclosure): Promise<Built> {
    await enclosure.enterUserNamespace();
    this.#workload = await this.#namespace("the workload's network", enclosure);
    const { probeAddresses } = planNetwork();
    const attachment = { id: this.#options.link.runId, resolver: null, probeAddresses };
    this.#onOutlined(attachment);
    await this.#workload.build(planWorkloadSide(null));
    const drift = new DriftWatch([this.#workload], null, (why) => this.#drifted(why));
    return { attachment, drift };
  }

  async #intercept(enclosure: Enclosure, script: string): Promise<Built> {
    const { warden } = enclosure;
    const files = { helper: this.#options.host.helper, script };
    const { tun, ...staged } = await enclosure.setStage(async () => ({
      ...(await stageGateway(enclosure, files, this.#role)),
      tun: this.#takesTap ? await enclosure.lendDevice(TUN) : null,
    }));
    const { trunk } = this.#options;
    const workload = trunk ? undefined : await this.#namespace("the workload's network", enclosure);
    const gateway = await this.#namespace("the gateway's network", enclosure);
    this.#workload = workload;
    this.#filtered = gateway;
    // Node takes longest to start, so it goes first.
    await startGateway(enclosure, staged);
    this.#options.onGateway({
      control: warden.channel(0),
      evidence: warden.channel(1),
      uplink: warden.channel(2),
      uplinkSocket: `${enclosure.stage}/${UPLINK_SOCKET}`,
    });

    const plan = planNetwork();
    const isService = this.#role === "service";
    this.#hangUp = this.#options.switchboard?.plugIn(this.#options.link, {
      requests: warden.channel(GATEWAY_CHANNELS),
      socket: `${enclosure.stage}/${SWITCHBOARD_SOCKET}`,
      porter: `${enclosure.stage}/${PORTER_SOCKET}`,
      address: plan.workload.v4,
    });
    if (tun !== null) {
      this.#tap = { pid: warden.pid, fd: await warden.request("new-tap", tun, GATEWAY_LINK) };
    }
    const tunnel = await trunk?.lay(gateway.path, GATEWAY_LINK);
    // Without a veth, the far end of the link is set up by somebody who is not trusted.
    const peer = this.#tap ? undefined : workload;
    const further = peer ? "" : await this.#admitGuest(enclosure, plan);
    const attachment = {
      id: this.#options.link.runId,
      resolver: plan.gateway.v4,
      probeAddresses: plan.probeAddresses,
      ...(isService && { address: plan.workload.v4 }),
      ...(!peer && { link: { gateway: plan.gateway, workload: plan.workload } }),
      ...(tunnel && { tunnel }),
    };
    // A guest's kernel speaks as soon as it boots, so that has to wait for the rules.
    if (peer) this.#onOutlined(attachment);
    await Promise.all([
      gateway.nft(["--file", "-"], `${isService ? rulesForService(plan) : RULES}${further}\n`),
      gateway
        .build(planGatewaySide(plan, peer?.handle ?? null))
        .then(() => warden.request("guard-link", GATEWAY_LINK))
        .then(() => workload?.build(planWorkloadSide(peer ? plan : null))),
    ]);
    const namespaces = workload ? [workload, gateway] : [gateway];
    return { attachment, drift: new DriftWatch(namespaces, gateway, (why) => this.#drifted(why)) };
  }

  get #role(): ServiceRole {
    const { switchboard, link } = this.#options;
    return switchboard && (switchboard.serves(link.companion) ? "service" : "caller");
  }

  /** Resolves with the firewall rules for a link that can carry any packet. */
  async #admitGuest({ warden }: Enclosure, plan: NetworkPlan): Promise<string> {
    const dhcp = this.#options.plug === "tap with DHCP";
    if (dhcp) await warden.request("serve-dhcp", GATEWAY_LINK, ...dhcpAnswers(plan));
    return guestRules(plan, dhcp);
  }

  #namespace(name: string, enclosure: Enclosure): Promise<Namespace> {
    return Namespace.create(name, enclosure.warden, this.#options.host, this.#options.ledger);
  }

  #drifted(detail: string): void {
    this.#options.link.fault("drift", detail);
  }
}

export function inspectTun(): string {
  try {
    accessSync(TUN, constants.R_OK | constants.W_OK);
    return TUN;
  } catch (cause) {
    throw new FumehoodError("unsupported-host", `this user cannot open ${TUN}`, {
      hint: `Give it the usual rights with: sudo chmod 666 ${TUN}. A sealed run does without it.`,
      cause,
    });
  }
}

interface Built {
  attachment: Attachment;
  drift: DriftWatch;
}
