import type { Attachment, Tunnel } from "../../contracts/network.ts";
import { type ControlLink, LENIENT, STRICT } from "../../contracts/party.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { Enclosure } from "../../host/enclosure.ts";
import { attempt, type Host } from "../../host/host.ts";
import type { Ledger } from "../../host/ledger.ts";
import { reclaim } from "../../host/reclaim.ts";
import { DriftWatch } from "../drift.ts";
import { Namespace } from "../namespace.ts";
import type { LocalAttachment } from "../network.ts";
import { inspectTun, TUN } from "../tun.ts";
import { planWorkloadSide, WORKLOAD_LINK } from "../plan.ts";
import { ipOnHost } from "./programs.ts";
import type { RunnerLink } from "./rules.ts";
import { tunnelCommand } from "./tunnel.ts";

const TAP_LINK = "tap0";
/** No frame is addressed to the links of a guest's wire. These only make them known to the plan. */
const WIRE_MACS = { [WORKLOAD_LINK]: "02:00:00:00:00:01", [TAP_LINK]: "02:00:00:00:00:02" };

const pass = (from: string, to: string): string => `
  chain from_${from} { type filter hook ingress device "${from}" priority 0; fwd to "${to}"; }`;

const WIRE = `table netdev wire {${pass(TAP_LINK, WORKLOAD_LINK)}${pass(WORKLOAD_LINK, TAP_LINK)}\n}\n`;

export interface OutletOptions {
  host: Host;
  ledger: Ledger;
  link: ControlLink;
  toRouter: RunnerLink;
  /** True for a virtual machine on a network. */
  takesTap: boolean;
}

/** A workload's network on a runner: a namespace whose only link is its tunnel, if it has one. */
export class Outlet {
  readonly #options: OutletOptions;
  #enclosure: Enclosure | undefined;
  #drift: DriftWatch | undefined;
  #opening: Promise<void> | undefined;
  #located: LocalAttachment | undefined;
  #closed = false;

  constructor(options: OutletOptions) {
    this.#options = options;
  }

  inspect(): Check[] {
    return this.#options.takesTap ? [attempt("tap", inspectTun)] : [];
  }

  open(attachment: Attachment): Promise<void> {
    return (this.#opening ??= this.#open(attachment));
  }

  locate(): LocalAttachment {
    if (this.#located) return this.#located;
    throw new FumehoodError("harness-fault", "the workload's network is not made yet");
  }

  async heartbeat({ leaseMs } = STRICT): Promise<void> {
    await this.#enclosure?.renew(leaseMs);
  }

  /** Looks into the last notices, and watches no more. */
  async close(): Promise<void> {
    this.#closed = true;
    await this.#drift?.settled();
    this.#drift?.stop();
  }

  async release(): Promise<Check[]> {
    this.#closed = true;
    this.#drift?.stop();
    await this.#enclosure?.warden.dismiss();
    return reclaim(this.#options.ledger.resources, this.#options.host.helper);
  }

  async #open({ link: ends, tunnel }: Attachment): Promise<void> {
    if (this.#closed) throw new FumehoodError("not-running", "the run is over");
    const { host, ledger, link, takesTap } = this.#options;
    const onNotice = (_: string, [index]: Buffer[]): void =>
      this.#drift?.notice(Number(String(index)));
    const enclosure = new Enclosure({ name: "outlet", host, ledger, link, channels: 0, onNotice });
    const { warden } = (this.#enclosure = enclosure);
    await enclosure.renew(LENIENT.leaseMs);
    const tun = takesTap ? await enclosure.setStage(() => enclosure.lendDevice(TUN)) : null;
    if (tun === null) await enclosure.enterUserNamespace();

    const workload = await Namespace.create("the workload's network", warden, host, ledger);
    const wire = tun && (await Namespace.create("the guest's wire", warden, host, ledger));
    let tap: LocalAttachment["tap"];
    if (tunnel && ends && wire) {
      tap = { pid: warden.pid, fd: await warden.request("new-tap", tun, TAP_LINK) };
      await this.#lay(wire, tunnel);
      await Promise.all([buildWire(wire), workload.build(planWorkloadSide(null))]);
    } else if (tunnel && ends) {
      await this.#lay(workload, tunnel);
      const { commands, facts } = planWorkloadSide(ends);
      const named = `link set ${WORKLOAD_LINK} address ${ends.workload.mac}`;
      await workload.build({ commands: [named, ...commands], facts });
    } else {
      await workload.build(planWorkloadSide(null));
    }
    if (tunnel) await warden.request("guard-link", WORKLOAD_LINK);

    const namespaces = wire ? [workload, wire] : [workload];
    this.#drift = new DriftWatch(namespaces, null, (why) => link.fault("drift", why));
    if (this.#closed) this.#drift.stop();
    await this.#drift.start();
    const userNamespace = `/proc/${warden.pid}/ns/user`;
    this.#located = { userNamespace, netNamespace: workload.path, tap };
  }

  async #lay(namespace: Namespace, tunnel: Tunnel): Promise<void> {
    const { link, runner, router } = this.#options.toRouter;
    const ends = { link, local: runner, remote: router };
    await ipOnHost(this.#options.host, [tunnelCommand(namespace.path, tunnel, ends)]);
    await namespace.nameNewLink(WORKLOAD_LINK);
  }
}

/** Hands each frame of the tap to the tunnel and back. The namespace itself has no address. */
async function buildWire(wire: Namespace): Promise<void> {
  const links = Object.entries(WIRE_MACS);
  await wire.build({
    commands: links.flatMap(([name, mac]) => [
      `link set ${name} address ${mac} addrgenmode none`,
      `link set ${name} up`,
    ]),
    facts: ["link lo down", ...links.map(([name, mac]) => `link ${name} up ${mac}`)],
  });
  await wire.nft(["--file", "-"], WIRE);
}
