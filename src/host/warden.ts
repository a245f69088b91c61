import { type ChildProcess, spawn } from "node:child_process";
import type { Duplex } from "node:stream";
import { getSystemErrorMap } from "node:util";
import { encodeFrame, type Field, FrameDecoder } from "../contracts/frames.ts";
import { FumehoodError, messageOf } from "../errors/error.ts";

// The largest frame is an exec with the kernel's limit of 6 MiB of arguments.
const MAX_FRAME_BYTES = 8 << 20;
const MAX_DIAGNOSTIC_LENGTH = 2000;
const DISMISS_MS = 500;

/** The number that the first of a warden's extra channels has inside it. */
export const FIRST_CHANNEL = 4;

export interface WardenOptions {
  helper: string;
  /** How many further streams to open, for the warden to pass to its child. */
  channels: number;
  onNotice?(notice: string, fields: Buffer[]): void;
  /** Called once if the warden goes without being dismissed. */
  onLost?(detail: string): void;
}

interface Answer {
  result: number;
  errno: number;
  output: string;
}

/** The name and meaning of an errno, such as "EPERM" and "operation not permitted". */
export function describeErrno(errno: number): { code: string; message: string } {
  const [code, message] = getSystemErrorMap().get(-errno) ?? [`E${errno}`, `error ${errno}`];
  return { code, message };
}

/** One native warden process, and the requests that native/warden.c takes. */
export class Warden {
  readonly pid: number;
  readonly #process: ChildProcess;
  readonly #channel: Duplex;
  readonly #exited: Promise<void>;
  readonly #waiting = new Map<number, (answer: Answer | Error) => void>();
  readonly #unsent: Buffer[] = [];
  #nextId = 1;
  #diagnostics = "";
  #ended: Error | undefined;

  constructor(options: WardenOptions) {
    this.#process = spawn(options.helper, ["warden"], {
      stdio: ["ignore", "ignore", "pipe", "pipe", ...Array<"pipe">(options.channels).fill("pipe")],
      env: {},
      cwd: "/",
      // A session of its own: Ctrl-Z must not freeze what holds the lease.
      detached: true,
    });
    // Node makes no streams when it has no descriptors left, and says why only in a later event.
    if (!(this.#process.stdio as unknown)) {
      this.#process.once("error", () => undefined);
      throw new FumehoodError("harness-fault", "the native helper did not start: too many files", {
        hint: "Raise the limit on open files (ulimit -n), or start fewer runs at once.",
      });
    }
    this.pid = this.#process.pid ?? 0;
    this.#channel = this.#process.stdio[FIRST_CHANNEL - 1] as Duplex;

    const lose = (detail: string): void => {
      if (this.#end(`the native helper ${detail}`)) options.onLost?.(`its warden ${detail}`);
    };
    this.#exited = new Promise((resolve) => {
      this.#process.once("exit", (code, signal) => resolve(lose(`ended (${signal ?? code})`)));
      this.#process.once("error", (error) => resolve(lose(`did not start: ${error.message}`)));
    });
    this.#process.stderr?.on("data", (chunk: Buffer) => {
      this.#diagnostics = (this.#diagnostics + chunk.toString()).slice(0, MAX_DIAGNOSTIC_LENGTH);
    });
    // A reset means that the child has ended, which the warden reports with the reason.
    for (const stream of this.#process.stdio.slice(FIRST_CHANNEL)) {
      stream?.on("error", () => stream.destroy());
    }
    const decoder = new FrameDecoder(MAX_FRAME_BYTES);
    this.#channel.on("error", (error) => lose(`cannot be reached: ${error.message}`));
    this.#channel.on("data", (chunk: Buffer) => {
      try {
        for (const frame of decoder.push(chunk)) this.#receive(frame, options);
      } catch (error) {
        lose(`could not be followed: ${messageOf(error)}`);
      }
    });
  }

  /** What the warden and its child have written to stderr. */
  get diagnostics(): string {
    return this.#diagnostics.trim();
  }

  channel(index: number): Duplex {
    return this.#process.stdio[FIRST_CHANNEL + index] as Duplex;
  }

  /** Resolves with the system call's result. A failure's `cause` has the errno as its `code`. */
  async request(name: string, ...fields: Field[]): Promise<number> {
    return (await this.#ask(name, fields)).result;
  }

  /** Runs `ip` or `nft` in the network namespace that the warden holds as `namespace`. */
  async tool(namespace: number, argv: string[], input = ""): Promise<string> {
    const { result, output } = await this.#ask("tool", [namespace, input, ...argv]);
    if (result === 0) return output;
    throw new FumehoodError("harness-fault", `${argv[0]} failed: ${output.trim()}`, {
      hint: "Run `fumehood doctor`.",
    });
  }

  /** Ends the warden, and with it its child. Resolves once it has been reaped. */
  async dismiss(): Promise<void> {
    this.#end("the run is over");
    // End of file lets it reap its children first. A frozen warden never sees that.
    for (const stream of this.#process.stdio) stream?.destroy();
    const impatience = setTimeout(() => this.#process.kill("SIGKILL"), DISMISS_MS);
    await this.#exited;
    clearTimeout(impatience);
  }

  async #ask(name: string, fields: Field[]): Promise<Answer> {
    if (this.#ended) throw this.#ended;
    const id = this.#nextId++;
    this.#send(encodeFrame([id, name, ...fields]));
    const answer = await new Promise<Answer | Error>((resolve) => this.#waiting.set(id, resolve));
    if (answer instanceof Error) throw answer;
    if (answer.errno === 0) return answer;
    const { code, message } = describeErrno(answer.errno);
    const request = [name, ...fields.slice(0, 2)].join(" ");
    throw new FumehoodError("harness-fault", `the kernel refused \`${request}\`: ${message}`, {
      hint: "Run `fumehood doctor`.",
      cause: Object.assign(new Error(message), { code }),
    });
  }

  /** Requests that are made together go in one write, and wake the warden once. */
  #send(frame: Buffer): void {
    if (this.#unsent.push(frame) > 1) return;
    queueMicrotask(() => this.#channel.write(Buffer.concat(this.#unsent.splice(0))));
  }

  #receive([head, ...fields]: Buffer[], options: WardenOptions): void {
    const id = Number(String(head));
    if (Number.isNaN(id)) {
      if (!this.#ended) options.onNotice?.(String(head), fields);
      return;
    }
    const [result, errno, output = ""] = fields.map(String);
    this.#waiting.get(id)?.({ result: Number(result), errno: Number(errno), output });
    this.#waiting.delete(id);
  }

  /** False if it had ended already. */
  #end(reason: string): boolean {
    if (this.#ended) return false;
    this.#ended = new FumehoodError("harness-fault", reason);
    for (const settle of this.#waiting.values()) settle(this.#ended);
    this.#waiting.clear();
    return true;
  }
}
