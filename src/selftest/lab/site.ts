import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Installation } from "../../deployment/installation.ts";
import { HELD } from "../../deployment/site/holdings.ts";
import { withDeadline } from "../../errors/deadline.ts";
import { Warden } from "../../host/warden.ts";
import { endsOf, type SiteConfig } from "../../site/config.ts";
import { CONFIG_FILE, homeIn, initSite } from "../../site/init.ts";
import { demand, PATIENCE_MS } from "../check.ts";
import { removeCgroups } from "../leftovers.ts";
import { type Command, execute, program } from "./programs.ts";

/** Documentation addresses (RFC 5737), which only the router's own probes are ever sent to. */
const NOBODY = ["192.0.2.254"];
const MAX_RUNNERS = 64;
const MAX_LOG_LENGTH = 4000;

export interface LabSiteOptions {
  installation: Installation;
  /** Everything that the site writes goes in here. */
  folder: string;
  runners: readonly string[];
  capacity?: number;
  /** Further settings of site.yaml. By default the image is `host`, and control dials a socket. */
  settings?: Partial<Record<keyof SiteConfig, unknown>>;
  /** Gives the router its other links, before it starts. */
  connect?(site: LabSite): Promise<void>;
}

interface Running {
  process: ChildProcess;
  ended: Promise<unknown>;
  log(): string;
}

/**
 * A whole site on one machine: the real router and runners, each in a network namespace of its own
 * that has no uplink. The caller is control, and its own network is left as it is. The hosts share
 * a kernel and a disk, so this shows how a site behaves, and protects no more than a local run.
 */
export class LabSite {
  readonly folder: string;
  /** Control's home. */
  readonly home: string;
  readonly runners: readonly string[];
  /** Each host's `$TMPDIR`. */
  readonly temporary: string;
  readonly #options: LabSiteOptions;
  /** Holds the user namespace in which a caller who is not root can make links. */
  #owner: Warden | undefined;
  readonly #networks = new Map<string, Warden>();
  readonly #running = new Map<string, Running>();

  private constructor(options: LabSiteOptions) {
    this.#options = options;
    this.folder = options.folder;
    this.home = homeIn(options.folder, "control");
    this.runners = options.runners;
    this.temporary = join(options.folder, "tmp");
  }

