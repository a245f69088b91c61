import {
  chmodSync,
  lchownSync,
  lstatSync,
  mkdirSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { errnoOf, FumehoodError } from "../../errors/error.ts";
import type { Enclosure } from "../../host/enclosure.ts";
import type { Host } from "../../host/host.ts";

/**
 * Makes files and mounts on a warden's stage. Paths are relative to it. Nothing here follows a
 * link, because an absolute one would lead from this process's view of the stage to the host.
 */
export class Stage {
  readonly #enclosure: Enclosure;
  readonly #host: Host;
  readonly #folders = new Set<string>(["."]);
  #next = 0;

  constructor(enclosure: Enclosure, host: Host) {
    this.#enclosure = enclosure;
    this.#host = host;
  }

  /** The path by which this process reaches `path`. */
  locate(path: string): string {
    return `${this.#enclosure.stage}/${path}`;
  }

  /** A new name, which says nothing to a workload that reads its mount table. */
  fresh(): string {
    return String(this.#next++);
  }

  /** Makes a folder and its parents. `owned` gives those that are new to the workload. */
  folder(path: string, owned = false): string {
    if (this.#folders.has(path)) return path;
    this.folder(dirname(path), owned);
    this.#create(path, mkdirSync);
    this.#settle(path, 0o755, owned);
    this.#folders.add(path);
    return path;
  }

  file(path: string, content: string | Buffer, mode: number, owned: boolean): void {
    this.#create(path, (place) => writeFileSync(place, content, { flag: "wx" }));
    this.#settle(path, mode, owned);
  }

  link(path: string, to: string): void {
    this.#create(path, (place) => symlinkSync(to, place));
  }

  remove(path: string): void {
    rmSync(this.locate(path));
  }

  async whiteout(path: string): Promise<void> {
    if (lstatSync(this.locate(path), { throwIfNoEntry: false })) throw inTheWay();
    await this.#enclosure.warden.request("whiteout", path);
  }

  async mount(type: "tmpfs" | "overlay", options: string[]): Promise<string> {
    const path = this.folder(this.fresh());
    await this.#enclosure.warden.request("mount", type, path, options.join(","));
    return path;
  }

  /** Binds a host path. When root lends it, what its owner has becomes the workload's. */
  async bind(source: string, lent: boolean): Promise<string> {
    const path = this.fresh();
    if (statSync(source).isDirectory()) this.folder(path);
    else this.file(path, "", 0o644, false);
    await this.#enclosure.bind(source, path, lent);
    return path;
  }

  /** `make` must fail if the name is taken, even by a link. */
  #create(path: string, make: (place: string) => unknown): void {
    try {
      make(this.locate(path));
    } catch (error) {
      throw errnoOf(error) === "EEXIST" ? inTheWay() : error;
    }
  }

  #settle(path: string, mode: number, owned: boolean): void {
    const id = this.#host.unprivilegedId;
    chmodSync(this.locate(path), mode);
    if (owned && id !== null) lchownSync(this.locate(path), id, id);
  }
}

function inTheWay(): FumehoodError {
  return new FumehoodError("refused", "a link, a file or a hidden folder is in the way", {
    hint: "Give the mount or canary another path.",
  });
}
