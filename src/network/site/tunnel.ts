import type { Tunnel } from "../../contracts/network.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import type { Host } from "../../host/host.ts";
import { NEW_LINK } from "../plan.ts";
import type { Trunk } from "../wiring.ts";
import type { Border } from "./border.ts";
import { ipOnHost } from "./programs.ts";
import type { RunnerLink } from "./rules.ts";

/**
 * The command that makes one end of a tunnel. The link is born in the namespace at `path`, and its
 * socket stays in the host's, where nothing in that namespace can reach it.
 */
export function tunnelCommand(
  path: string,
  { port, vni }: Tunnel,
  { link, local, remote }: { link: string; local: string; remote: string },
): string {
  const ends = `local ${local} remote ${remote} dev ${link} dstport ${port}`;
  return `link add ${NEW_LINK} netns ${path} type vxlan id ${vni} ${ends} nolearning`;
}

/** Joins one gateway on the router to its workload on a runner. */
export class RunnerTrunk implements Trunk {
  readonly #host: Host;
  readonly #border: Border;
  readonly #to: RunnerLink & { attach: "tunnel" | "bridged" };
  #opening: Promise<Tunnel> | undefined;
  #closing: Promise<void> | undefined;

  constructor(host: Host, border: Border, to: RunnerLink & { attach: "tunnel" | "bridged" }) {
    this.#host = host;
    this.#border = border;
    this.#to = to;
  }

  async lay(path: string): Promise<Tunnel | undefined> {
    const { link, router, runner, attach } = this.#to;
    if (this.#closing) throw new FumehoodError("not-running", "the run is over");
    if (attach === "bridged") {
      await ipOnHost(this.#host, [
        `link add ${NEW_LINK} netns ${path} link ${link} type macvlan mode private`,
      ]);
      return undefined;
    }
    const tunnel = await (this.#opening = this.#border.openTunnel(link));
    const ends = { link, local: router, remote: runner };
    await ipOnHost(this.#host, [tunnelCommand(path, tunnel, ends)]);
    return tunnel;
  }

  /** Resolves once the router's rules let nothing of this tunnel through. */
  close(): Promise<void> {
    const closed = async (): Promise<void> => {
      const tunnel = await this.#opening;
      if (tunnel) await this.#border.closeTunnel(this.#to.link, tunnel);
    };
    return (this.#closing ??= closed());
  }

  async release(): Promise<Check[]> {
    await this.close();
    if (!this.#opening) return [];
    return [{ name: "tunnel", ok: true, detail: "the kernel removed it from the router's rules" }];
  }
}
