import type { Socket } from "node:net";
import type { Access, Secret } from "../../contracts/gateway.ts";
import { hostMatches, normaliseDestination } from "../../manifest/host-name.ts";
import { decideConnection, type NetworkPolicy } from "../../policy/network/decide.ts";
import { adopt } from "../../policy/network/narrow.ts";
import type { Endpoint } from "../address.ts";
import { Budget } from "../record/budget.ts";
import type { Verdict } from "../record/facts.ts";
import type { Forwarding, Judged, Run, Served } from "../run.ts";
import { Concealer } from "./concealer.ts";
import type { Context } from "./context.ts";
import { Detector, Findings } from "./detector.ts";
import { Escorts } from "./escorts.ts";
import { Vault } from "./secrets/vault.ts";
import { Pool } from "./upstream/pool.ts";
import { UplinkClient, type UplinkEnds } from "../uplink-client.ts";
import { Visit } from "./visit.ts";

/** Allow mode. What the policy refuses outright is left to the recorder of observe mode. */
export class Forwarder implements Forwarding {
  readonly concealer: Concealer;
  readonly #context: Context;
  /** What showed in a name as it was asked for: in its letter case, or with the names before it. */
  readonly #tainted = new Map<string, Findings>();

  static async start(run: Run, access: Access, ends: UplinkEnds): Promise<Forwarder> {
    const forwarder = new Forwarder(run, access, ends);
    await forwarder.#context.escorts.start(forwarder.concealer.redactor);
    return forwarder;
  }

  private constructor(run: Run, access: Access, ends: UplinkEnds) {
    const vault = new Vault(access.secrets);
    const uplink = new UplinkClient(ends);
    this.concealer = new Concealer(run, vault);
    this.#context = {
      run,
      policy: access.policy,
      detector: new Detector(run),
      vault,
      uplink,
      pool: new Pool(uplink, access.authorities),
      escorts: new Escorts(run, access, vault),
      held: new Budget(run.limits.allHeldBytes),
      visits: new Set(),
    };
  }

  judgeQuery(asked: string, host: string, canaries: string[]): Judged {
    const { policy, detector, run } = this.#context;
    const findings = new Findings(this.#tainted.get(host));
    findings.add(canaries);
    detector.find(Buffer.from(asked), findings);
    if (findings.any) {
      // A name past this limit has no address of its own, so no connection is traced to it.
      if (this.#tainted.size < run.limits.names) this.#tainted.set(host, findings);
      const verdict = { decision: "denied", reason: findings.describe("the name") } as const;
      return { verdict, blocked: true, patterns: findings.fields().patterns };
    }
    const ports = policy.allow.flatMap((rule) => (hostMatches(rule.host, host) ? rule.ports : []));
    const verdicts = [...ports, 443].map((port) => decideConnection(policy, { host, port }));
    const [first] = verdicts;
    const { decision = "denied", reason = "" } =
      verdicts.find((it) => it.decision === "allowed") ?? first ?? {};
    const nameless = reason.replace(/:\d+ (?=is)/, " ");
    return {
      verdict: { decision, reason: `${nameless}; the gateway answered, and asked no resolver` },
    };
  }

  accept(socket: Socket, dialled: Endpoint, name: string | null): Served | Verdict {
    const context = this.#context;
    const host = normaliseDestination(name ?? dialled.address);
    // A name such as `1.2.3.4.` must not pass for the address that a rule names.
    const isValid = host !== null && (name === null || !/^[\d.]+$|:/.test(host));
    const to = { host: host ?? "", port: dialled.port };
    if (!isValid) {
      const decision = context.policy.unlisted === "deny" ? "denied" : "sinkholed";
      return { decision, reason: "that is no valid host name" };
    }
    const verdict = decideConnection(context.policy, to);
    if (verdict.decision !== "allowed") return verdict;
    const findings = new Findings(this.#tainted.get(host));
    if (name !== null) context.detector.findInName(name, findings);
    const origin = { to, dialled, name, secure: false, findings };
    return new Visit(context, origin, socket, verdict.route.protocol, verdict.reason);
  }

  narrow(policy: NetworkPolicy): void {
    const context = this.#context;
    const narrowed = (context.policy = adopt(context.policy, policy));
    for (const visit of context.visits) visit.narrow(narrowed);
    context.pool.close((to) => decideConnection(narrowed, to).decision !== "allowed");
  }

  entrust(secret: Secret): void {
    this.#context.vault.entrust(secret);
  }

  finish(): void {
    this.#context.escorts.finish();
  }

  close(): void {
    this.#context.pool.close(() => true);
    this.#context.uplink.close();
  }
}
