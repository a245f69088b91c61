import type { Socket } from "node:net";
import type { Protocol } from "../../manifest/types/access.ts";
import { decideConnection, type NetworkPolicy } from "../../policy/network/decide.ts";
import type { Verdict } from "../record/facts.ts";
import type { Served } from "../run.ts";
import { sniff } from "../stream/sniff.ts";
import { reset } from "../stream/socket-transport.ts";
import { readClientHello } from "./client-hello.ts";
import type { Handlers } from "./client/handlers.ts";
import { serveHttp1 } from "./client/http1.ts";
import { acceptTls } from "./client/tls.ts";
import type { Context, Cuttable } from "./context.ts";
import type { Origin } from "./origin.ts";
import { Findings } from "./detector.ts";
import { factsAt, FlowLog } from "./flow-log.ts";
import { checkServerName, type Objection } from "./head-check.ts";
import { Inflow } from "./inflow.ts";
import type { Incoming } from "./message.ts";
import { Passage } from "./passage.ts";
import { Tunnel } from "./tunnel.ts";

/** One connection of the workload to a destination that the policy allows. */
export class Visit implements Served {
  readonly done: Promise<void>;
  readonly #context: Context;
  readonly #plain: Socket;
  readonly #reason: string;
  /**
   * Not a Map or a Set. Their outgrown tables point on to their successors, so one that has aged
   * keeps every later request alive until the next full garbage collection.
   */
  #work: { over: Promise<void>; cuttable: Cuttable | undefined }[] = [];
  readonly #idle: NodeJS.Timeout;
  #origin: Origin;
  /** The plain socket, or TLS on it. */
  #socket: Socket;
  #recorded = false;

