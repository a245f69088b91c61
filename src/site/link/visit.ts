import type { ServerHttp2Session, ServerHttp2Stream } from "node:http2";
import type { Duplex } from "node:stream";
import { Caller, type Message, serve } from "../../contracts/channel.ts";
import { type ControlLink, nameFor } from "../../contracts/party.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { ReportMethods } from "./reports.ts";
import { pack, unpack } from "./values.ts";
import {
  type Answers,
  type Call,
  type CallMethods,
  MAX_BODY_BYTES,
  MAX_CALL_BYTES,
} from "./wire.ts";

const MAX_DETAIL_LENGTH = 4000;

type Method = (...args: unknown[]) => Promise<unknown>;

/** A host's end of a line from control. */
export class Visit {
  readonly ended: Promise<void>;
  readonly #session: ServerHttp2Session;
  readonly #log: (message: string) => void;
  readonly #methods = new Map<string, Method>();
  readonly #routes = new Map<string, (stream: Duplex, name: string) => void>();
  readonly #evidence = this.#reporter("evidence");
  readonly #faults = this.#reporter("faults");
  #faultsTold: Promise<unknown> = Promise.resolve();
  #onEnded: () => void = () => undefined;

  constructor(session: ServerHttp2Session, log: (message: string) => void) {
    this.#log = log;
    this.#session = session;
    this.ended = new Promise((resolve) => (this.#onEnded = resolve));
    session.once("close", this.#onEnded);
    this.route("calls", (stream) => this.#serve(stream));
    this.route("urgent", (stream) => this.#serve(stream));
    session.on("stream", (stream: ServerHttp2Stream, headers) => {
      const [, kind = "", name = ""] = String(headers[":path"]).split("/");
      const take = this.#routes.get(kind);
      stream.on("error", () => stream.destroy());
      if (!take || stream.destroyed) return void stream.destroy();
      stream.respond({ ":status": 200 });
      take(stream, name);
    });
  }

  /** Lets control call the methods that `answers` lists: those of `own`, or else the object's. */
  expose<T extends object>(
    name: string,
    object: T,
    answers: Answers<T>,
    own: Partial<T> = {},
  ): void {
    for (const method of Object.keys(answers)) {
      const call = Reflect.get(method in own ? own : object, method) as Method;
      this.#methods.set(`${name} ${method}`, (...args) => call.apply(object, args));
    }
  }

  /** Takes the streams whose path is `/kind/NAME`. */
  route(kind: string, take: (stream: Duplex, name: string) => void): void {
    this.#routes.set(kind, take);
  }

  linkFor(runId: string, role: string, companion?: string): ControlLink {
    const party = nameFor({ companion }, role);
    const append: ControlLink["evidence"]["append"] = async (batch) => {
      await (await this.#evidence).call("append", pack({ party, batch }));
    };
    const fault = (kind: string, detail: string): void => {
      const body = { party, kind, detail: detail.slice(0, MAX_DETAIL_LENGTH) };
      // One that cannot be told has lost its line, which is a fault to control too. Only this host's
      // log then has the cause.
      this.#log(`${runId}: ${party}: ${kind}: ${body.detail}`);
      this.#faultsTold = this.#faultsTold
        .then(async () => (await this.#faults).call("fault", { body }))
        .catch(() => this.end());
    };
    return { runId, companion, evidence: { append }, fault };
  }

  /** It does not wait for the session to close. One whose peer died during a write never does. */
  end(): void {
    setImmediate(() => {
      this.#session.destroy();
      this.#onEnded();
    });
  }

  #reporter(kind: string): Promise<Caller<ReportMethods>> {
    const options = { name: "the line to control", maxFrameBytes: 64 * 1024 };
    return new Promise((resolve) =>
      this.route(kind, (stream) =>
        resolve(new Caller(stream, { ...options, onClose: () => this.end() })),
      ),
    );
  }

  #serve(stream: Duplex): void {
    const call = async ({ to, method, args }: Call): Promise<unknown> => {
      const found = this.#methods.get(`${to} ${method}`);
      if (!found) throw new FumehoodError("not-running", `this host has no ${to} to ${method}`);
      try {
        return await found(...args);
      } finally {
        // As within one process, control hears of a fault before it sees the effect.
        await this.#faultsTold;
      }
    };
    serve<CallMethods>(
      stream,
      { call: async (message) => fitting(pack(await call(unpack(message) as Call))) },
      {
        name: "the line to control",
        maxFrameBytes: MAX_CALL_BYTES,
        maxInFlight: Infinity,
        answersMayQueue: true,
        onClose: () => this.end(),
      },
    );
  }
}

/** A workload can make a listing long, and must not cost its runner the line by that. */
function fitting(answer: Message): Message {
  if (Buffer.byteLength(JSON.stringify(answer.body ?? null)) <= MAX_BODY_BYTES) return answer;
  throw new FumehoodError("file-too-large", "the answer is too long for a site's line");
}
