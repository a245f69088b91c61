import { open, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import type { Proxy } from "../contracts/uplink.ts";
import { errnoOf, FumehoodError } from "../errors/error.ts";
import { syncPath } from "../evidence/durable.ts";
import type { Endpoint, Route } from "../manifest/types/access.ts";

const VERSION = 1;

/** Teardown has to delete and check each of them within its deadline. */
const MAX_OBJECTS = 2000;

/** One run's folder in one store, with all that another process needs to empty it. */
export interface StoreFolder extends Endpoint {
  secure: boolean;
  /** It ends with a slash. */
  folder: string;
  route: Route;
  proxy: Proxy | null;
  authorities: string | null;
  /** The variable that holds the credential. The value is never written down. */
  fromEnv: string | undefined;
}

export interface Stored extends StoreFolder {
  paths: string[];
}

type Line = { store: number } & ({ at: StoreFolder } | { path: string });

/** What a run has put into stores. It is synced, since those objects outlive a reboot. */
export class StoreLedger {
  readonly #file: string;
  readonly #stores: Stored[] = [];
  #writing: Promise<void> = Promise.resolve();

  constructor(file: string) {
    this.#file = file;
  }

  get stores(): readonly Stored[] {
    return this.#stores;
  }

  /** Resolves once the entry is durable. */
  enter(at: StoreFolder, path: string): Promise<void> {
    const lines: Line[] = [];
    let stored = this.#stores.find(
      (it) =>
        it.host === at.host &&
        it.port === at.port &&
        it.folder === at.folder &&
        it.secure === at.secure,
    );
    if (stored?.paths.includes(path)) return this.#writing;
    if (this.#stores.reduce((sum, { paths }) => sum + paths.length, 0) >= MAX_OBJECTS) {
      throw new FumehoodError("refused", `a run may store at most ${MAX_OBJECTS} objects`);
    }
    if (!stored) {
      stored = { ...at, paths: [] };
      lines.push({ store: this.#stores.push(stored) - 1, at });
    }
    stored.paths.push(path);
    lines.push({ store: this.#stores.indexOf(stored), path });
    return (this.#writing = this.#writing.then(() => this.#append(lines)));
  }

  async #append(lines: Line[]): Promise<void> {
    const file = await open(this.#file, "a", 0o600);
    try {
      const text = lines.map((line) => `${JSON.stringify({ version: VERSION, ...line })}\n`);
      await file.writeFile(text.join(""));
      await file.datasync();
    } finally {
      await file.close();
    }
    if (lines.length > 1) await syncPath(dirname(this.#file));
  }
}

export async function readStoreLedger(file: string): Promise<Stored[]> {
  const text = await readFile(file, "utf8").catch((error: unknown) => {
    if (errnoOf(error) === "ENOENT") return "";
    throw error;
  });
  const stores: Stored[] = [];
  // What follows the last newline is a write that a crash cut short, of a thing never sent.
  for (const json of text.split("\n").slice(0, -1)) {
    const line = JSON.parse(json) as Line & { version: number };
    if (line.version !== VERSION) {
      throw new FumehoodError("harness-fault", `${file} has format version ${line.version}`, {
        hint: "Finish this run with the release of fumehood that started it.",
      });
    }
    if ("at" in line) stores[line.store] = { ...line.at, paths: [] };
    else stores[line.store]?.paths.push(line.path);
  }
  return stores;
}
