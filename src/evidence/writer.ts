import { createHash, type Hash } from "node:crypto";
import { mkdir, open, rename, writeFile, type FileHandle } from "node:fs/promises";
import { dirname, join } from "node:path";
import pMap from "p-map";
import { BLOBS, RECORDS } from "./bundle.ts";
import { syncPath, trySyncFileSystem } from "./durable.ts";
import { Fence } from "./fence.ts";
import type { Batch } from "./outbox.ts";

/** From here on one flush of the file system is cheaper, though it waits for others' data too. */
const MANY_BLOBS = 256;
/** Leaves threads of libuv's four for the rest of the process. */
const IN_PAIRS = { concurrency: 2 };

export interface Commit {
  /** Whole lines, with their newlines. */
  lines: Buffer;
  blobs: Batch["blobs"];
}

/** Puts checked batches on disk. Those that arrive during one commit share the next. */
export class BundleWriter {
  readonly #directory: string;
  readonly #fence: Fence;
  readonly #records: FileHandle;
  readonly #hash: Hash;
  #gathering: Commit[] | undefined;
  /** Each commit follows the one before, so one failure fails all that come after it. */
  #last: Promise<void> = Promise.resolve();
  #namesDurable = false;

  /** `hash` has been given what `records` holds so far. */
  constructor(directory: string, fence: Fence, records: FileHandle, hash: Hash) {
    this.#directory = directory;
    this.#fence = fence;
    this.#records = records;
    this.#hash = hash;
  }

  /** Syncs nothing: the first commit does that, off the path that starts a run. */
  static async create(directory: string): Promise<BundleWriter> {
    await mkdir(join(directory, BLOBS), { recursive: true, mode: 0o700 });
    const records = await open(join(directory, RECORDS), "ax", 0o600);
    try {
      const fence = await Fence.raise(directory);
      return new BundleWriter(directory, fence, records, createHash("sha256"));
    } catch (error) {
      await records.close();
      throw error;
    }
  }

  /** Resolves when it is durable. */
  commit(commit: Commit): Promise<void> {
    if (!this.#gathering) {
      const group: Commit[] = (this.#gathering = []);
      this.#last = this.#last
        .finally(() => (this.#gathering = undefined))
        .then(() => this.#write(group));
    }
    this.#gathering.push(commit);
    return this.#last;
  }

  /** `makeSeal` is given the digest of the records, once all of them are durable. */
  async seal<T extends { bytes: Buffer }>(makeSeal: (recordsDigest: string) => T): Promise<T> {
    await this.#last.finally(() => this.#records.close());
    await this.#syncNames();
    const seal = makeSeal(this.#hash.digest("hex"));
    await this.#fence.seal(seal.bytes);
    return seal;
  }

  async close(): Promise<void> {
    await Promise.allSettled([this.#last]);
    await this.#records.close();
  }

  async #write(group: Commit[]): Promise<void> {
    await this.#writeBlobs(group.flatMap((commit) => commit.blobs));
    const lines = Buffer.concat(group.map((commit) => commit.lines));
    await this.#records.appendFile(lines);
    this.#hash.update(lines);
    await Promise.all([this.#records.datasync(), this.#syncNames()]);
    // After a takeover these lines went to a file that has lost its name.
    this.#fence.assertHeld();
  }

  async #writeBlobs(blobs: Batch["blobs"]): Promise<void> {
    if (blobs.length === 0) return;
    const folder = join(this.#directory, BLOBS);
    const write = async ({ sha256, bytes }: Batch["blobs"][number]): Promise<string> => {
      const [draft, path] = [this.#fence.draft(sha256), join(folder, sha256)];
      await writeFile(draft, bytes, { mode: 0o600 });
      await rename(draft, path);
      return path;
    };
    const paths = await pMap(blobs, write, IN_PAIRS);
    if (blobs.length >= MANY_BLOBS && (await trySyncFileSystem(folder))) return;
    await pMap([...paths, folder], (path) => syncPath(path), IN_PAIRS);
  }

  async #syncNames(): Promise<void> {
    if (this.#namesDurable) return;
    await Promise.all([syncPath(this.#directory), syncPath(dirname(this.#directory))]);
    this.#namesDurable = true;
  }
}
