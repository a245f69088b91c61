import { accessSync, constants, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import type { Ledger } from "../../host/ledger.ts";
import { mountsFrom } from "../../host/mounts.ts";
import { ifVisible } from "../../host/processes.ts";
import { isWithin } from "../../host/system-folders.ts";

/** Where this process may make cgroups. */
export interface CgroupSite {
  version: 1 | 2;
  /** The parent for each controller. With version 2 they are one folder. */
  memory: string;
  cpu: string | null;
}

/** What the search needs to know of the machine. */
export interface CgroupFiles {
  read(path: string): string | undefined;
  canWrite(path: string): boolean;
}

const REAL_FILES: CgroupFiles = {
  read: (path) => ifVisible(() => readFileSync(path, "utf8")),
  canWrite(path) {
    try {
      accessSync(path, constants.W_OK);
      return true;
    } catch {
      return false; // Read-only, absent or somebody else's.
    }
  },
};

/** This process's own cgroup for a version 1 controller, or with "" for version 2. */
function ownCgroup(controller: string, files: CgroupFiles): string | undefined {
  const own = (files.read("/proc/self/cgroup") ?? "")
    .split("\n")
    .map((line) => /^\d+:([^:]*):(.*)$/.exec(line))
    .find((match) => match?.[1]?.split(",").includes(controller))?.[2];
  // A cgroup outside this process's cgroup namespace is given as a path that climbs out of it.
  if (own === undefined || own.split("/").includes("..")) return undefined;
  const mounts = mountsFrom(files.read("/proc/self/mountinfo") ?? "");
  // A later mount hides an earlier one at the same place.
  for (const { root, point, type, options } of mounts.reverse()) {
    const matches = controller
      ? type === "cgroup" && options.includes(controller)
      : type === "cgroup2";
    if (matches && isWithin(own, root)) return join(point, relative(root, own));
  }
  return undefined;
}

export function findCgroupSite(files: CgroupFiles = REAL_FILES): CgroupSite | null {
  const [memory, cpu] = ["memory", "cpu"]
    .map((controller) => ownCgroup(controller, files))
    .map((path) => (path !== undefined && files.canWrite(path) ? path : null));
  if (memory) return { version: 1, memory, cpu: cpu ?? null };

  // A version 2 cgroup that holds processes passes on no controllers, so the run's becomes a
  // sibling or a cousin of ours, beneath the nearest one that does and that has been delegated.
  for (let path = ownCgroup("", files); path !== undefined; path = dirname(path)) {
    const passedOn = files.read(join(path, "cgroup.subtree_control"))?.trim().split(" ");
    if (!passedOn || !files.canWrite(path) || !files.canWrite(join(path, "cgroup.procs"))) break;
    if (passedOn.includes("memory")) {
      return { version: 2, memory: path, cpu: passedOn.includes("cpu") ? path : null };
    }
  }
  return null;
}

/** One run's cgroups: a memory limit, and a share of the processors equal to one process's. */
export class Cgroup {
  /** A process joins by writing "0" to each. */
  readonly doors: string[];
  readonly #events: string;

  constructor(site: CgroupSite, runId: string, memoryBytes: number, ledger: Ledger) {
    const name = `fumehood-${runId}`;
    const memory = join(site.memory, name);
    const paths = [...new Set([memory, join(site.cpu ?? site.memory, name)])];
    for (const path of paths) {
      ledger.enter({ kind: "cgroup", name: path === memory ? "memory" : "processor share", path });
      mkdirSync(path);
    }
    const [limit, swap, swapValue, events, door] =
      site.version === 1
        ? // Moving one thread takes no global lock, and saves some 15 ms.
          ["limit_in_bytes", "memsw.limit_in_bytes", memoryBytes, "oom_control", "tasks"]
        : ["max", "swap.max", 0, "events", "cgroup.procs"];
    const file = (setting: string): string => join(memory, `memory.${setting}`);
    writeFileSync(file(limit), String(memoryBytes));
    if (existsSync(file(swap))) writeFileSync(file(swap), String(swapValue));
    else if (site.version === 1) writeFileSync(file("swappiness"), "0");
    this.#events = file(events);
    this.doors = paths.map((path) => join(path, door));
  }

  /** How many processes the kernel has killed for want of memory. */
  get kills(): number {
    const events = ifVisible(() => readFileSync(this.#events, "utf8"));
    return Number(/^oom_kill (\d+)$/m.exec(events ?? "")?.[1] ?? 0);
  }
}
