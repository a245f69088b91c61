import { lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import { ownMounts } from "../../host/mounts.ts";
import { ifVisible } from "../../host/processes.ts";
import { isWithin } from "../../host/system-folders.ts";
import { isInSiteFolder } from "./site-keys.ts";

/** A secret belongs to the workload. The rest is nobody's. */
export const MODES = { data: 0o644, program: 0o755, secret: 0o600 };

/** One part of a sandbox's file system. `target` is its path inside. */
export type Entry =
  /**
   * `lent` is for what the user brings in: it is readable inside as it is to its owner. The host
   * path of a `veiled` file is kept out of the sandbox's mount table.
   */
  | { kind: "folder" | "file"; target: string; source: string; lent: boolean; veiled?: boolean }
  | { kind: "text"; target: string; content: string | Buffer; use?: keyof typeof MODES }
  | { kind: "link"; target: string; to: string }
  | { kind: "empty" | "hidden"; target: string };

const KERNEL_FOLDERS = ["/proc", "/sys", "/dev"];

function isKernels(path: string): boolean {
  return !isWithin(path, "/dev/shm") && KERNEL_FOLDERS.some((folder) => isWithin(path, folder));
}

function identityOf(path: string): string | undefined {
  const stat = ifVisible(() => statSync(path, { bigint: true }));
  return stat && `${stat.dev}:${stat.ino}`;
}

function lineage(path: string): string[] {
  return path === "/" ? [path] : [path, ...lineage(dirname(path))];
}

/** Turns host paths into entries that never show fumehood's own state. */
export class HostView {
  readonly #state: string;
  /** The folders above the state folder, by device and inode: a bind mount is no disguise. */
  readonly #aboveState: Map<string | undefined, string>;
  readonly #mountPoints: string[];

  constructor(stateFolder: string) {
    this.#state = realpathSync(stateFolder);
    this.#aboveState = new Map(lineage(this.#state).map((path) => [identityOf(path), path]));
    this.#mountPoints = ownMounts().map(({ point }) => point);
  }

  /** The real path of a file or folder that may be shown to a workload. */
  admit(path: string, what: string): string {
    const refuse = (why: string, hint: string): FumehoodError =>
      new FumehoodError("refused", `${what} ${path} ${why}`, { hint });
    let real: string;
    try {
      real = realpathSync(path);
    } catch (error) {
      throw refuse(`cannot be read: ${messageOf(error)}`, "Check the path.");
    }
    const stat = statSync(real);
    if (isKernels(real) || !(stat.isFile() || stat.isDirectory())) {
      throw refuse("is not an ordinary file or folder", "Sockets and devices are never shared.");
    }
    if (lineage(real).some((folder) => this.#stateBeneath(folder) === "")) {
      throw refuse("is part of fumehood's own state", "Copy what the workload needs elsewhere.");
    }
    if (isInSiteFolder(real)) {
      throw refuse("lies in a site's folder of keys", "Copy what the workload needs elsewhere.");
    }
    return real;
  }

  mountsBeneath(folder: string): string[] {
    return this.#mountPoints.filter((path) => path !== folder && isWithin(path, folder));
  }

  /** Entries that hide the state folder wherever it appears beneath `source`. */
  hideState(source: string, target: string): Entry[] {
    const places = [source, ...this.mountsBeneath(source)].flatMap((folder) => {
      const rest = this.#stateBeneath(folder);
      return rest === undefined ? [] : [join(target, relative(source, folder), rest)];
    });
    return [...new Set(places)].map((path) => ({ kind: "hidden", target: path }));
  }

  /**
   * Shows `source` read-only at `target`, without the paths in `omit`. A folder becomes an overlay,
   * through which a socket or FIFO leads nowhere. An overlay cannot span mounts, so a folder that
   * has some is rebuilt from its children.
   */
  show(source: string, target: string, lent: boolean, omit: readonly string[] = []): Entry[] {
    const stat = ifVisible(() => lstatSync(source));
    if (!stat || omit.includes(source) || isKernels(source)) return [];
    if (stat.isSymbolicLink()) return [{ kind: "link", target, to: readlinkSync(source) }];
    if (stat.isFile()) return [{ kind: "file", target, source, lent }];
    if (!stat.isDirectory() || this.#stateBeneath(source) === "") return [];
    if (this.mountsBeneath(source).length === 0 && !omit.some((path) => isWithin(path, source))) {
      return [{ kind: "folder", target, source, lent }, ...this.hideState(source, target)];
    }
    const children = ifVisible(() => readdirSync(source)) ?? [];
    return [
      { kind: "empty", target },
      ...children.flatMap((name) => this.show(join(source, name), join(target, name), lent, omit)),
    ];
  }

  /** The state folder's path relative to `folder`, if it lies there. */
  #stateBeneath(folder: string): string | undefined {
    const identity = identityOf(folder);
    const above = identity === undefined ? undefined : this.#aboveState.get(identity);
    return above === undefined ? undefined : relative(above, this.#state);
  }
}
