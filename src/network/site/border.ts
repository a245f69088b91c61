import { randomInt } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import type { Tunnel } from "../../contracts/network.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import type { Host } from "../../host/host.ts";
import { eventually, ifVisible } from "../../host/processes.ts";
import { HostFirewall } from "./firewall.ts";
import { type HostLink, ipOnHost, linksOf } from "./programs.ts";
import { counterOf, ROUTER_TABLE, routerRules, type RunnerLink } from "./rules.ts";
import { SENTINEL_LINK, TUNNEL_PORTS } from "./rules.ts";
import { Sentinel } from "./sentinel.ts";

/** The kernel may count a packet a moment after it was sent. */
const COUNT_MS = 2000;
/** A new link drops what is sent before the kernel has noticed its carrier. */
const SETTLE_MS = 10_000;

const forwardingOf = (link: string): string => `/proc/sys/net/ipv4/conf/${link}/forwarding`;
/** Under IPv6 this decides for every link, whatever the link's own setting is. */
const IPV6_FORWARDING = "/proc/sys/net/ipv6/conf/all/forwarding";

const isOn = (setting: string): boolean =>
  (ifVisible(() => readFileSync(setting, "latin1"))?.trim() ?? "0") !== "0";

function whyUnfit({ link, router }: RunnerLink, links: HostLink[]): string | undefined {
  const found = links.find(({ ifname }) => ifname === link);
  if (!found) return "does not exist";
  const other = found.addr_info.find((it) => it.scope !== "link" && it.local !== router);
  if (other) return `has the address ${other.local}, so it is in use`;
  const child = links.find((it) => it.link === link);
  return child && `carries ${child.ifname}, which its runner could tag frames into`;
}

export interface BorderPlan {
  runners: readonly RunnerLink[];
  /** Links that a runner was once on. All that comes from one is denied. */
  former: readonly string[];
  /** On which the runners listen for control. */
  port: number;
  /** Addresses that no runner may reach, by what they are. */
  forbidden: Record<string, readonly string[]>;
}

/** The router's side of every runner's link. */
export class Border {
  readonly firewall: HostFirewall;
  readonly #host: Host;
  readonly #plan: BorderPlan;
  readonly #ports = new Set<number>();
  #sentinel: Sentinel | undefined;
  #counters = new Map<string, number>();

  constructor(host: Host, plan: BorderPlan) {
    this.#host = host;
    this.#plan = plan;
    this.firewall = new HostFirewall(
      host,
      ROUTER_TABLE,
      routerRules(plan.runners, plan.port, plan.former),
    );
  }

  /** The rules come first. A link that is somebody else's is left alone, and stops the router. */
  async raise(): Promise<void> {
    const { runners, port, former } = this.#plan;
    const links = await linksOf(this.#host);
    const fit = runners.filter((it) => whyUnfit(it, links) === undefined);
    const unfit = runners.find((it) => !fit.includes(it));
    if (unfit) {
      if (fit.length > 0)
        await new HostFirewall(this.#host, ROUTER_TABLE, routerRules(fit, port, former)).load();
      throw new FumehoodError(
        "unsupported-host",
        `the runner's link ${unfit.link} ${whyUnfit(unfit, links)}`,
        {
          hint: "Give each runner an interface or VLAN of its own on the router, with no address.",
        },
      );
    }
    await this.firewall.load();
    for (const { link } of runners) {
      writeFileSync(forwardingOf(link), "0");
      // It answers ARP only for this link's own address, and only to the runner's subnet.
      writeFileSync(`/proc/sys/net/ipv4/conf/${link}/arp_ignore`, "2");
    }
    await ipOnHost(
      this.#host,
      this.#plan.runners.flatMap(({ link, router }) => [
        `address replace ${router}/30 dev ${link}`,
        `link set ${link} up`,
      ]),
    );
    const sentinel = (this.#sentinel = await Sentinel.post(this.#host));
    await eventually(async () => {
      await sentinel.knock(this.#plan.runners.map(({ router }) => router));
      return (await this.recount(SENTINEL_LINK)).denied > 0;
    }, SETTLE_MS);
  }

  /** How many packets of a link the rules had denied at the last reading. */
  denied(link: string): number {
    return this.#counters.get(counterOf(link)) ?? 0;
  }

  async recount(link: string): Promise<{ denied: number; intact: boolean }> {
    const { counters, intact } = await this.firewall.read();
    this.#counters = counters;
    return { denied: this.denied(link), intact };
  }

  /** Reads the rules and links back, and tries them. */
  async look(): Promise<Check[]> {
    const { runners, forbidden } = this.#plan;
    const targets = { ...forbidden, peers: runners.map(({ runner }) => runner) };
    const before = this.denied(SENTINEL_LINK);
    const sent = (await this.#sentinel?.knock(Object.values(targets).flat())) ?? 0;
    const [reading, links] = await Promise.all([
      this.firewall.read().catch(() => undefined),
      linksOf(this.#host),
    ]);
    if (!reading?.intact) {
      await this.firewall.load();
      this.#counters.clear();
      const detail = "they were changed or removed, and have been loaded again";
      return [{ name: "firewall rules", ok: false, detail }];
    }
    this.#counters = reading.counters;
    const stopped = (): number => this.denied(SENTINEL_LINK) - before;
    const isCounted = async (): Promise<boolean> =>
      stopped() >= sent || (await this.recount(SENTINEL_LINK)).denied - before >= sent;
    const ok = sent > 0 && (await eventually(isCounted, COUNT_MS));

    // A bridge would pass frames on before the rules saw them.
    const leaky = runners.filter(
      ({ link }) =>
        links.some((it) => it.link === link || (it.ifname === link && it.master !== undefined)) ||
        isOn(forwardingOf(link)),
    );
    const leak =
      leaky.length > 0
        ? `${leaky.map(({ link }) => link).join(", ")} forwards, is in a bridge, or carries another link`
        : isOn(IPV6_FORWARDING) && "every link forwards: set net.ipv6.conf.all.forwarding to 0";
    const names = Object.keys(targets).join(", ");
    return [
      { name: "firewall rules", ok: true, detail: "as they were loaded" },
      { name: "links", ok: !leak, detail: leak || "none forwards, and none is in a bridge" },
      {
        name: "forbidden hosts",
        ok,
        detail: `the rules stopped ${Math.min(stopped(), sent)} of ${sent} probes to: ${names}`,
      },
    ];
  }

  /** Lets one more tunnel through on this link. */
  async openTunnel(link: string): Promise<Tunnel> {
    const { first, last } = TUNNEL_PORTS;
    if (this.#ports.size > (last - first) / 2) {
      throw new FumehoodError("refused", "the router has too many tunnels open");
    }
    let port: number;
    do port = randomInt(first, last + 1);
    while (this.#ports.has(port));
    this.#ports.add(port);
    await this.firewall.setTunnel(link, port, true);
    return { port, vni: randomInt(1, 2 ** 24) };
  }

  async closeTunnel(link: string, { port }: Tunnel): Promise<void> {
    await this.firewall.setTunnel(link, port, false);
    this.#ports.delete(port);
  }

  /** The rules stay. */
  async leave(): Promise<void> {
    await this.#sentinel?.dismiss();
  }
}
