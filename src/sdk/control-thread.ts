import { SHARE_ENV, Worker } from "node:worker_threads";
import { FumehoodError, messageOf } from "../errors/error.ts";
import type { Call, LastCall, Reply, Session } from "./protocol.ts";

const FLUSH_MS = 1000;

export interface RemoteSession extends Session {
  /** Lets the control thread drop what it knows of a sealed run. */
  forget(): Promise<void>;
  /** The same run, with its commands and files in one of its services. */
  inService(name: string): Session;
}

/** The caller's end of the control thread. It keeps the program alive only while a call is open. */
export class ControlThread {
  readonly #worker: Worker;
  readonly #waiting = new Map<number, { resolve(value: unknown): void; reject(e: Error): void }>();
  #lastCall = 0;
  #lastSession = 0;
  #failure: Error | undefined;

  constructor(script: URL) {
    // The caller's own flags, such as --input-type or a loader, mean nothing to this script.
    this.#worker = new Worker(script, { execArgv: [], env: SHARE_ENV });
    this.#worker.on("message", (reply: Reply) => this.#settle(reply));
    this.#worker.on("error", (error) => this.#fail(messageOf(error)));
    this.#worker.on("exit", () => this.#fail("it ended"));
    this.#worker.unref();
  }

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  session(): RemoteSession {
    return this.#session(++this.#lastSession);
  }

  #session(session: number, service?: string): RemoteSession {
    const remote =
      (method: Call["method"]) =>
      (...args: unknown[]): Promise<unknown> =>
        this.#call({ id: ++this.#lastCall, session, service, method, args });
    // `then` stays undefined, or `await` would take the session for a promise.
    return new Proxy({} as RemoteSession, {
      get: (_, method) => {
        if (method === "inService") return (name: string) => this.#session(session, name);
        return method === "then" ? undefined : remote(method as Call["method"]);
      },
    });
  }

  /** For a program that is exiting: blocks until its commands' records are durable. */
  flushSync(): void {
    if (this.#failure) return;
    const call: LastCall = { flushed: new Int32Array(new SharedArrayBuffer(4)) };
    this.#worker.postMessage(call);
    Atomics.wait(call.flushed, 0, 0, FLUSH_MS);
  }

  #call(call: Call): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      try {
        this.#worker.postMessage(call);
      } catch (cause) {
        throw new FumehoodError("bad-usage", `only plain data can be sent: ${messageOf(cause)}`);
      }
      if (this.#waiting.size === 0) this.#worker.ref();
      this.#waiting.set(call.id, { resolve, reject });
    });
  }

  #settle(reply: Reply): void {
    const call = this.#waiting.get(reply.id);
    this.#waiting.delete(reply.id);
    if (this.#waiting.size === 0) this.#worker.unref();
    if ("result" in reply) call?.resolve(reply.result);
    else call?.reject(new FumehoodError(reply.error.code, reply.error.message, reply.error));
  }

  #fail(why: string): void {
    this.#failure ??= new FumehoodError("harness-fault", `the control thread failed: ${why}`, {
      hint: "Its sandboxes have stopped by themselves. `fumehood stop --all` seals them.",
    });
    for (const call of this.#waiting.values()) call.reject(this.#failure);
    this.#waiting.clear();
  }
}
