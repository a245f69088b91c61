import { randomUUID } from "node:crypto";
import { existsSync, statSync } from "node:fs";
import { link, mkdir, readFile, rm, stat, utimes, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type ErrorCode, errnoOf, FumehoodError, messageOf } from "../errors/error.ts";
import { syncPath } from "../evidence/durable.ts";
import { identify, presenceOf, type ProcessIdentity } from "../host/processes.ts";
import { OVERDUE_MS } from "../store/custody.ts";
import { OWNER_ONLY } from "../store/home.ts";

const [ORDER, OUTCOME, CANCELLED] = ["order.json", "outcome.json", "cancelled"];

export type Outcome<Result> =
  { result: Result } | { error: { code: ErrorCode; message: string; hint?: string | undefined } };

/** One worker's go at an errand. */
export interface Try<Note> {
  /** A try that shows no life for `OVERDUE_MS` may be succeeded. */
  showLife(): void;
  /** A try that is never ended was lost with its worker. `note` is for the tries after it. */
  end(note?: Note): Promise<void>;
}

export interface History<Note> {
  tries: number;
  /** The worker that is on the last of them now. */
  holder: ProcessIdentity | null;
  lost: number;
  notes: Note[];
}

export function failure(error: unknown): Outcome<never> {
  const { code = "harness-fault", hint } = error instanceof FumehoodError ? error : {};
  return { error: { code, message: messageOf(error), hint } };
}

/**
 * A piece of work that Temporal hands to a worker, as a folder in the home. Temporal may hand it out
 * more than once, so each file is written with link(2), which only the first writer can win: a try
 * has one holder, and the errand has one outcome.
 */
export class Errand<Order, Result, Note = never> {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** An errand that was placed before keeps its order, its tries and any outcome. */
  async place(order: Order): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: OWNER_ONLY.folder });
    await rm(this.#path(CANCELLED), { force: true });
    await this.write(ORDER, order);
  }

  order(): Promise<Order | undefined> {
    return this.read(ORDER);
  }

  /** In ISO 8601. Null if it has no order yet. */
  get placedAt(): string | null {
    return statSync(this.#path(ORDER), { throwIfNoEntry: false })?.mtime.toISOString() ?? null;
  }

  get isSettled(): boolean {
    return existsSync(this.#path(OUTCOME));
  }

  /** Does nothing if there is an outcome already. */
  async settle(outcome: Outcome<Result>): Promise<void> {
    await this.write(OUTCOME, outcome);
  }

  /** Undefined if there is no outcome yet. Throws the error that it ended with. */
  async result(): Promise<Result | undefined> {
    const outcome = await this.read<Outcome<Result>>(OUTCOME);
    if (!outcome || "result" in outcome) return outcome?.result;
    throw new FumehoodError(outcome.error.code, outcome.error.message, outcome.error);
  }

  /** An errand that has been cleared away is not wanted either. */
  get isCancelled(): boolean {
    return existsSync(this.#path(CANCELLED)) || !existsSync(this.#path(ORDER));
  }

  /** Its worker finds this out from the folder, so Temporal need not be there. */
  async cancel(): Promise<void> {
    await writeFile(this.#path(CANCELLED), "", { mode: OWNER_ONLY.file }).catch(unlessGone);
  }

  async history(): Promise<History<Note>> {
    const history: History<Note> = { tries: 0, holder: null, lost: 0, notes: [] };
    for (;;) {
      const name = `try.${history.tries + 1}`;
      const worker = await this.read<ProcessIdentity>(name);
      if (!worker) return history;
      if (history.holder) history.lost += 1;
      history.tries += 1;
      history.holder = null;
      const end = await this.read<{ note?: Note }>(`${name}.end`);
      if (end) history.notes.push(...(end.note === undefined ? [] : [end.note]));
      else if (await this.#isAtWork(name, worker)) history.holder = worker;
      else history.lost += 1;
    }
  }

  /** Begins the try that follows `history`. Null if another worker holds one, or was quicker. */
  async claim({ tries, holder }: History<Note>): Promise<Try<Note> | null> {
    const name = `try.${tries + 1}`;
    if (holder || !(await this.write(name, identify(process.pid)))) return null;
    return {
      // A sign that cannot be written is silence, which is what others should find.
      showLife: () => void utimes(this.#path(name), new Date(), new Date()).catch(() => undefined),
      end: async (note) => {
        await this.write(`${name}.end`, { note });
      },
    };
  }

  protected async read<Value>(name: string): Promise<Value | undefined> {
    const text = await readFile(this.#path(name), "utf8").catch(unlessGone);
    return text === undefined ? undefined : (JSON.parse(text) as Value);
  }

  /** False if the file is there already, or the errand has been cleared away. */
  protected async write(name: string, value: unknown): Promise<boolean> {
    const draft = this.#path(`draft.${randomUUID()}`);
    try {
      await writeFile(draft, JSON.stringify(value), { mode: OWNER_ONLY.file, flush: true });
      await link(draft, this.#path(name));
      await syncPath(this.folder);
      return true;
    } catch (error) {
      if (errnoOf(error) === "EEXIST" || errnoOf(error) === "ENOENT") return false;
      throw error;
    } finally {
      await rm(draft, { force: true });
    }
  }

  async #isAtWork(name: string, worker: ProcessIdentity): Promise<boolean> {
    const shown = (await stat(this.#path(name)).catch(unlessGone))?.mtimeMs ?? 0;
    return presenceOf(worker) !== "gone" && Math.abs(Date.now() - shown) < OVERDUE_MS;
  }

  #path(name: string): string {
    return join(this.folder, name);
  }
}

export function unlessGone(error: unknown): undefined {
  if (errnoOf(error) === "ENOENT") return undefined;
  throw error;
}
