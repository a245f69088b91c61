import { connect, constants, type ClientHttp2Session } from "node:http2";
import type { Socket } from "node:net";
import { pairs } from "../../http/request.ts";
import { destroyOnFailedWrite } from "../failed-write.ts";
import { asObject, declaredLength } from "../headers.ts";
import { Http2Ends, SESSION_WINDOW_BYTES, STREAM_WINDOW_BYTES } from "../http2-stream.ts";
import { UNPROCESSED, type Call, type Outgoing, type Response } from "../message.ts";
import type { Line } from "./line.ts";

const IDLE_MS = 30_000;
/** RFC 9113, section 6.5.2, advises servers to allow at least as many. */
const MAX_STREAMS = 100;

export class Http2Line implements Line {
  readonly #socket: Socket;
  readonly #session: ClientHttp2Session;
  readonly #scheme: string;
  readonly #idle: NodeJS.Timeout;
  #limit = MAX_STREAMS;
  #open = 0;
  #used = false;

  constructor(socket: Socket, secure: boolean) {
    this.#socket = socket;
    this.#scheme = secure ? "https" : "http";
    const session = connect(`${this.#scheme}://upstream.invalid`, {
      createConnection: () => socket,
      settings: { enablePush: false, initialWindowSize: STREAM_WINDOW_BYTES },
      maxHeaderListPairs: 2048,
      maxSessionMemory: 128,
    });
    this.#session = session;
    destroyOnFailedWrite(socket);
    this.#idle = setTimeout(() => this.#open > 0 || this.destroy(), IDLE_MS).unref();
    session.on(
      "connect",
      () => session.destroyed || session.setLocalWindowSize(SESSION_WINDOW_BYTES),
    );
    session.on("remoteSettings", ({ maxConcurrentStreams = MAX_STREAMS }) => {
      this.#limit = Math.min(MAX_STREAMS, maxConcurrentStreams);
    });
    session.on("error", () => this.destroy()).on("close", () => clearTimeout(this.#idle));
  }

  get free(): boolean {
    return this.#open < this.#limit && !this.#session.closed && !this.#session.destroyed;
  }

  destroy(): void {
    this.#session.destroy();
    this.#socket.destroy();
  }

  send({ method, target, authority, headers, length }: Outgoing): Call {
    const fields = asObject([
      [":method", method],
      [":scheme", this.#scheme],
      [":authority", authority],
      [":path", target],
      ...headers,
    ]);
    if (typeof length === "number") fields["content-length"] = String(length);
    const stream = this.#session.request(fields, {
      endStream: length === "none",
      waitForTrailers: length === "unknown",
    });
    const ends = new Http2Ends(stream);
    const reused = this.#used;
    this.#used = true;
    this.#open += 1;
    let answered = false;
    const response = new Promise<Response>((resolve, reject) => {
      // A server refuses what is over its limit, and what crossed its GOAWAY (RFC 9113, 8.7).
      const fail = (error: Error): void => {
        const refused = stream.rstCode === constants.NGHTTP2_REFUSED_STREAM;
        reject(refused ? Object.assign(new Error("it was refused"), { code: UNPROCESSED }) : error);
      };
      stream.on("error", fail).on("close", () => {
        if (--this.#open === 0) this.#idle.refresh();
        if (!answered) fail(Object.assign(new Error("it was reset"), { code: "ECONNRESET" }));
      });
      stream.on("response", (parsed, flags: number, raw: string[] = []) => {
        answered = true;
        const head = { status: parsed[":status"] ?? 0, headers: pairs(raw) };
        const ended = (flags & constants.NGHTTP2_FLAG_END_STREAM) !== 0;
        const bodiless = method === "HEAD" || head.status === 304;
        if (ended) stream.resume();
        const body = ended ? null : ends.body(bodiless ? 0 : declaredLength(head));
        resolve({ ...head, body, trailers: () => ends.trailers() });
      });
    });
    return {
      response,
      reused,
      write: (chunk) => ends.write(chunk),
      end: (trailers) => ends.end(trailers),
      abort: () => (stream.closed ? void stream.destroy() : ends.abort()),
    };
  }
}
