import type { Duplex } from "node:stream";
import type { Attachment, Tunnel } from "../contracts/network.ts";
import type { ControlLink } from "../contracts/party.ts";
import type { Enclosure } from "../host/enclosure.ts";
import type { Host } from "../host/host.ts";
import type { Ledger } from "../host/ledger.ts";
import { dhcpAnswers } from "./dhcp.ts";
import { DriftWatch } from "./drift.ts";
import { GATEWAY_CHANNELS, stageGateway, startGateway, UPLINK_SOCKET } from "./gateway-process.ts";
import { PORTER_SOCKET, type ServiceRole, SWITCHBOARD_SOCKET } from "./gateway-process.ts";
import { Namespace } from "./namespace.ts";
import { GATEWAY_LINK, guestRules, type NetworkPlan, planGatewaySide } from "./plan.ts";
import { planNetwork, planWorkloadSide, RULES, rulesForService } from "./plan.ts";
import type { Switchboard } from "./switchboard.ts";
import { TUN } from "./tun.ts";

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
  /** Makes the gateway's link, as `NEW_LINK`, in the namespace at `path`. A bridged one has no tunnel. */
  lay(path: string): Promise<Tunnel | undefined>;
}

export interface GatewayChannels {
  control: Duplex;
  evidence: Duplex;
  uplink: Duplex;
  /** The path of the socket on which the gateway takes the uplink's connections. */
  uplinkSocket: string;
}

interface Built {
  attachment: Attachment;
  drift: DriftWatch;
}

/**
 * Builds a run's network: a namespace for the workload and, unless it is sealed, a link from there
 * to a namespace for the gateway. Neither has any other link. With a tap, the link ends in a
 * descriptor, and the workload's namespace stays empty.
 */
export class Wiring {
  workload: Namespace | undefined;
  /** The namespace that has the firewall's rules. */
  filtered: Namespace | undefined;
  tap: { pid: number; fd: number } | undefined;
  #onOutlined: (attachment: Attachment) => void = () => undefined;
  /** Resolves as soon as an empty sandbox can be built, if that is before the network is whole. */
  readonly outlined = new Promise<Attachment>((resolve) => (this.#onOutlined = resolve));
  readonly #options: NetworkOptions;
  #hangUp: (() => void) | undefined;

  constructor(options: NetworkOptions) {
    this.#options = options;
  }

  get takesTap(): boolean {
    return (this.#options.plug ?? "veth") !== "veth" && !this.#options.trunk;
  }

  /** Leaves the switchboard. */
  hangUp(): void {
    this.#hangUp?.();
    this.#hangUp = undefined;
  }

  async seal(enclosure: Enclosure): Promise<Built> {
    await enclosure.enterUserNamespace();
    this.workload = await this.#namespace("the workload's network", enclosure);
    const { probeAddresses } = planNetwork();
    const attachment = { id: this.#options.link.runId, resolver: null, probeAddresses };
    this.#onOutlined(attachment);
    await this.workload.build(planWorkloadSide(null));
    const drift = new DriftWatch([this.workload], null, (why) => this.#drifted(why));
    return { attachment, drift };
  }

  async intercept(enclosure: Enclosure, script: string): Promise<Built> {
    const { warden } = enclosure;
    const files = { helper: this.#options.host.helper, script };
    const { tun, ...staged } = await enclosure.setStage(async () => ({
      ...(await stageGateway(enclosure, files, this.role)),
      tun: this.takesTap ? await enclosure.lendDevice(TUN) : null,
    }));
    const { trunk } = this.#options;
    const workload = trunk ? undefined : await this.#namespace("the workload's network", enclosure);
    const gateway = await this.#namespace("the gateway's network", enclosure);
    this.workload = workload;
    this.filtered = gateway;
    // Node takes longest to start, so it goes first.
    await startGateway(enclosure, staged);
    this.#options.onGateway({
      control: warden.channel(0),
      evidence: warden.channel(1),
      uplink: warden.channel(2),
      uplinkSocket: `${enclosure.stage}/${UPLINK_SOCKET}`,
    });

    const plan = planNetwork();
    const isService = this.role === "service";
    this.#hangUp = this.#options.switchboard?.plugIn(this.#options.link, {
      requests: warden.channel(GATEWAY_CHANNELS),
      socket: `${enclosure.stage}/${SWITCHBOARD_SOCKET}`,
      porter: `${enclosure.stage}/${PORTER_SOCKET}`,
      address: plan.workload.v4,
    });
    if (tun !== null) {
      this.tap = { pid: warden.pid, fd: await warden.request("new-tap", tun, GATEWAY_LINK) };
    }
    const tunnel = await trunk?.lay(gateway.path);
    if (trunk) await gateway.nameNewLink(GATEWAY_LINK);
    // Without a veth, the far end of the link is set up by somebody who is not trusted.
    const peer = this.tap ? undefined : workload;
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

  get role(): ServiceRole {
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
