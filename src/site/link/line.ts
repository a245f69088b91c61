import { once } from "node:events";
import { type ClientHttp2Session, connect as connectHttp2 } from "node:http2";
import type { X509Certificate } from "node:crypto";
import type { Duplex, Readable } from "node:stream";
import { connect as connectTls } from "node:tls";
import * as z from "zod";
import { Caller } from "../../contracts/channel.ts";
import { withDeadline } from "../../errors/deadline.ts";
import { errnoOf, FumehoodError, messageOf } from "../../errors/error.ts";
import { type Credentials, subjectOf } from "../pki/credentials.ts";
import { pack, unpack } from "./values.ts";
import { type Answers, type CallMethods, keepPulse, MAX_CALL_BYTES } from "./wire.ts";
import { HOST_CALL_MS, MAX_BODY_BYTES, SESSION, SILENCE_MS, URGENT } from "./wire.ts";

/** Control's end of a line. It believes nothing of the host but its certificate. */
export class Line {
  readonly host: string;
  readonly certificate: X509Certificate;
  /** Resolves with the cause if the line ends in any other way than by `close`. */
  readonly lost: Promise<Error>;
  readonly #session: ClientHttp2Session;
  readonly #transport: Duplex;
  readonly #callers: Record<"calls" | "urgent", Caller<CallMethods>>;
  #onLost: (error: Error) => void = () => undefined;
  #ended: Error | undefined;

  private constructor(
    host: string,
    peer: X509Certificate,
    session: ClientHttp2Session,
    transport: Duplex,
  ) {
    this.host = host;
    this.certificate = peer;
    this.#session = session;
    this.#transport = transport;
    this.lost = new Promise((resolve) => (this.#onLost = resolve));
    session.on("error", (error) => this.break(error)).on("close", () => this.break("it closed"));
    const caller = (path: string, maxFrameBytes: number): Caller<CallMethods> =>
      new Caller(this.stream(path), {
        name: "the line",
        maxFrameBytes,
        maxBodyBytes: MAX_BODY_BYTES,
        onClose: (error) => this.break(error),
      });
    this.#callers = {
      calls: caller("/calls", MAX_CALL_BYTES),
      urgent: caller("/urgent", 64 * 1024),
    };
  }

  /** Resolves once each end has accepted the other, and the host has control's revocations. */
  static async open(transport: Duplex, credentials: Credentials, host: string): Promise<Line> {
    transport.on("error", () => transport.destroy());
    let line: Line | undefined;
    const greet = async (): Promise<Line> => {
      const socket = connectTls({
        ...credentials.tls,
        socket: transport,
        servername: subjectOf(host),
        ALPNProtocols: ["h2"],
      }).on("error", () => transport.destroy());
      await once(socket, "secureConnect");
      const peer = credentials.admit(socket.getPeerX509Certificate(), host);
      const options = { ...SESSION, createConnection: () => socket };
      const session = connectHttp2(`https://${subjectOf(host)}`, {
        ...options,
        settings: { ...SESSION.settings, enablePush: false },
      });
      const opened = (line = new Line(host, peer, session, transport));
      await opened.call("line", "hello", [credentials.revocations], z.unknown());
      const check = (): void => {
        if (credentials.standingOf(peer) === "revoked") throw new Error("it has been revoked");
      };
      keepPulse(session, check, (error) => opened.break(error));
      return opened;
    };
    try {
      return await withDeadline(greet(), SILENCE_MS, "the handshake");
    } catch (cause) {
      line?.close();
      transport.destroy();
      throw unreachable(host, cause);
    }
  }

  async call<R>(to: string, method: string, args: unknown[], form: z.ZodType<R>): Promise<R> {
    // JSON would turn an argument that was left out into null.
    const given = args.slice(0, args.findLastIndex((it) => it !== undefined) + 1);
    const giveUp = (): void => void this.break(`it has not answered ${method}`);
    const isTimed = (to === "host" || to === "line") && method !== "examine";
    const timer = isTimed ? setTimeout(giveUp, HOST_CALL_MS) : undefined;
    const answer = await this.#callers[URGENT.has(method) ? "urgent" : "calls"]
      .call("call", pack({ to, method, args: given }))
      .catch((error: unknown) => Promise.reject(this.#ended ?? error))
      .finally(() => clearTimeout(timer));
    try {
      return form.parse(unpack(answer));
    } catch {
      throw this.break(`its answer to ${method} is malformed`);
    }
  }

  remote<T>(name: string, answers: Answers<T>): T {
    const methods = Object.entries<z.ZodType>(answers).map(([method, form]) => [
      method,
      (...args: unknown[]) => this.call(name, method, args, form),
    ]);
    return Object.fromEntries(methods) as T;
  }

  stream(path: string): Duplex {
    if (this.#ended) throw this.#ended;
    return this.#session.request({ ":method": "POST", ":path": path });
  }

  /** Resolves when the host has unpacked the archive. */
  async upload(name: string, archive: Readable): Promise<void> {
    const stream = this.stream(`/files/${name}`);
    const said = await firstWords(archive.pipe(stream));
    stream.destroy();
    if (said === "ok") return;
    throw this.#ended ?? new FumehoodError("refused", `${this.host} could not take it: ${said}`);
  }

  /** Ends the line for a fault, and gives the error that each call then fails with. */
  break(cause: unknown): Error {
    if (this.#ended) return this.#ended;
    const error = this.#end(unreachable(this.host, cause));
    this.#onLost(error);
    return error;
  }

  close(): void {
    if (!this.#ended) this.#end(new FumehoodError("not-running", "the run is over"));
  }

  #end(error: Error): Error {
    this.#ended = error;
    // Not from within one of the session's own callbacks.
    setImmediate(() => {
      this.#session.destroy();
      this.#transport.destroy();
    });
    return error;
  }
}

function firstWords(stream: Duplex): Promise<string> {
  return new Promise((resolve) => {
    stream.once("data", (chunk: Buffer) => resolve(chunk.toString("utf8", 0, 1000)));
    stream.on("error", (error) => resolve(error.message)).on("close", () => resolve("no answer"));
  });
}

function unreachable(host: string, cause: unknown): Error {
  // The router resets the stream that carries a runner's line when its own connection fails.
  const isRelay = host !== "router" && errnoOf(cause) === "ERR_HTTP2_STREAM_ERROR";
  const why = isRelay ? "the router has no connection to it" : messageOf(cause);
  return new FumehoodError("harness-fault", `${host} is unreachable: ${why}`, {
    hint: "See the state of each host with: fumehood site status",
    cause,
  });
}
