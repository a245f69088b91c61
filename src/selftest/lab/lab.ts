import { generateKeyPair, type KeyPairKeyObjectResult } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import type { Control } from "../../control/control.ts";
import type { Installation } from "../../deployment/installation.ts";
import { Authority } from "../../gateway/ca/authority.ts";
import type { RuleInput } from "../../manifest/types/access.ts";
import { demand } from "../check.ts";
import type { Errand } from "../client/errands.ts";
import { type Trial, ungovernedControl, withScratchControl } from "../scratch.ts";
import { LabHost } from "./host.ts";
import { PORTS } from "./lender.ts";
import { execute, ip } from "./programs.ts";
import { clientScript, type Commission } from "./protocol.ts";
import { Resolver } from "./resolver.ts";
import { Home } from "../../store/home.ts";
import { OWN } from "./addresses.ts";
import type { LabSite } from "./site.ts";
import { joinSite, RUNNERS, type WiredSite, wireSite } from "./sites.ts";

/** The runs of all the checks that need no site of their own fit on any one runner. */
const SHARED_CAPACITY = 64;

/** A small internet with no uplink: a resolver, a certificate authority, and hosts on demand. */
export class Lab {
  readonly installation: Installation;
  readonly folder: string;
  readonly trial: Trial;
  readonly resolver: Resolver;
  readonly authority = new Authority(0);
  /** The authority's certificate. */
  readonly caFile: string;
  readonly addresses = OWN;
  readonly #hosts: LabHost[] = [];
  /** What came to port 80 of control's own machine. */
  readonly #heard: string[] = [];
  #lastHost = 0;
  #lastSite = 0;
  /** Present if the deployment under test is a site. */
  #shared: LabSite | undefined;
  #controls = 0;
  #appKey: Promise<KeyPairKeyObjectResult> | undefined;

  private constructor({ installation, folder, trial }: Commission, resolver: Resolver) {
    this.installation = installation;
    this.folder = folder;
    this.trial = trial;
    this.resolver = resolver;
    this.caFile = join(folder, "ca.pem");
  }

  static async open(commission: Commission): Promise<Lab> {
    // From here on links and routes are changed, which must never happen in the machine's network.
    const isLab = process.pid === 1 && Object.keys(networkInterfaces()).length === 0;
    demand(isLab, "this program is a part of `fumehood selftest`, and is not run by hand");
    await ip(null, [
      "link set lo up",
      `address add ${OWN.v4}/32 dev lo`,
      `address add ${OWN.v6}/128 dev lo nodad`,
    ]);
    const lab = new Lab(commission, await Resolver.start());
    await writeFile(lab.caFile, lab.authority.certificate);
    const own = createServer(({ url = "" }, response) => {
      lab.#heard.push(url);
      response.end();
    });
    await once(own.listen(PORTS.http), "listening");
    if (commission.deployment === "site") {
      for (const family of ["ipv4", "ipv6"]) {
        await writeFile(`/proc/sys/net/${family}/conf/all/forwarding`, "1");
      }
      lab.#shared = (await lab.#site(RUNNERS, SHARED_CAPACITY)).site;
    }
    return lab;
  }

  /** A new host, which `name` resolves to. Nobody else sends to it, so its counts are exact. */
  async host(name: string): Promise<LabHost> {
    const number = (this.#lastHost += 1);
    const host = await LabHost.create({
      name,
      number,
      addresses: { v4: `203.0.113.${number}`, v6: `2001:db8:1::${number}` },
      control: OWN,
      authority: this.authority,
      installation: this.installation,
    });
    this.resolver.answer(name, () => [host.v4, host.v6]);
    this.#hosts.push(host);
    return host;
  }

  /** Whether `text` has reached any host, the resolver or control's own machine. */
  hasHeard(text: string): boolean {
    return (
      this.#hosts.some((host) => host.hasHeard(text)) ||
      this.#heard.some((it) => it.includes(text)) ||
      this.resolver.queriesWith(text) > 0
    );
  }

  /** The rule under which a run may reach `host`, or another name at its addresses. */
  ruleFor(host: LabHost, name = host.name): RuleInput {
    return { host: name, addresses: [`${host.v4}/32`, `${host.v6}/128`], ca: this.caFile };
  }

  /**
   * Runs errands with no sandbox around them, to show where they would arrive. They go together,
   * since each waits for several turns of this process, which is every host and may be busy.
   */
  async sendInTheOpen(errands: Errand[]): Promise<void> {
    const env = { NODE_EXTRA_CA_CERTS: this.caFile };
    await execute(
      [process.execPath, clientScript(this.installation), "together"],
      JSON.stringify(errands),
      env,
    );
  }

  /** The App's key. It takes long to make, so the lab's forges share it. */
  appKey(): Promise<KeyPairKeyObjectResult> {
    return (this.#appKey ??= promisify(generateKeyPair)("rsa", { modulusLength: 2048 }));
  }

  withControl<T>(work: (control: Control) => Promise<T>, parent = this.folder): Promise<T> {
    const site = this.#shared;
    const runner = RUNNERS[this.#controls++ % RUNNERS.length] ?? "";
    const furnish = site && ((home: Home) => joinSite(home, site, runner));
    return withScratchControl(this.installation, work, parent, this.trial, furnish);
  }

  /** Lends `work` a whole site that it may break. Its runs are containers. */
  async withScene<T>(
    work: (scene: WiredSite & { control: Control }) => Promise<T>,
    runners = RUNNERS.length,
  ): Promise<T> {
    const wired = await this.#site(RUNNERS.slice(0, runners), 1);
    try {
      const control = ungovernedControl(new Home(wired.site.home), this.installation);
      return await work({ ...wired, control });
    } finally {
      await wired.site.close();
    }
  }

  #site(runners: readonly string[], capacity: number): Promise<WiredSite> {
    const { installation, folder: parent } = this;
    return wireSite({
      installation,
      parent,
      number: ++this.#lastSite,
      own: OWN,
      runners,
      capacity,
    });
  }
}
