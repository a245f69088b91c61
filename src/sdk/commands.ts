import { CommandInput, followCommand } from "../contracts/follow.ts";
import {
  type CommandEvent,
  type CommandExit,
  DEFAULT_TERMINAL,
  MAIN_COMMAND,
  type OutputStream,
  type TerminalSize,
} from "../contracts/runner.ts";
import { demand, isData } from "../contracts/runner-usage.ts";
import { checkOptions, warningsAbout } from "./options.ts";
import { Output } from "./output.ts";
import type { Session } from "./protocol.ts";

const DEFAULT_MAX_OUTPUT_BYTES = 64 << 20;

export interface CommandOptions {
  /** Default: /workspace. */
  cwd?: string;
  /** Added to the sandbox's variables. */
  env?: Record<string, string>;
  /** What the command reads. `true` keeps stdin open for `sendStdin`. Default: nothing. */
  stdin?: string | Uint8Array | AsyncIterable<string | Uint8Array> | true;
  /** Kills the command and all that it started. The result then has `timedOut: true`. */
  timeoutMs?: number;
  /** Gets all of the output, whole characters at a time. The command waits for a promise. */
  onStdout?: (text: string) => unknown;
  onStderr?: (text: string) => unknown;
  /** How much of each stream the result holds. Default: 64 MiB. */
  maxOutputBytes?: number;
  /** Gives the command a terminal, whose output is `stdout`. */
  tty?: boolean | TerminalSize;
  /** Kills the command, and rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Resolves with a handle as soon as the command has started. */
  background?: boolean;
}

/** A non-zero exit is a result. Only a failure of fumehood itself is an exception. */
export interface CommandResult extends CommandExit {
  stdout: string;
  stderr: string;
  stdoutBytes: Buffer;
  stderrBytes: Buffer;
  /** True if either stream was longer than `maxOutputBytes`, and is cut. */
  truncated: boolean;
}

/** A command that may still be running. */
export class CommandHandle {
  readonly #session: Session;
  readonly #id: number;
  readonly #input: CommandInput;
  readonly #launched: Promise<CommandEvent[]>;
  readonly #result: Promise<CommandResult>;

  /** @internal */
  constructor(session: Session, id: number, argv: string[], options: CommandOptions) {
    const { cwd, env, timeoutMs, tty, signal, stdin, background } = options;
    signal?.throwIfAborted();
    const terminal = tty === true ? DEFAULT_TERMINAL : tty || undefined;
    this.#session = session;
    this.#id = id;
    this.#input = new CommandInput(session, id);
    this.#launched = session.launchCommand(
      { command: id, argv, cwd, env, timeoutMs, terminal },
      { closeInput: stdin === undefined && !tty, read: !background },
    );
    this.#result = this.#follow(options);
    // Whoever waits gets the failure. A background command that nobody waits for harms nobody.
    this.#result.catch(() => undefined);
  }

  /** @internal */
  get started(): Promise<unknown> {
    return this.#launched;
  }

  wait(): Promise<CommandResult> {
    return this.#result;
  }

  /** Kills the command and all that it started, and resolves when they have gone. */
  async kill(): Promise<void> {
    await this.#session.steerCommand(this.#id, { action: "kill" }).catch(() => undefined);
    await Promise.allSettled([this.#result]);
  }

  /** Sends a signal, such as "SIGTERM", to the command's first process. */
  sendSignal(signal: NodeJS.Signals): Promise<void> {
    return this.#session.steerCommand(this.#id, { action: "signal", signal });
  }

  /** Resolves with false if the command no longer reads. */
  sendStdin(data: string | Uint8Array): Promise<boolean> {
    return this.#input.write(data);
  }

  closeStdin(): Promise<void> {
    return this.#input.close();
  }

  async resize(size: TerminalSize): Promise<void> {
    demand(typeof size === "object" && size !== null, "a size has columns and rows");
    return this.#session.steerCommand(this.#id, { action: "resize", size });
  }

  async #follow(options: CommandOptions): Promise<CommandResult> {
    const { signal } = options;
    const maxOutputBytes = options.maxOutputBytes ?? DEFAULT_MAX_OUTPUT_BYTES;
    const streams = {
      stdout: new Output(maxOutputBytes, options.onStdout),
      stderr: new Output(maxOutputBytes, options.onStderr),
    };
    let failure: { error: unknown } | undefined;
    // The caller's own failure, in a callback or a source of input, ends the command too.
    const abandon = (error: unknown): void => {
      failure ??= { error };
      void this.kill();
    };
    const onAbort = (): void => abandon(signal?.reason);
    signal?.addEventListener("abort", onAbort);
    this.#feed(options).catch(abandon);
    const onOutput = async (stream: OutputStream, bytes: Uint8Array): Promise<void> => {
      if (!failure) await streams[stream].add(bytes).catch(abandon);
    };

    try {
      const exit = await followCommand(this.#session, this.#id, onOutput, await this.#launched);
      if (failure) throw failure.error;
      const outOfTime = exit.sandboxStopped && (await this.#session.whyStopped()) === "timeout";
      const [stdout, stderr] = [await streams.stdout.end(), await streams.stderr.end()];
      return {
        ...exit,
        timedOut: exit.timedOut || outOfTime,
        stdout: stdout.text,
        stderr: stderr.text,
        stdoutBytes: stdout.bytes,
        stderrBytes: stderr.bytes,
        truncated: streams.stdout.truncated || streams.stderr.truncated,
      };
    } finally {
      signal?.removeEventListener("abort", onAbort);
    }
  }

  async #feed({ stdin }: CommandOptions): Promise<void> {
    if (stdin === true || stdin === undefined) return;
    return this.#input.pour(isData(stdin) ? [stdin] : stdin);
  }
}

export class Commands {
  readonly #session: Session;
  readonly #running: Set<Promise<unknown>>;
  readonly #warned = new Set<string>();
  #lastId: number;

  /** @internal */
  constructor(session: Session, running: Set<Promise<unknown>>, lastId = MAIN_COMMAND) {
    this.#lastId = lastId;
    this.#session = session;
    this.#running = running;
  }

  /** Runs a line with /bin/sh, or a program with exactly these arguments. */
  run(
    command: string | readonly string[],
    options?: CommandOptions & { background?: false },
  ): Promise<CommandResult>;
  run(
    command: string | readonly string[],
    options: CommandOptions & { background: true },
  ): Promise<CommandHandle>;
  async run(
    command: string | readonly string[],
    options: CommandOptions = {},
  ): Promise<CommandResult | CommandHandle> {
    demand(
      typeof command === "string" || Array.isArray(command),
      "a command is a string or a list",
    );
    checkOptions("command", options);
    for (const warning of warningsAbout(options)) {
      if (!this.#warned.has(warning)) process.emitWarning(warning, "FumehoodWarning");
      this.#warned.add(warning);
    }
    const argv = typeof command === "string" ? ["/bin/sh", "-c", command] : [...command];
    const handle = this.start(++this.#lastId, argv, options);
    return options.background ? handle.started.then(() => handle) : handle.wait();
  }

  /** @internal */
  start(id: number, argv: string[], options: CommandOptions): CommandHandle {
    const handle = new CommandHandle(this.#session, id, argv, options);
    const settled: Promise<unknown> = Promise.allSettled([handle.wait()]).then(() =>
      this.#running.delete(settled),
    );
    this.#running.add(settled);
    return handle;
  }
}
