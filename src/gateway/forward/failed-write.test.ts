import { once } from "node:events";
import { connect, createServer, type Http2Stream, type ServerHttp2Stream } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { connect as connectTls, TLSSocket } from "node:tls";
import { expect, onTestFinished, test } from "vitest";
import { Authority } from "../ca/authority.ts";
import type { Run } from "../run.ts";
import { socketPair } from "../testing/harness.ts";
import { serveHttp2 } from "./client/http2.ts";
import { destroyOnFailedWrite } from "./failed-write.ts";
import type { Incoming, Outflow } from "./message.ts";
import { Http2Line } from "./upstream/http2.ts";

const LOOK_MS = 5;
const MIB = 1024 * 1024;
const authority = new Authority(1);

async function tlsPair() {
  const [near, far] = await socketPair();
  const both = { ALPNProtocols: ["h2"], ca: authority.certificate };
  const dialling = connectTls({ ...both, socket: near, servername: "a.test" });
  const accepting = new TLSSocket(far, { ...both, isServer: true, ...authority.issue("a.test") });
  for (const socket of [near, far, dialling, accepting]) {
    socket.on("error", () => {});
    onTestFinished(() => void socket.destroy());
  }
  await Promise.all([once(dialling, "secureConnect"), once(accepting, "secure")]);
  Object.assign(accepting, { secureConnecting: false });
  return { client: { plain: near, tls: dialling }, server: { plain: far, tls: accepting } };
}

/** One open stream of HTTP/2, as each of its ends sees it. */
async function streamPair() {
  const { client, server } = await tlsPair();
  const serving = createServer();
  serving.emit("connection", server.tls);
  const asked = connect("https://a.test", { createConnection: () => client.tls })
    .on("error", () => {})
    .request({ ":method": "POST" });
  const [served] = (await once(serving, "stream")) as [ServerHttp2Stream];
  served.respond();
  await once(asked, "response");
  for (const end of [asked, served]) end.on("error", () => {});
  return { client: { ...client, stream: asked }, server: { ...server, stream: served } };
}

function chatter(end: Http2Stream, left = 100) {
  if (left > 0) end.resume().write("x".repeat(100), (error) => error || chatter(end, left - 1));
}

test.each([
  ["client", "server"],
  ["server", "client"],
] as const)("a %s's stream closes when a reset meets its write", async (ours, theirs) => {
  const ends = await streamPair();
  const closed = new Promise((done) => ends[ours].stream.on("close", done));
  destroyOnFailedWrite(ends[ours].tls, LOOK_MS);
  chatter(ends.client.stream);
  chatter(ends.server.stream);
  ends[theirs].plain.resetAndDestroy();
  await closed;
  expect(ends[ours].tls.destroyed).toBe(true);
});

/** The stall needs a second write to be waiting behind the one that fails. */
async function keepWriting(end: Outflow) {
  for (let n = 0; n < 3; n++) await end.write(Buffer.alloc(100));
}

test("the gateway gives up such a line to a server", async () => {
  const { client, server } = await tlsPair();
  const serving = createServer();
  serving.emit("connection", server.tls);
  const line = new Http2Line(client.tls, true);
  const head = { method: "POST", target: "/", authority: "a.test", headers: [] };
  const call = line.send({ ...head, length: "unknown", websocket: false });
  const [served] = (await once(serving, "stream")) as [ServerHttp2Stream];
  served.on("error", () => {}).respond();
  await call.response;
  const closed = new Promise((done) => client.tls.on("close", done));
  void keepWriting(call);
  server.plain.resetAndDestroy();
  await closed;
  expect(line.free).toBe(false);
});

test("the gateway lets go of such a request of the workload", async () => {
  const { client, server } = await tlsPair();
  const asked = connect("https://a.test", { createConnection: () => client.tls })
    .on("error", () => {})
    .request({ ":method": "POST" })
    .on("error", () => {});
  const run = { limits: { headBytes: MIB, streamsPerConnection: 1 } } as Run;
  const incoming = await new Promise<Incoming>((resolve) =>
    serveHttp2(run, server.tls, { request: async (it) => resolve(it), stray: async () => {} }),
  );
  incoming.respond({ status: 200, headers: [] }, "later");
  await once(asked, "response");
  const gone = new Promise<void>((done) => incoming.onGone(done));
  void keepWriting(incoming);
  client.plain.resetAndDestroy();
  await gone;
  expect(server.tls.destroyed).toBe(true);
});

test("a peer that does not read for a while is not cut", async () => {
  const { client, server } = await tlsPair();
  destroyOnFailedWrite(client.tls, LOOK_MS);
  client.tls.end(Buffer.alloc(64 * MIB));
  await sleep(50 * LOOK_MS);
  expect([client.tls.writableFinished, client.tls.destroyed]).toEqual([false, false]);

  let arrived = 0;
  for await (const chunk of server.tls) arrived += (chunk as Buffer).length;
  expect(arrived).toBe(64 * MIB);
});