  constructor(
    context: Context,
    origin: Origin,
    socket: Socket,
    protocol: Protocol,
    reason: string,
  ) {
    this.#context = context;
    this.#origin = origin;
    this.#plain = this.#socket = socket;
    this.#reason = reason;
    this.#idle = setTimeout(
      () => this.#work.length > 0 || this.cut(),
      context.run.limits.httpIdleMs,
    );
    socket.on("error", () => socket.destroy());
    context.visits.add(this);
    this.done = this.#serve(protocol).finally(() => {
      clearTimeout(this.#idle);
      context.visits.delete(this);
    });
  }

  /** Cuts whatever `policy` forbids: the connection, or only some of its requests. */
  narrow(policy: NetworkPolicy): void {
    const verdict = decideConnection(policy, this.#origin.to);
    if (verdict.decision !== "allowed") return this.cut(verdict.reason);
    for (const { cuttable } of this.#work) {
      const reason = cuttable?.forbiddenBy(policy) ?? null;
      if (reason !== null) cuttable?.cut(reason);
    }
  }

  cut(reason?: string): void {
    for (const { cuttable } of this.#work) cuttable?.cut(reason);
    this.#socket.destroy();
    this.#plain.destroy();
  }

  windDown(quietMs: number): void {
    setTimeout(() => this.cut(), quietMs).unref();
  }

  abort(): void {
    this.cut();
  }

  async #serve(protocol: Protocol): Promise<void> {
    const closed = new Promise((resolve) => this.#plain.on("close", resolve));
    await this.#track(protocol === "http" ? this.#serveHttp() : this.#serveTunnel(protocol));
    await closed;
    // Node reports what the close did to a request or a session a turn later.
    await new Promise((resolve) => setImmediate(resolve));
    while (this.#work.length > 0) await Promise.all(this.#work.map(({ over }) => over));
    if (this.#recorded) return;
    const reason = `${this.#reason}; no request came, so nothing went upstream`;
    await this.#record({ decision: this.#origin.findings.any ? "denied" : "allowed", reason });
  }

  async #serveHttp(): Promise<void> {
    const { run } = this.#context;
    let [kind, start] = await this.#peek(sniff);
    if (kind === "tls") {
      const { socket, serverName, failure } = await acceptTls(
        run,
        this.#plain,
        this.#origin.to.host,
        protocolsFor(this.#context.policy, this.#origin.to.host),
      );
      this.#socket = socket;
      this.#enterTls(serverName);
      if (failure) return this.#stray(failure);
      [kind, start] = [socket.alpnProtocol === "h2" ? "http2" : "http1", Buffer.alloc(0)];
    }
    const handlers: Handlers = {
      request: (incoming, after) => this.#request(incoming, after),
      stray: (objection, bytes) => this.#track(this.#stray(objection, bytes)),
    };
    if (kind === "http1") return serveHttp1(run, this.#socket, handlers);
    if (kind === "http2")
      return (await import("./client/http2.ts")).serveHttp2(run, this.#socket, handlers);
    if (start.length === 0 && (this.#plain.readableEnded || this.#plain.destroyed))
      return this.cut();
    await this.#refuse(
      { reason: "only HTTP may go to this destination, unless its rule has a protocol" },
      start,
    );
  }

  async #serveTunnel(protocol: "tcp" | "tls"): Promise<void> {
    if (protocol === "tls") {
      const [hello, start] = await this.#peek((bytes) => {
        const read = readClientHello(bytes);
        return read === "partial" ? undefined : read;
      });
      if (typeof hello !== "object")
        return this.#refuse({ reason: "only TLS may go to this destination" }, start);
      // With no name, a server that has many sites would choose by what lies inside.
      this.#enterTls(hello.serverName ?? (this.#origin.name === null ? undefined : "missing"));
      const objection = checkServerName(this.#origin);
      if (objection) return this.#refuse(objection, start);
    }
    const { findings } = this.#origin;
    if (findings.any) return this.#refuse({ reason: findings.describe("the name") });
    const tunnel = new Tunnel(this.#context, this.#origin, this.#plain);
    this.#recorded = true;
    await this.#track(tunnel.serve(protocol, this.#reason), tunnel);
  }

  #request(incoming: Incoming, after?: Promise<void>): Promise<void> {
    const { run } = this.#context;
    const admitted = run.budgets.streams.take(1);
    const busy = { reason: "too many requests are open at once", status: 503 };
    const passage = new Passage(this.#context, this.#origin, incoming, admitted ? undefined : busy);
    this.#recorded = true;
    const serve = async (): Promise<void> => {
      try {
        await after;
        await run.pacer.turn(passage.weight);
        await passage.serve();
      } finally {
        if (admitted) run.budgets.streams.give(1);
      }
    };
    return this.#track(serve(), passage);
  }

  /** Reads until `tell` knows what has come, and puts it back. */
  async #peek<T>(tell: (bytes: Buffer) => T | undefined): Promise<[T | undefined, Buffer]> {
    const inflow = new Inflow(this.#plain);
    let bytes: Buffer = Buffer.alloc(0);
    let told: T | undefined;
    while (told === undefined) {
      const chunk = await inflow.read(this.#context.run.limits.silentMs);
      if (typeof chunk === "string") break;
      bytes = Buffer.concat([bytes, chunk]);
      told = tell(bytes);
    }
    inflow.release(bytes);
    return [told, bytes];
  }

  #enterTls(serverName: string | undefined): void {
    this.#origin = { ...this.#origin, secure: true, serverName };
    if (serverName === undefined || serverName === this.#origin.name) return;
    this.#context.detector.findInName(serverName, this.#origin.findings);
  }

  async #refuse(objection: Objection, bytes?: Buffer): Promise<void> {
    await this.#stray(objection, bytes);
    reset(this.#plain);
  }

  #stray({ reason, finding }: Objection, bytes?: Buffer): Promise<void> {
    return this.#record({ decision: "denied", reason }, finding, bytes);
  }

  #record(verdict: Verdict, finding?: Objection["finding"], bytes?: Buffer): Promise<void> {
    const { run, detector } = this.#context;
    const origin = this.#origin;
    const findings = new Findings(origin.findings);
    if (bytes) detector.find(bytes, findings);
    this.#recorded = true;
    const facts = { ...factsAt(origin, origin.secure ? "tls" : "tcp"), verdict, finding };
    return new FlowLog(run, findings).open(facts, bytes);
  }

  #track(work: Promise<void>, cuttable?: Cuttable): Promise<void> {
    const over: Promise<void> = work
      .catch((error: unknown) => {
        this.#context.run.drops.countFault(error);
        this.cut();
      })
      .finally(() => {
        this.#work = this.#work.filter((it) => it.over !== over);
        this.#idle.refresh();
      });
    this.#work.push({ over, cuttable });
    return over;
  }
}

/** Over HTTP/2, curl 7.88 can stop reading just before the end of a push: docs/network.md. */
function protocolsFor({ allow }: NetworkPolicy, host: string): string[] {
  const isForge = allow.some((rule) => rule.origin === "repository" && rule.host === host);
  return isForge ? ["http/1.1", "h2"] : ["h2", "http/1.1"];
}
