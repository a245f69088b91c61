import type { X509Certificate } from "node:crypto";
import { once } from "node:events";
import { createSecureServer } from "node:http2";
import type { ListenOptions, Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import * as z from "zod";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Credentials } from "../pki/credentials.ts";
import { Visit } from "./visit.ts";
import { type Answers, keepPulse, SESSION, SILENCE_MS } from "./wire.ts";

/** What every host does for its own identity. */
export interface Keyholder {
  hello(revocations: string): Promise<void>;
  offerKey(): Promise<string>;
  install(certificate: string): Promise<void>;
}

export const nothing = z.unknown().transform((): void => undefined);

export const KEYHOLDER: Answers<Keyholder> = {
  hello: nothing,
  offerKey: z.base64().max(1000),
  install: nothing,
};

export interface ListenerOptions {
  credentials: Credentials;
  at: ListenOptions;
  onVisit(visit: Visit): void;
  log: (message: string) => void;
}

/** Takes lines from control, and from nobody else. Resolves with the function that ends them all. */
export async function listen(options: ListenerOptions): Promise<() => void> {
  const { credentials, at } = options;
  const server = createSecureServer({
    ...credentials.tls,
    ...SESSION,
    requestCert: true,
    rejectUnauthorized: true,
    handshakeTimeout: SILENCE_MS,
    noDelay: true,
  });
  const keyholder: Keyholder = {
    hello: (revocations) => credentials.adopt(revocations),
    offerKey: async () => credentials.offerKey(),
    async install(certificate) {
      await credentials.install(certificate);
      server.setSecureContext(credentials.tls);
    },
  };

  const sockets = new Set<Socket>();
  server.on("connection", (socket: Socket) => {
    sockets.add(socket.once("close", () => sockets.delete(socket)));
  });
  server.on("tlsClientError", (error) =>
    options.log(`a handshake failed: ${error.message.trim()}`),
  );
  // A session hides its socket, and is announced from within that socket's own event.
  let newest: TLSSocket;
  server.prependListener("secureConnection", (socket: TLSSocket) => (newest = socket));
  server.on("session", (session) => {
    const socket = newest;
    const drop = (error: unknown): void => {
      if (!session.destroyed) options.log(`a line was dropped: ${messageOf(error)}`);
      session.destroy();
    };
    let peer: X509Certificate;
    try {
      peer = credentials.admit(socket.getPeerX509Certificate(), "control");
    } catch (error) {
      return drop(error);
    }
    const check = (): void => {
      if (credentials.standingOf(peer) === "revoked") throw new Error("control's key is revoked");
    };
    keepPulse(session, check, drop);
    const visit = new Visit(session, options.log);
    // A session that never closes keeps its socket. One that does may have last words to send.
    void visit.ended.then(() => setTimeout(() => socket.destroy(), SILENCE_MS).unref());
    visit.expose("line", keyholder, KEYHOLDER);
    options.onVisit(visit);
  });

  await once(server.listen(at), "listening").catch((cause: unknown) => {
    throw new FumehoodError("unsupported-host", `cannot listen: ${messageOf(cause)}`, {
      hint: "Give this host the address that site.yaml has for it, and start one copy only.",
      cause,
    });
  });
  return () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
}
