import type { Duplex, Writable } from "node:stream";
import type { Header, RequestHead } from "../http/request.ts";
import type { Inflow } from "./inflow.ts";

// The two sides of an exchange, whatever their HTTP versions.

export interface ResponseHead {
  status: number;
  statusText?: string | undefined;
  headers: Header[];
}

/** A body on its way out. None of these fails: a peer that is gone shows elsewhere. */
export interface Outflow {
  /** Resolves when there is room for more. */
  write(chunk: Buffer): Promise<void>;
  end(trailers: Header[]): void;
}

/** A request of the workload. */
export interface Incoming extends Outflow {
  readonly head: RequestHead;
  readonly body: Inflow | null;
  /** Known once the body has ended. */
  trailers(): Header[];
  /** Sends 100 Continue. */
  proceed(): void;
  /** With `"later"` the head leaves at once. With `"none"` the response is complete. */
  respond(head: ResponseHead, body: "none" | "now" | "later"): void;
  /** Sends a 101 and gives up the socket. Only a WebSocket handshake has it. */
  switchProtocols?: ((head: ResponseHead) => Duplex) | undefined;
  /** Ends the response so that the client can tell it is not whole. */
  abort(): void;
  /** Calls back if the client leaves before its response is complete. */
  onGone(listener: () => void): void;
}

/** A request as it goes upstream. */
export interface Outgoing {
  method: string;
  target: string;
  authority: string;
  /** Without the host and the framing. */
  headers: Header[];
  length: number | "none" | "unknown";
  websocket: boolean;
}

export interface Response extends ResponseHead {
  body: Inflow | null;
  /** True if all of the body has come, so that reading it will not wait for the server. */
  arrived?(): boolean;
  trailers(): Header[];
  /** The connection, after a 101. */
  socket?: Duplex;
}

/** The code of a failure after which the server vouches that it did nothing with the request. */
export const UNPROCESSED = "REFUSED_STREAM";

/** A request that is under way upstream. */
export interface Call extends Outflow {
  readonly response: Promise<Response>;
  /** True if its connection had been used before, and so may have been closed meanwhile. */
  readonly reused: boolean;
  /** Lets go of the connection. It is harmless once the exchange is complete. */
  abort(): void;
}

export async function writeTo(stream: Writable, chunk: Buffer): Promise<void> {
  if (stream.destroyed || stream.writableEnded || stream.write(chunk)) return;
  await new Promise<void>((resolve) => {
    const done = (): void => {
      stream.off("drain", done).off("close", done);
      resolve();
    };
    stream.on("drain", done).on("close", done);
  });
}
