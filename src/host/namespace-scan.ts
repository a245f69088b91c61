import { readdirSync, readlinkSync } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { ifVisible } from "./processes.ts";

/** How many processes are looked at in one turn of the event loop, which other runs may share. */
const SCAN_SLICE = 256;

type NamespaceType = "net" | "mnt";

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

async function linksOf(type: NamespaceType): Promise<Map<string, string | undefined>> {
  const links = new Map<string, string | undefined>();
  for (const pid of readdirSync("/proc")) {
    if (!/^\d+$/.test(pid)) continue;
    links.set(
      pid,
      ifVisible(() => readlinkSync(`/proc/${pid}/ns/${type}`)),
    );
    if (links.size % SCAN_SLICE === 0) await yieldTurn();
  }
  return links;
}