  static async start(options: LabSiteOptions): Promise<LabSite> {
    demand(options.runners.length <= MAX_RUNNERS, `a lab has up to ${MAX_RUNNERS} runners`);
    const site = new LabSite(options);
    try {
      await Promise.all([site.#configure(), site.#cable()]);
      await options.connect?.(site);
      await Promise.all(["router", ...site.runners].map((host) => site.restart(host)));
      return site;
    } catch (error) {
      await site.close();
      throw error;
    }
  }

  /** The router's interface to a runner, and the addresses at its two ends. */
  linkOf(runner: string): { link: string; subnet: string; router: string; runner: string } {
    const index = this.runners.indexOf(runner);
    const subnet = `198.51.100.${4 * index}/30`;
    return { link: `runner${index}`, subnet, ...endsOf({ subnet }) };
  }

  /** `host` is "router" or a runner's name, here and below. */
  homeOf(host: string): string {
    return homeIn(this.folder, host);
  }

  networkOf(host: string): string {
    return `/proc/${this.#networks.get(host)?.pid}/ns/net`;
  }

  pidOf(host: string): number {
    const pid = this.#running.get(host)?.process.pid;
    demand(pid, `${host} is not running`);
    return pid;
  }

  /** The last that the host's role has written to stderr. */
  logOf(host: string): string {
    return this.#running.get(host)?.log() ?? "";
  }

  /** `command`, as root of that host. */
  on(host: string, command: Command): Command {
    const user = this.#owner
      ? [`--user=/proc/${this.#owner.pid}/ns/user`, "--preserve-credentials"]
      : [];
    return [program("nsenter"), ...user, `--net=${this.networkOf(host)}`, ...command];
  }

  ip(host: string, commands: string[]): Promise<string> {
    return execute(
      this.on(host, [program("ip"), "-json", "-batch", "-"]),
      `${commands.join("\n")}\n`,
    );
  }

  nft(host: string, script: string): Promise<string> {
    return execute(this.on(host, [program("nft"), script]), "");
  }

  async cut(runner: string): Promise<void> {
    await this.ip("router", [`link set ${this.linkOf(runner).link} down`]);
  }

  async mend(runner: string): Promise<void> {
    await this.ip("router", [`link set ${this.linkOf(runner).link} up`]);
    // Else each end would wait out its own failure to find the other.
    await Promise.all(
      ["router", runner].map((host) => this.ip(host, ["neighbour flush nud failed"])),
    );
  }

  freeze(host: string): void {
    process.kill(this.pidOf(host), "SIGSTOP");
  }

  thaw(host: string): void {
    process.kill(this.pidOf(host), "SIGCONT");
  }

  async kill(host: string): Promise<void> {
    const running = this.#running.get(host);
    this.#running.delete(host);
    running?.process.kill("SIGKILL");
    await running?.ended;
  }

  /** Starts the host's role anew, or `command` in its place. Resolves when it has said a word. */
  async restart(host: string, command?: Command): Promise<void> {
    await this.kill(host);
    const cli = join(dirname(this.#options.installation.helper), "fumehood.js");
    const role = command ?? [process.execPath, cli, host === "router" ? host : "runner"];
    const [file, ...argv] = this.on(host, [program("setpriv"), "--pdeathsig=KILL", ...role]);
    const { PATH, HOME, FUMEHOOD_VM_ACCEL } = process.env;
    const own = { FUMEHOOD_HOME: this.homeOf(host), TMPDIR: this.temporary };
    const child = spawn(file, argv, {
      stdio: ["ignore", "pipe", "pipe"],
      env: { PATH, HOME, FUMEHOOD_VM_ACCEL, ...own },
      // Ctrl-C is for the caller, who may still have runs to end here.
      detached: true,
    });
    let log = "";
    child.stderr.on("data", (chunk) => (log = (log + String(chunk)).slice(-MAX_LOG_LENGTH)));
    const ended = once(child, "close");
    this.#running.set(host, { process: child, ended, log: () => log });
    const isReady = Promise.race([
      once(child.stdout, "data").then(() => true),
      ended.then(() => false),
    ]);
    demand(
      await withDeadline(isReady, PATIENCE_MS, `starting ${host}`),
      `${host} did not start: ${log}`,
    );
  }

  /** Its links and rules go with its namespaces. The folder is the caller's to remove. */
  async close(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((host) => this.kill(host)));
    await Promise.all([...this.#networks.values(), this.#owner].map(async (it) => it?.dismiss()));
    const ledgers = this.runners.map((it) => join(this.homeOf(it), HELD)).filter(existsSync);
    for (const folder of ledgers) await removeCgroups(folder, this.#options.installation.helper);
  }

  async #configure(): Promise<void> {
    const { folder, runners, capacity = 1, settings } = this.#options;
    const config = {
      version: 1,
      router: { socket: join(folder, "router.sock") },
      runners: runners.map((name) => {
        const { link, subnet } = this.linkOf(name);
        return { name, link, subnet, capacity };
      }),
      forbidden: { control: NOBODY, management: NOBODY, corporate: NOBODY, public: NOBODY },
      image: "host",
      ...settings,
    };
    await mkdir(this.temporary, { recursive: true });
    await writeFile(join(folder, CONFIG_FILE), JSON.stringify(config, null, 2));
    await initSite(folder);
  }

  async #cable(): Promise<void> {
    const { helper } = this.#options.installation;
    if (process.geteuid?.() !== 0) {
      await (this.#owner = new Warden({ helper, channels: 0 })).request("new-user-namespace");
    }
    for (const host of ["router", ...this.runners]) {
      const holder = new Warden({ helper, channels: 0 });
      this.#networks.set(host, holder);
      if (this.#owner) await holder.request("join", `/proc/${this.#owner.pid}/ns/user`);
      await holder.request("new-net-namespace");
    }
    // The kernel takes up to a second to notice the carrier if both ends have one index.
    const cables = this.runners.map(
      (name, index) =>
        `link add ${this.linkOf(name).link} index ${500 + index} type veth ` +
        `peer name eth0 netns ${this.networkOf(name)}`,
    );
    await this.ip("router", ["link set lo up", ...cables]);
    const plug = (name: string): Promise<string> =>
      this.ip(name, [
        "link set lo up",
        `address add ${this.linkOf(name).runner}/30 dev eth0`,
        "link set eth0 up",
      ]);
    await Promise.all(this.runners.map(plug));
  }
}
