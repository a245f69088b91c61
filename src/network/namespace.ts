import type { Host } from "../host/host.ts";
import type { Ledger } from "../host/ledger.ts";
import { bootId, namespaceInode } from "../host/processes.ts";
import type { Warden } from "../host/warden.ts";
import { differences, factsFrom, READ_COMMANDS } from "./facts.ts";
import { type NamespacePlan, NEW_LINK } from "./plan.ts";

/** Netlink protocols and groups, from linux/rtnetlink.h and linux/netfilter/nfnetlink.h. */
const WATCHES = {
  // Links, IPv4 and IPv6 addresses and routes. The kernel also speaks here as a new link settles.
  routes: [0, 1, 5, 7, 9, 11],
  // IPv4 and IPv6 routing rules and forwarding settings.
  "routing rules or forwarding settings": [0, 8, 19, 24, 25],
  "firewall rules": [12, 7],
};

export type Watched = keyof typeof WATCHES;

/** One network namespace that a warden holds. */
export class Namespace {
  readonly name: string;
  /** The warden's descriptor for it. */
  readonly handle: number;
  readonly #warden: Warden;
  readonly #host: Host;
  #intended: string[] = [];

  private constructor(name: string, handle: number, warden: Warden, host: Host) {
    this.name = name;
    this.handle = handle;
    this.#warden = warden;
    this.#host = host;
  }

  /** Makes a namespace, and leaves the warden in it. */
  static async create(
    name: string,
    warden: Warden,
    host: Host,
    ledger: Ledger,
  ): Promise<Namespace> {
    const handle = await warden.request("new-net-namespace");
    const namespace = new Namespace(name, handle, warden, host);
    const inode = namespaceInode(namespace.path);
    await Promise.all([
      warden
        .request("net-cookie")
        .then((cookie) => ledger.enter({ kind: "network", name, boot: bootId(), inode, cookie })),
      // A new namespace takes these over from the host, where a container engine turns them on.
      ...["ipv4", "ipv6"].map((family) =>
        warden.request("write", `/proc/sys/net/${family}/conf/all/forwarding`, 0),
      ),
    ]);
    return namespace;
  }

  get path(): string {
    return `/proc/${this.#warden.pid}/fd/${this.handle}`;
  }

  async nameNewLink(name: string): Promise<void> {
    await this.#ip([`link set ${NEW_LINK} name ${name}`]);
  }

  async build(plan: NamespacePlan): Promise<void> {
    this.#intended = plan.facts;
    await this.#ip(plan.commands);
  }

  /** Resolves with the number that the warden's "changed" notices will carry. */
  async watch(what: Watched): Promise<number> {
    const [, index] = await Promise.all([
      this.#warden.request("join", `/proc/self/fd/${this.handle}`),
      this.#warden.request("watch", ...WATCHES[what]),
    ]);
    return index;
  }

  /** Asks the kernel for the links, addresses, routes and forwarding state. */
  async readBack(): Promise<{ facts: string[]; drift: string[] }> {
    const facts = factsFrom(await this.#ip(READ_COMMANDS));
    return { facts, drift: differences(this.#intended, facts) };
  }

  nft(argv: string[], input?: string): Promise<string> {
    return this.#warden.tool(this.handle, [this.#host.program("nft"), ...argv], input);
  }

  #ip(commands: string[]): Promise<string> {
    const argv = [this.#host.program("ip"), "-json", "-batch", "-"];
    return this.#warden.tool(this.handle, argv, `${commands.join("\n")}\n`);
  }
}
