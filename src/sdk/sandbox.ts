import { MAIN_COMMAND } from "../contracts/runner.ts";
import { messageOf } from "../errors/error.ts";
import type { Report } from "../evidence/report.ts";
import type { ManifestInput } from "../manifest/schema.ts";
import type { MatchInput } from "../manifest/types/access.ts";
import { homePath } from "../store/home.ts";
import { type CommandHandle, Commands } from "./commands.ts";
import { ControlThread, type RemoteSession } from "./control-thread.ts";
import { Files } from "./files.ts";
import { checkOptions } from "./options.ts";
import { Pool, type Spare } from "./pool.ts";
import type { Started } from "./protocol.ts";

const MAX_REASON_LENGTH = 4000;

export interface CreateOptions {
  /** Cancels the start. What was made so far is torn down before `create` rejects. */
  signal?: AbortSignal;
  /** Where state is kept. Default: `$FUMEHOOD_HOME`. */
  home?: string;
  /** What relative host paths in the manifest start from. Default: the working folder. */
  directory?: string;
}

export interface PoolOptions extends Omit<CreateOptions, "signal"> {
  /** How many sandboxes to keep ready. Default: 2. */
  size?: number;
}

export type SandboxPool = Pool<Sandbox>;

/** One of a run's services, from the inside. */
export interface Service {
  readonly commands: Commands;
  readonly files: Files;
}

/** One run, in which any number of commands can be started. */
export class Sandbox implements AsyncDisposable {
  static #thread: ControlThread | undefined;
  static readonly #open = new Set<{ close(): Promise<unknown> }>();

  readonly runId: string;
  readonly commands: Commands;
  readonly files: Files;
  /** By name. What is done in one is recorded under that service. */
  readonly services: ReadonlyMap<string, Service>;
  /** The manifest's `command`, if it has one. It starts at once, and its exit is the run's. */
  readonly main: CommandHandle | null;
  readonly #session: RemoteSession;
  readonly #running = new Set<Promise<unknown>>();
  #report: Promise<Report> | undefined;

  private constructor(session: RemoteSession, { runId, command, tty, services }: Started) {
    this.runId = runId;
    this.#session = session;
    this.commands = new Commands(session, this.#running);
    this.files = new Files(session);
    this.services = new Map(
      services.map(([name, lastCommand]) => {
        const inside = session.inService(name);
        const commands = new Commands(inside, this.#running, lastCommand);
        return [name, { commands, files: new Files(inside) }];
      }),
    );
    this.main = command && this.commands.start(MAIN_COMMAND, command, { tty });
    Sandbox.#open.add(this);
  }

  /** Resolves once the sandbox is admitted, confined and probed. It takes a manifest's fields. */
  static async create(manifest: ManifestInput = {}, options: CreateOptions = {}): Promise<Sandbox> {
    checkOptions("create", options);
    return new Sandbox(...(await Sandbox.#start(manifest, options, false)));
  }

  /** Keeps sandboxes of one manifest ready. Its `command` and its time limit start at `take()`. */
  static pool(manifest: ManifestInput = {}, options: PoolOptions = {}): SandboxPool {
    checkOptions("create", options);
    const { size = 2, home = homePath(), directory = process.cwd() } = options;
    const make = (): Promise<Spare<Sandbox>> => Sandbox.#spare(manifest, { home, directory });
    const pool: SandboxPool = new Pool(size, make, () => Sandbox.#open.delete(pool));
    Sandbox.#open.add(pool);
    return pool;
  }

  static async #spare(manifest: ManifestInput, options: CreateOptions): Promise<Spare<Sandbox>> {
    const [session, opened] = await Sandbox.#start(manifest, options, true);
    return {
      timeLimitMs: opened.timeLimitMs,
      claim: async () => ((await session.claim()) ? new Sandbox(session, opened) : null),
      close: () => session.finish().finally(() => session.forget()),
    };
  }

  static async #start(
    manifest: ManifestInput,
    options: CreateOptions,
    spare: boolean,
  ): Promise<[RemoteSession, Started]> {
    const { signal, home = homePath(), directory = process.cwd() } = options;
    signal?.throwIfAborted();
    const session = Sandbox.#control().session();
    const opened = await session.open(manifest, { home, cwd: directory, spare });
    const cancel = (): Promise<unknown> => session.stop("its start was cancelled");
    const onAbort = (): void => void cancel().catch(() => undefined); // Asked again below.
    signal?.addEventListener("abort", onAbort);
    try {
      signal?.throwIfAborted();
      const services = await session.started();
      signal?.throwIfAborted();
      return [session, { ...opened, services }];
    } catch (error) {
      await cancel().finally(() => session.forget());
      throw signal?.aborted ? signal.reason : error;
    } finally {
      signal?.removeEventListener("abort", onAbort);
    }
  }

  /**
   * Gives up all network access but what `keep` matches, and cuts the connections that this
   * forbids. It cannot be undone, and a rule that would widen the policy is refused.
   */
  narrow(keep: readonly (string | MatchInput)[]): Promise<void> {
    return this.#session.narrow(keep);
  }

  /** Stops what still runs, tears the sandbox down, proves that, and seals the evidence. */
  close(): Promise<Report> {
    return (this.#report ??= this.#end(this.#session.finish()));
  }

  /** The kill switch: contains the run, pages, and seals it. */
  kill(reason = "stopped by the program that started it"): Promise<Report> {
    // A run that is winding down can still be contained, and no reason may keep it from that.
    const said = typeof reason === "string" ? reason : messageOf(reason);
    const stopping = this.#session.stop(said.slice(0, MAX_REASON_LENGTH));
    if (this.#report) stopping.catch(() => undefined);
    return (this.#report ??= this.#end(stopping));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.close();
  }

  async #end(sealing: Promise<Report>): Promise<Report> {
    Sandbox.#open.delete(this);
    try {
      return await sealing;
    } finally {
      // Commands may still have output to collect.
      void Promise.all(this.#running)
        .then(() => this.#session.forget())
        .catch(() => undefined);
    }
  }

  static #control(): ControlThread {
    if (!Sandbox.#thread) {
      // A program that forgets a sandbox still gets it sealed.
      process.on(
        "beforeExit",
        () => void Promise.allSettled([...Sandbox.#open].map((it) => it.close())),
      );
      process.on("exit", () => Sandbox.#thread?.flushSync());
    }
    if (!Sandbox.#thread || Sandbox.#thread.failed) {
      Sandbox.#thread = new ControlThread(new URL("control.js", import.meta.url));
    }
    return Sandbox.#thread;
  }
}
