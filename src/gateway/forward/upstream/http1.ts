import { request as startRequest } from "node:http";
import type { Agent, ClientRequest, IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { flatten, pairs, tokensOf, type Header } from "../../http/request.ts";
import { joinCookies } from "../headers.ts";
import { Inflow } from "../inflow.ts";
import { writeTo, type Call, type Outgoing, type Response } from "../message.ts";
import type { Line } from "./line.ts";

/** Under the five seconds after which many servers close, so that a request seldom meets that. */
const IDLE_MS = 4000;
const MAX_HEAD_BYTES = 256 * 1024;
/** Node gives any other method a chunked body unless it is told a length. */
const BODILESS = ["GET", "HEAD", "DELETE", "OPTIONS", "TRACE"];

export class Http1Line implements Line {
  readonly #socket: Socket;
  /** All that a request needs of an agent. Node's own would keep a second pool, at some cost. */
  readonly #agent = {
    keepAlive: true,
    protocol: "http:",
    addRequest: (request: ClientRequest): void => request.onSocket(this.#socket),
  } as unknown as Agent;
  readonly #idle: NodeJS.Timeout;
  #busy = false;
  #used = false;

  constructor(socket: Socket) {
    this.#socket = socket;
    socket.on("free", () => {
      this.#busy = false;
      this.#idle.refresh();
    });
    this.#idle = setTimeout(() => this.#busy || this.destroy(), IDLE_MS).unref();
    // Bytes that answer nothing would be taken for the next request's response.
    socket.prependListener("data", () => this.#busy || this.destroy());
    socket.on("close", () => clearTimeout(this.#idle));
  }

  get free(): boolean {
    return !this.#busy && this.#socket.writable && this.#socket.readable;
  }

  destroy(): void {
    this.#socket.destroy();
  }

  send(outgoing: Outgoing): Call {
    const { method, target: path, length } = outgoing;
    const request = startRequest({
      agent: this.#agent,
      method,
      path,
      headers: flatten(headersOf(outgoing)),
      maxHeaderSize: MAX_HEAD_BYTES,
    });
    const reused = this.#used;
    this.#busy = this.#used = true;
    request.maxHeadersCount = 0;
    let received: IncomingMessage | undefined;
    const response = new Promise<Response>((resolve, reject) => {
      request.on("error", reject).on("response", (message) => {
        received = message;
        const answer = responseOf(message, new Inflow(message, () => message.complete));
        if (tokensOf(answer, "transfer-encoding").some((it) => it !== "chunked")) {
          return reject(Object.assign(new Error("a transfer coding"), { code: "BAD_CODING" }));
        }
        resolve(answer);
      });
      request.on("close", () => received ?? reject(new Error("the connection closed")));
      if (!outgoing.websocket) return;
      request.on("upgrade", (message, socket, first) => {
        // The server's first frame may have come in one piece with its 101.
        if (first.length > 0) socket.unshift(first);
        resolve({ ...responseOf(message, null), socket });
      });
    });
    if (length === "none") request.end();
    // `flushHeaders` would send a head that is not ASCII as UTF-8.
    else if (length === "unknown") request.write(Buffer.alloc(0));
    return {
      response,
      reused,
      write: (chunk) => writeTo(request, chunk),
      end(trailers) {
        if (trailers.length > 0) request.addTrailers(trailers);
        request.end();
      },
      abort() {
        if (!received?.readableEnded || !request.writableEnded) request.destroy();
      },
    };
  }
}

function headersOf({ method, authority, headers, length, websocket }: Outgoing): Header[] {
  const all: Header[] = [["Host", authority], ...joinCookies(headers)];
  if (websocket) all.push(["Connection", "Upgrade"], ["Upgrade", "websocket"]);
  if (length === "unknown") all.push(["Transfer-Encoding", "chunked"]);
  else if (length !== "none") all.push(["Content-Length", String(length)]);
  else if (!BODILESS.includes(method)) all.push(["Content-Length", "0"]);
  return all;
}

function responseOf(message: IncomingMessage, body: Inflow | null): Response {
  return {
    body,
    status: message.statusCode ?? 0,
    statusText: message.statusMessage,
    headers: pairs(message.rawHeaders),
    arrived: () => message.complete,
    trailers: () => pairs(message.rawTrailers),
  };
}
