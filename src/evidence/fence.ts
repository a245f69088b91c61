import { randomUUID } from "node:crypto";
import { statSync } from "node:fs";
import { mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { errnoOf, FumehoodError } from "../errors/error.ts";
import { SEAL } from "./bundle.ts";
import { syncPath } from "./durable.ts";

const PREFIX = "pending-";

/**
 * The right to add files to a bundle. Every file enters by a rename from a draft, and the drafts'
 * places are made once, at the start. A process that takes the bundle over removes them, so an
 * owner that was only frozen can add nothing when it wakes.
 */
export class Fence {
  readonly #directory: string;
  readonly #drafts: string;
  /** Outside `#drafts`, so that one rename both seals the bundle and leaves it clean. */
  readonly #sealDraft: string;

  private constructor(directory: string) {
    this.#directory = directory;
    this.#drafts = join(directory, PREFIX + randomUUID());
    this.#sealDraft = `${this.#drafts}.seal`;
  }

  static async raise(directory: string): Promise<Fence> {
    const fence = new Fence(directory);
    await Promise.all([
      mkdir(fence.#drafts, { mode: 0o700 }),
      writeFile(fence.#sealDraft, "", { mode: 0o600, flag: "wx" }),
    ]);
    return fence;
  }

  /** Ends every earlier owner's right, and removes what it had half written. */
  static async evictOwners(directory: string): Promise<void> {
    for (const name of await readdir(directory)) {
      if (!name.startsWith(PREFIX)) continue;
      // Removing a folder takes many steps, between which its owner could still use it.
      const evicted = join(directory, PREFIX + randomUUID());
      try {
        await rename(join(directory, name), evicted);
      } catch (error) {
        if (errnoOf(error) !== "ENOENT") throw error;
      }
      await rm(evicted, { recursive: true, force: true, maxRetries: 3 });
    }
  }

  /** Where to write a file before renaming it into the bundle. */
  draft(name: string): string {
    return join(this.#drafts, name);
  }

  /** The kernel has the name cached, so asking costs less than a trip to another thread would. */
  assertHeld(): void {
    try {
      statSync(this.#drafts);
    } catch (cause) {
      if (errnoOf(cause) !== "ENOENT") throw cause;
      throw new FumehoodError("evidence-rejected", "the bundle was taken over or removed", {
        cause,
      });
    }
  }

  /** Puts the seal in place, which ends the right. */
  async seal(bytes: Uint8Array): Promise<void> {
    this.assertHeld();
    await rm(this.#drafts, { recursive: true });
    await writeFile(this.#sealDraft, bytes, { flag: "r+" });
    await syncPath(this.#sealDraft);
    await rename(this.#sealDraft, join(this.#directory, SEAL));
    await syncPath(this.#directory);
  }
}
