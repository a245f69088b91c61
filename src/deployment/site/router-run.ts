import type { Network } from "../../contracts/network.ts";
import { type ControlLink, nameFor } from "../../contracts/party.ts";
import { EMERGENCY_CUT, TRESPASS } from "../../contracts/site.ts";
import type { Uplink } from "../../contracts/uplink.ts";
import type { Check } from "../../evidence/events.ts";
import { Producer } from "../../evidence/producer.ts";
import { Host } from "../../host/host.ts";
import type { Border } from "../../network/site/border.ts";
import { RunnerTrunk } from "../../network/site/tunnel.ts";
import { Switchboard } from "../../network/switchboard.ts";
import { endsOf, type RunnerConfig } from "../../site/config.ts";
import { RelayingUplink } from "../../uplink/uplink.ts";
import { ledgerFile } from "../halt.ts";
import type { Installation } from "../installation.ts";
import { wireNetwork } from "../sandbox.ts";
import { LoopbackPorts } from "./loopback.ts";
import { GATEWAY, NETWORK, type RouterOrder, type RouterService, UPLINK } from "./protocol.ts";
import type { Tenancy } from "./tenancy.ts";

const STRAY = "packets that the runner's own host sent, outside any tunnel";

export interface RouterSetting {
  installation: Installation;
  border: Border;
  runner: RunnerConfig;
  /** Addresses that no rule of any manifest can reach. */
  barred: string[];
  /** The router's own checks, as they are now. */
  checks(): Check[];
}

/** One run on the router: its gateways, its uplink, and the router's own chain of records. */
export class RouterRun {
  readonly tenancy: Tenancy;
  readonly loopback: LoopbackPorts;
  readonly #setting: RouterSetting;
  readonly #link: ControlLink;
  readonly #producer: Producer;
  readonly #uplink: RelayingUplink | null = null;
  readonly #switchboard: Switchboard | undefined;
  readonly #deniedBefore: number;
  readonly #told = new Set<string>();

  /** `deniedBefore` is the count of the runner's link as the run begins. */
  constructor(tenancy: Tenancy, setting: RouterSetting, order: RouterOrder, deniedBefore: number) {
    this.tenancy = tenancy;
    this.loopback = new LoopbackPorts(tenancy);
    this.#setting = setting;
    this.#deniedBefore = deniedBefore;
    const link = (this.#link = tenancy.linkFor("router"));
    this.#producer = new Producer(tenancy.runId, "router", link.evidence, (error) =>
      link.fault("evidence-lost", error.message),
    );
    // The rules name every runner of the site, which is nothing for one run's bundle.
    this.#producer.record("network.checked", { checks: setting.checks(), state: "" });
    tenancy.owe(() => this.#account());

    if (order.services.length > 0) this.#switchboard = new Switchboard(order.services);
    if (!order.hasUplink) return;
    const uplink = (this.#uplink = new RelayingUplink({
      link: tenancy.linkFor("uplink"),
      ledgerFile: ledgerFile(tenancy.ledgers, "uplink"),
    }));
    const release = tenancy.owe(() => uplink.release());
    tenancy.visit.expose<Uplink>("uplink", uplink, UPLINK, {
      release,
      start({ policy, ...config }) {
        const deny = [...policy.deny, ...setting.barred.map((host) => ({ host }))];
        return uplink.start({ ...config, policy: { ...policy, deny } });
      },
    });
  }

  wire({ companion, dhcp }: Parameters<RouterService["wire"]>[0]): void {
    const { tenancy } = this;
    const { installation, border, runner } = this.#setting;
    const host = new Host(installation.helper);
    const trunk = new RunnerTrunk(host, border, { ...runner, ...endsOf(runner) });
    const { network, gateway } = wireNetwork(tenancy, {
      ...{ host, installation, companion, trunk, sealed: false },
      uplink: companion === undefined ? this.#uplink : null,
      switchboard: this.#switchboard,
      plug: dhcp || runner.attach === "bridged" ? "tap with DHCP" : "tap",
    });
    tenancy.visit.expose(nameFor({ companion }, "gateway"), gateway, GATEWAY);
    tenancy.visit.expose<Network>(nameFor({ companion }, "network"), network, NETWORK, {
      inspect: async () =>
        [...host.inspect(), host.inspectProgram("bwrap"), ...(await network.inspect())].map(
          (check) => ({ ...check, name: `router: ${check.name}` }),
        ),
      cut: async () => (await Promise.all([network.cut(), trunk.close()]))[0],
      release: tenancy.owe(async () =>
        (await Promise.all([network.release(), trunk.release()])).flat(),
      ),
    });
  }

  /** After each round of the router's checks. */
  review(failure: Check | undefined, isCut: boolean): void {
    if (failure) this.#fault("drift", `${failure.name}: ${failure.detail}`);
    if (isCut) this.#fault(EMERGENCY_CUT, `${this.tenancy.runner} was cut off at the router`);
    // The runner's own firewall stops these, so somebody on that host has gone around it.
    const strays = this.#setting.border.denied(this.#setting.runner.link) - this.#deniedBefore;
    if (strays > 0) this.#fault(TRESPASS, `${strays} ${STRAY}`);
  }

  #fault(kind: string, detail: string): void {
    if (this.#told.has(kind)) return;
    this.#told.add(kind);
    this.#link.fault(kind, detail);
  }

  /** What the router itself saw of the run. A runner has no say in it. */
  async #account(): Promise<Check[]> {
    const { border, runner } = this.#setting;
    const { intact, denied } = await border.recount(runner.link);
    const count = Math.max(0, denied - this.#deniedBefore);
    if (count > 0) this.#producer.record("network.dropped", { what: STRAY, count });
    await this.#producer.close();
    const failed = this.#setting.checks().find(({ ok }) => !ok);
    const doubt = failed ? `${failed.name}: ${failed.detail}` : "the firewall rules were changed";
    const held = intact && !failed;
    return [
      { name: "the router's rules", ok: held, detail: held ? "they held throughout" : doubt },
      {
        name: "the runner's conduct",
        ok: count === 0,
        detail: `the router denied ${count} ${STRAY}`,
        ...(count > 0 && {
          hint: "Take the runner for breached: install it anew, with a new key.",
        }),
      },
    ];
  }
}
