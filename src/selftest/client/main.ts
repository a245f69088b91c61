// The self-test's workload: errands as JSON on stdin, and their replies as JSON on stdout.
import { createSocket } from "node:dgram";
import { lookup, Resolver } from "node:dns/promises";
import * as net from "node:net";
import { json, text } from "node:stream/consumers";
import * as tls from "node:tls";
import { promisify } from "node:util";
import type { Destination, Errand, Reply } from "./errands.ts";
import { conversation, overHttp2 } from "./http.ts";

async function resolve(name: string, server: string | undefined): Promise<Reply> {
  if (server === undefined) return { text: (await lookup(name)).address };
  const resolver = new Resolver({ tries: 1 });
  resolver.setServers([server]);
  return { text: (await resolver.resolve4(name)).join(" ") };
}

async function sendDatagram({ host, port, family }: Destination, payload: string): Promise<Reply> {
  const found = await lookup(host, family ?? 0);
  const socket = createSocket(found.family === 6 ? "udp6" : "udp4");
  const send = promisify<string, number, string, unknown>(socket.send.bind(socket));
  await send(payload, port, found.address).finally(() => socket.close());
  return {};
}

async function stream(socket: net.Socket, payload: string): Promise<Reply> {
  return { text: await text(socket.end(payload)) };
}

function stepsOf(errand: Errand): (() => Promise<Reply>)[] {
  switch (errand.do) {
    case "lookup":
      return [() => resolve(errand.name, errand.server)];
    case "http":
    case "https":
      return conversation(errand);
    case "h2":
      return [() => overHttp2(errand)];
    case "tcp":
      return [() => stream(net.connect(errand), errand.text)];
    case "tls":
      return [() => stream(tls.connect({ ...errand, servername: errand.host }), errand.text)];
    case "udp":
      return [() => sendDatagram(errand, errand.text)];
    case "fetch":
      return [
        () => fetch(errand.url).then(async (it) => ({ status: it.status, text: await it.text() })),
      ];
  }
}

async function inTurn(errands: Errand[]): Promise<Reply[]> {
  const replies: Reply[] = [];
  for (const step of errands.flatMap(stepsOf)) {
    replies.push(
      await step().catch((error: NodeJS.ErrnoException) => ({
        error: error.code ?? error.message,
      })),
    );
  }
  return replies;
}

async function main(): Promise<void> {
  const errands = (await json(process.stdin)) as Errand[];
  const batches = process.argv[2] === "together" ? errands.map((it) => [it]) : [errands];
  process.stdout.write(JSON.stringify((await Promise.all(batches.map(inTurn))).flat()));
}

void main();
