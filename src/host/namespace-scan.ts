import { readdirSync, readlinkSync } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { FumehoodError } from "../errors/error.ts";
import { ifVisible } from "./processes.ts";

/** How many processes are looked at in one turn of the event loop, which other runs may share. */
const SCAN_SLICE = 256;
const MAX_LISTINGS = 100;

export type NamespaceType = "net" | "mnt";

/** Which process is in which namespace. It reads /proc once for each type, when first asked. */
export class NamespaceScan {
  readonly #links: Partial<Record<NamespaceType, Promise<Map<string, string | undefined>>>> = {};

  /** The pids of the processes in a namespace, as far as this user can see them. */
  async membersOf(type: NamespaceType, inode: number): Promise<string[]> {
    const wanted = `${type}:[${inode}]`;
    const members: string[] = [];
    const links = await (this.#links[type] ??= linksOf(type));
    links.forEach((link, pid) => link === wanted && members.push(pid));
    return members;
  }
}

/** Whether a process is in a namespace now, and is not on its way out. */
export function isMember(pid: string, type: NamespaceType, inode: number): boolean {
  // A process that ends loses its root first, and then its namespaces.
  return linkOf(pid, "root") !== undefined && linkOf(pid, `ns/${type}`) === `${type}:[${inode}]`;
}

/**
 * A process that was listed and cannot be read may have ended, and left a child that was not
 * listed. So /proc is listed again, until all that is new in it could be read.
 */
async function linksOf(type: NamespaceType): Promise<Map<string, string | undefined>> {
  const links = new Map<string, string | undefined>();
  for (let listings = 0; listings < MAX_LISTINGS; listings++) {
    const added = readdirSync("/proc").filter((name) => /^\d+$/.test(name) && !links.has(name));
    for (const pid of added) {
      links.set(pid, linkOf(pid, `ns/${type}`));
      if (links.size % SCAN_SLICE === 0) await yieldTurn();
    }
    if (added.every((pid) => links.get(pid) !== undefined)) return links;
  }
  throw new FumehoodError("harness-fault", "processes come and go faster than they can be read");
}

function linkOf(pid: string, name: string): string | undefined {
  return ifVisible(() => readlinkSync(`/proc/${pid}/${name}`));
}
