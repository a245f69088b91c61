import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { rm, utimes } from "node:fs/promises";
import { join } from "node:path";
import { errnoOf } from "../errors/error.ts";
import { identify, ifVisible, presenceOf, type ProcessIdentity } from "../host/processes.ts";
import { type Home, OWNER_ONLY } from "./home.ts";

/** An owner that has shown no sign of life for this long is taken to hang. */
export const OVERDUE_MS = 30_000;

const NAME = /^(.+)@1\.([0-9a-f-]+)\.(\d+)\.(\d+)\.(\d+)\.(\d+)$/;

/**
 * The folder of a run that is not sealed yet. Its name is its lock: `RUN@1.OWNER`, where 1 is the
 * layout's version. A takeover is a rename, which only one process can win, and which also leaves a
 * frozen owner with nowhere to write. A lock that the kernel holds could do neither for an owner
 * that hangs.
 */
export class Custody {
  readonly runId: string;
  readonly owner: ProcessIdentity;
  readonly folder: string;
  readonly #home: Home;
  /** Rises at each takeover, so that the name changes even within one process. */
  readonly #generation: number;
  #isShowing = false;

  private constructor(home: Home, runId: string, owner: ProcessIdentity, generation: number) {
    const { boot, space, pid, started } = owner;
    this.runId = runId;
    this.owner = owner;
    this.folder = join(home.live, `${runId}@1.${boot}.${space}.${pid}.${started}.${generation}`);
    this.#home = home;
    this.#generation = generation;
  }

  static begin(home: Home, runId: string): Custody {
    const custody = new Custody(home, runId, identify(process.pid), 0);
    mkdirSync(custody.folder, { mode: OWNER_ONLY.folder });
    mkdirSync(custody.ledgers, { mode: OWNER_ONLY.folder });
    return custody;
  }

  /** Every unsealed run of this home, oldest first. */
  static all(home: Home): Custody[] {
    return readdirSync(home.live)
      .sort()
      .flatMap((name) => {
        const [, runId, boot = "", ...numbers] = NAME.exec(name) ?? [];
        const [space = 0, pid = 0, started = 0, generation = 0] = numbers.map(Number);
        return runId ? new Custody(home, runId, { boot, space, pid, started }, generation) : [];
      });
  }

  get bundle(): string {
    return join(this.folder, "bundle");
  }

  /** Holds one ledger for each party. */
  get ledgers(): string {
    return join(this.folder, "ledgers");
  }

  /** False once the run is sealed, or another process has taken it over. */
  get held(): boolean {
    return existsSync(this.folder);
  }

  get ownerIsGone(): boolean {
    return presenceOf(this.owner) === "gone";
  }

  /** How long ago the owner last showed a sign of life. A clock that was set back hides no hang. */
  get silentMs(): number {
    return Math.abs((ifVisible(() => statSync(this.folder).mtimeMs) ?? Date.now()) - Date.now());
  }

  /** Why somebody has asked for this run to be stopped, if anybody has. */
  get stopRequest(): string | undefined {
    const file = join(this.folder, "stop");
    return existsSync(file) ? ifVisible(() => readFileSync(file, "utf8")) : undefined;
  }

  /** Whether somebody was paged because the bundle cannot be reopened, so cannot say so itself. */
  get alarmIsRaised(): boolean {
    return existsSync(join(this.folder, "paged"));
  }

  /** The note is empty, so that a full disk still has room for it. */
  noteAlarm(): void {
    writeFileSync(join(this.folder, "paged"), "", { mode: OWNER_ONLY.file });
  }

  /** Does not wait: a busy file system can hold this write for longer than a lease. */
  showLife(): void {
    if (this.#isShowing) return;
    this.#isShowing = true;
    // A sign that cannot be written is silence, which is what those who look for it should find.
    void utimes(this.folder, new Date(), new Date())
      .catch(() => undefined)
      .finally(() => (this.#isShowing = false));
  }

  /** False if the note cannot be left, as on a full disk. The wardens are told all the same. */
  requestStop(reason: string): boolean {
    const draft = join(this.folder, `stop.${process.pid}`);
    try {
      writeFileSync(draft, reason, { mode: OWNER_ONLY.file });
      renameSync(draft, join(this.folder, "stop"));
      return true;
    } catch {
      return false;
    }
  }

  /** For when the bundle has left. A stop request may still arrive while the folder is emptied. */
  end(): Promise<void> {
    return rm(this.folder, { recursive: true, force: true, maxRetries: 5, retryDelay: 10 });
  }

  /** Makes the run this process's. Null if another was quicker, or the run has been sealed. */
  seize(): Custody | null {
    const next = new Custody(this.#home, this.runId, identify(process.pid), this.#generation + 1);
    // First, or a third process could find the new owner as silent as the old one.
    ifVisible(() => utimesSync(this.folder, new Date(), new Date()));
    try {
      renameSync(this.folder, next.folder);
    } catch (error) {
      if (errnoOf(error) === "ENOENT") return null;
      throw error;
    }
    return next;
  }
}
