import { setMaxListeners } from "node:events";
import { Agent, type IncomingMessage, request } from "node:http";
import type { Duplex } from "node:stream";
import { finished } from "node:stream/promises";
import { connect as connectTls, createSecureContext, type SecureContext } from "node:tls";
import pMap from "p-map";
import { withDeadline } from "../errors/deadline.ts";
import { errnoOf, messageOf } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { formatEndpoint } from "../manifest/host-name.ts";
import { findWay } from "./dial.ts";
import type { Resolve } from "./locate.ts";
import { basic, verifying } from "./proxy.ts";
import type { Stored } from "./store-ledger.ts";

const SWEEP_MS = 18_000;
/** What the requests for the objects are meant to take, which leaves room for a wrong estimate. */
const PLANNED_MS = 6000;
const CONNECTIONS = { least: 16, most: 512 };
/** How long an answer's body is waited for, only so that its connection can be used again. */
const BODY_MS = 1000;
const GONE = [404, 410];
const CLOSED = ["ECONNRESET", "EPIPE"];

/** Deletes what a run put into a store, and asks the store about each object whether it has gone. */
export async function sweep(store: Stored, resolve: Resolve): Promise<Check> {
  const name = `store: ${formatEndpoint(store)}${store.folder}`;
  const client = new StoreClient(store, resolve);
  try {
    // "Not found" is also what many stores tell a stranger, so first an object must be found.
    const probe = `${store.folder}fumehood-teardown`;
    let slowestMs = 0;
    const askOfProbe = (method: string): Promise<number> => {
      const began = performance.now();
      return client.ask(method, probe).finally(() => {
        slowestMs = Math.max(slowestMs, performance.now() - began);
      });
    };
    await askOfProbe("PUT");
    const seen = await askOfProbe("HEAD");
    if (seen !== 200) throw new Error(`it answers ${seen} for an object that was just stored`);
    await askOfProbe("DELETE");

    const connections = connectionsFor(store.paths.length, slowestMs);
    await client.askEach("DELETE", store.paths, connections);
    await client.ask("DELETE", store.folder);
    const paths = [...store.paths, probe];
    const answers = await client.askEach("HEAD", paths, connections);
    const left = answers.filter((status) => !GONE.includes(status)).length;
    if (left > 0) throw new Error(`${left} of ${paths.length} objects are still there`);
    return {
      name,
      ok: true,
      detail: `the store finds none of the run's ${store.paths.length} objects`,
    };
  } catch (error) {
    const login = store.fromEnv === undefined ? "" : `, with ${store.fromEnv} set`;
    const hint = `Let the store answer PUT, HEAD and DELETE in time, then clear the quarantine${login}.`;
    return { name, ok: false, detail: messageOf(error), hint };
  } finally {
    client.destroy();
  }
}

/** Few, since a store may limit them, but enough to ask a slow one twice about each object. */
export function connectionsFor(objects: number, answerMs: number): number {
  const needed = Math.ceil((2 * objects * answerMs) / PLANNED_MS);
  return Math.min(Math.max(needed, CONNECTIONS.least), CONNECTIONS.most);
}

class StoreClient extends Agent {
  readonly #store: Stored;
  readonly #resolve: Resolve;
  readonly #over = new AbortController();
  readonly #timer = setTimeout(() => this.#over.abort(), SWEEP_MS);
  /** Made once, since reading a list of authorities takes tens of milliseconds. */
  #trust: SecureContext | undefined;

  constructor(store: Stored, resolve: Resolve) {
    super({ keepAlive: true, maxFreeSockets: CONNECTIONS.most });
    this.#store = store;
    this.#resolve = resolve;
    setMaxListeners(0, this.#over.signal);
  }

  /** `maxSockets` would be no limit, since it does not count the connections that are being made. */
  askEach(method: string, paths: string[], concurrency: number): Promise<number[]> {
    return pMap(paths, (path) => this.ask(method, path), { concurrency });
  }

  /** Resolves with the status. */
  async ask(method: string, path: string): Promise<number> {
    const { host, port, secure, fromEnv } = this.#store;
    const secret = fromEnv === undefined ? undefined : process.env[fromEnv]?.trim();
    if (fromEnv !== undefined && !secret) throw new Error(`${fromEnv} is not set`);
    const authorization = secret?.includes(":") ? basic(secret) : `Bearer ${secret}`;
    const asking = request({
      agent: this,
      host,
      port,
      defaultPort: secure ? 443 : 80,
      method,
      path,
      headers: secret ? { authorization } : {},
      signal: this.#over.signal,
    });
    try {
      const answer = await new Promise<IncomingMessage>((resolve, reject) => {
        asking.on("response", resolve).on("error", reject);
        asking.on("close", () => reject(new Error("it gave no answer"))).end();
      });
      // Only the status counts, so a fault that comes after it is of no interest.
      await withDeadline(finished(answer.resume()), BODY_MS, "it").catch(() => asking.destroy());
      return answer.statusCode ?? 0;
    } catch (cause) {
      if (this.#over.signal.aborted) throw new Error("it does not answer in time", { cause });
      // A store may close a connection just as it is used again. Each repeat uses up one that has
      // given an answer, so there are no more repeats than answers.
      if (asking.reusedSocket && CLOSED.includes(errnoOf(cause) ?? "")) {
        return this.ask(method, path);
      }
      throw cause;
    }
  }

  override destroy(): void {
    clearTimeout(this.#timer);
    this.#over.abort();
    super.destroy();
  }

  override createConnection(
    _: unknown,
    done?: (error: Error | null, socket: Duplex) => void,
  ): undefined {
    this.#connect().then(
      (socket) => done?.(null, socket),
      (error: Error) => done?.(error, undefined as never),
    );
  }

  async #connect(): Promise<Duplex> {
    const { host, route, proxy, secure, authorities } = this.#store;
    const way = await findWay(this.#store, route, proxy, this.#resolve);
    const { socket } = await way.dial(this.#over.signal);
    socket.allowHalfOpen = false;
    if (!(route.via?.scheme ? route.via.scheme === "https" : secure)) return socket;
    const checks = verifying(host, route.ca, authorities);
    this.#trust ??= createSecureContext(checks);
    return connectTls({ socket, ...checks, secureContext: this.#trust });
  }
}
