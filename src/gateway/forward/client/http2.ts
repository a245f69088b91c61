import { createServer, type ServerHttp2Stream } from "node:http2";
import type { Socket } from "node:net";
import { errnoOf } from "../../../errors/error.ts";
import { pairs, valuesOf } from "../../http/request.ts";
import type { Run } from "../../run.ts";
import { destroyOnFailedWrite } from "../failed-write.ts";
import { asObject, declaredLength } from "../headers.ts";
import { Http2Ends, SESSION_WINDOW_BYTES } from "../http2-stream.ts";
import type { Incoming } from "../message.ts";
import type { Handlers } from "./handlers.ts";

export function serveHttp2(run: Run, socket: Socket, handlers: Handlers): void {
  const { headBytes, streamsPerConnection } = run.limits;
  const reject = (why: string): void => {
    const reason = `only well-formed HTTP/2 may go to this destination (${why})`;
    void handlers.stray({ reason, finding: "malformed" }, Buffer.alloc(0));
  };
  socket.allowHalfOpen = false;
  destroyOnFailedWrite(socket);
  createServer({
    settings: { maxConcurrentStreams: streamsPerConnection, maxHeaderListSize: headBytes },
    maxHeaderListPairs: 2048,
    maxSessionMemory: 64,
    // A request that breaks the protocol is reset unseen. This makes it end in a record.
    maxSessionInvalidFrames: 0,
  })
    .on("session", (session) => session.setLocalWindowSize(SESSION_WINDOW_BYTES))
    .on("sessionError", (error) => {
      const code = errnoOf(error) ?? "";
      if (code.startsWith("ERR_HTTP2")) reject(code);
    })
    .on("stream", (stream: ServerHttp2Stream, _fields: unknown, _flags: number, raw?: string[]) => {
      void handlers.request(incomingOf(stream, raw ?? []));
    })
    .emit("connection", socket);
}

function incomingOf(stream: ServerHttp2Stream, raw: string[]): Incoming {
  const head = { version: "2.0", method: "", target: "", headers: pairs(raw) };
  head.method = valuesOf(head, ":method")[0] ?? "";
  head.target = valuesOf(head, ":path")[0] ?? valuesOf(head, ":authority")[0] ?? "";
  const ends = new Http2Ends(stream);
  const isOpen = (): boolean => !stream.destroyed && !stream.closed;
  let complete = false;
  if (stream.endAfterHeaders) stream.resume();
  return {
    head,
    body: stream.endAfterHeaders ? null : ends.body(declaredLength(head)),
    trailers: () => ends.trailers(),
    proceed() {
      if (isOpen()) stream.additionalHeaders({ ":status": 100 });
    },
    respond({ status, headers }, body) {
      complete = body === "none";
      if (!isOpen()) return;
      const options = { endStream: complete, waitForTrailers: !complete, sendDate: false };
      stream.respond(Object.assign(asObject(headers), { ":status": status }), options);
    },
    write: (chunk) => (isOpen() ? ends.write(chunk) : Promise.resolve()),
    end(trailers) {
      complete = true;
      ends.end(trailers);
    },
    abort: () => ends.abort(),
    onGone(listener) {
      const left = (): void => (complete ? undefined : listener());
      if (isOpen()) stream.on("aborted", left).on("close", left);
      else left();
    },
  };
}
