import { readdirSync, readlinkSync } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { ifVisible, isRunning } from "./processes.ts";

/** How many processes are looked at in one turn of the event loop, which other runs may share. */
const SCAN_SLICE = 256;
const MAX_LISTINGS = 20;

export type NamespaceType = "net" | "mnt";

/** Which process is in which namespace. It reads /proc once for each type, when first asked. */
export class NamespaceScan {
  /** False if processes came and went so fast that one may have been missed. */
  settled = true;
  readonly #links: Partial<Record<NamespaceType, Promise<Map<string, string | undefined>>>> = {};

  /** The pids of the processes in a namespace, as far as this user can see them. */
  async membersOf(type: NamespaceType, inode: number): Promise<string[]> {
    const wanted = `${type}:[${inode}]`;
    const members: string[] = [];
    const links = await (this.#links[type] ??= this.#linksOf(type));
    links.forEach((link, pid) => link === wanted && members.push(pid));
    return members;
  }

  /**
   * A process that ends between being listed and being read may leave a child that was not listed.
   * So /proc is listed again, until nothing that is new in it has ended.
   */
  async #linksOf(type: NamespaceType): Promise<Map<string, string | undefined>> {
    const links = new Map<string, string | undefined>();
    for (let listing = 1; listing <= MAX_LISTINGS; listing++) {
      const added = readdirSync("/proc").filter((name) => /^\d+$/.test(name) && !links.has(name));
      for (const pid of added) {
        links.set(pid, linkOf(pid, type));
        if (links.size % SCAN_SLICE === 0) await yieldTurn();
      }
      // One that runs and cannot be read is another user's. The first listing may have thousands of
      // those, and a second costs less than asking after each.
      const unread = added.filter((pid) => links.get(pid) === undefined);
      if (unread.every((pid) => listing > 1 && isRunning(Number(pid)))) return links;
      await yieldTurn();
    }
    this.settled = false;
    return links;
  }
}

/** Whether a process is in a namespace now, and is not on its way out. */
export function isMember(pid: string, type: NamespaceType, inode: number): boolean {
  return linkOf(pid, type) === `${type}:[${inode}]` && isRunning(Number(pid));
}

function linkOf(pid: string, type: NamespaceType): string | undefined {
  return ifVisible(() => readlinkSync(`/proc/${pid}/ns/${type}`));
}
