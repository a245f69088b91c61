import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import type { Host } from "../../host/host.ts";
import { HostFirewall } from "./firewall.ts";
import { linksCheck, otherLinks } from "./only-link.ts";
import { linksOf } from "./programs.ts";
import { RUNNER_TABLE, type RunnerLink, runnerRules } from "./rules.ts";

/** A runner's own firewall, and the check that its link to the router is the only one. */
export class HostGuard {
  readonly toRouter: RunnerLink;
  readonly #host: Host;
  readonly #firewall: HostFirewall;

  private constructor(host: Host, toRouter: RunnerLink, port: number) {
    this.toRouter = toRouter;
    this.#host = host;
    this.#firewall = new HostFirewall(host, RUNNER_TABLE, runnerRules(toRouter, port));
  }

  /** The rules shut out all else, SSH too. So a machine with another way in is left as it is. */
  static async find(host: Host, ends: Omit<RunnerLink, "link">, port: number): Promise<HostGuard> {
    const links = await linksOf(host);
    const own = links.find(({ addr_info }) => addr_info.some(({ local }) => local === ends.runner));
    if (!own) {
      throw new FumehoodError("unsupported-host", `no link has this runner's address`, {
        hint: `Give the link to the router the address ${ends.runner}/30.`,
      });
    }
    const others = otherLinks(links, own.ifname);
    if (others.length > 0) {
      throw new FumehoodError(
        "unsupported-host",
        `this host has other links: ${others.join(", ")}`,
        {
          hint: "A runner's only link leads to its router. Unplug the others, and take them down.",
        },
      );
    }
    return new HostGuard(host, { ...ends, link: own.ifname }, port);
  }

  raise(): Promise<void> {
    return this.#firewall.load();
  }

  async look(): Promise<Check[]> {
    const [reading, links] = await Promise.all([
      this.#firewall.read().catch(() => undefined),
      linksOf(this.#host),
    ]);
    const ok = reading?.intact ?? false;
    if (!ok) await this.#firewall.load();
    return [
      {
        name: "host firewall",
        ok,
        detail: ok ? "as it was loaded" : "it was changed or removed, and has been loaded again",
      },
      linksCheck(otherLinks(links, this.toRouter.link)),
    ];
  }
}
