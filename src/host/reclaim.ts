import { existsSync } from "node:fs";
import { rm, rmdir } from "node:fs/promises";
import { errnoOf, messageOf } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import type { Resource } from "./ledger.ts";
import { ownMounts } from "./mounts.ts";
import { isMember, NamespaceScan, type NamespaceType } from "./namespace-scan.ts";
import { bootId, end, eventually } from "./processes.ts";
import { Warden } from "./warden.ts";

const PATIENCE_MS = 5000;

type Of<Kind> = Extract<Resource, { kind: Kind }>;

/**
 * Destroys the resources, and asks the kernel about each whether it has gone. It needs nothing but
 * the ledger, so the run's owner and whoever cleans up after a crash prove the same things.
 */
export async function reclaim(resources: readonly Resource[], helper: string): Promise<Check[]> {
  const scan = new NamespaceScan();
  const prove = async (resource: Resource): Promise<Check> => {
    const name = `${resource.kind}: ${resource.name}`;
    const left = await destroy(resource, helper, scan).catch(messageOf);
    return { name, ok: left === null, detail: left ?? ABSENCE[resource.kind] };
  };
  // Everything else is held by processes, so they go first.
  const processes = await Promise.all(resources.filter((r) => r.kind === "process").map(prove));
  const rest = await Promise.all(resources.filter((r) => r.kind !== "process").map(prove));
  return [...processes, ...rest];
}

const ABSENCE: Record<Resource["kind"], string> = {
  process: "the kernel no longer has it, nor any process beneath it",
  cgroup: "removed, which the kernel allows only when it is empty",
  folder: "removed, with all that was in it",
  network: "no process or mount holds it, so its links, rules and sockets went with it",
  volume: "no process can reach it, so its mounts and files went with it",
};

/** Resolves with what is left, or null. */
async function destroy(
  resource: Resource,
  helper: string,
  scan: NamespaceScan,
): Promise<string | null> {
  switch (resource.kind) {
    case "process":
      return (await end(resource.identity, PATIENCE_MS))
        ? null
        : `pid ${resource.identity.pid} is still there, or cannot be seen from here`;
    case "cgroup":
      return (await eventually(() => removeCgroup(resource.path), PATIENCE_MS))
        ? null
        : `${resource.path} still holds a process or a cgroup`;
    case "folder":
      await rm(resource.path, { recursive: true, force: true });
      return existsSync(resource.path) ? `${resource.path} is still there` : null;
    case "network":
      return lastingHolder(resource, scan, (now) => networkHolder(resource, helper, now));
    case "volume":
      return lastingHolder(resource, scan, (now) => volumeHolder(resource, now));
  }
}

/**
 * Waits for a namespace's holders to leave, since some are only passing: an `ip` or `nft` that has
 * yet to die of its warden's end, or another run's teardown that is asking for the cookie.
 */
async function lastingHolder(
  namespace: Of<"network" | "volume">,
  firstScan: NamespaceScan,
  holderIn: (scan: NamespaceScan) => Promise<string | null>,
): Promise<string | null> {
  if (namespace.boot !== bootId()) return null;
  let holder = await holderIn(firstScan);
  if (holder === null) return null;
  // With a holder in sight, only a settled scan shows that it has gone. The first need not be one,
  // or any neighbour that forks fast enough could have every teardown on the machine doubted.
  const hasLeft = async (): Promise<boolean> => {
    const scan = new NamespaceScan();
    holder = (await holderIn(scan)) ?? (scan.settled ? null : holder);
    return holder === null;
  };
  await eventually(hasLeft, PATIENCE_MS);
  return holder;
}

/** The kernel has one lock for all cgroups, so this can take long. */
async function removeCgroup(path: string): Promise<boolean> {
  try {
    await rmdir(path);
  } catch (error) {
    if (errnoOf(error) !== "ENOENT" && errnoOf(error) !== "EBUSY") throw error;
  }
  return !existsSync(path);
}

// The kernel gives a dead namespace's inode number to the next new one at once, so a match is
// only a suspect. A cookie or a marker says whose namespace it is.

async function networkHolder(
  network: Of<"network">,
  helper: string,
  scan: NamespaceScan,
): Promise<string | null> {
  const mounts = ownMounts().flatMap(({ root, point }) =>
    root === `net:[${network.inode}]` ? [point] : [],
  );
  const members = await scan.membersOf("net", network.inode);
  for (const path of [...mounts, ...members.map((pid) => `/proc/${pid}/ns/net`)]) {
    if ((await cookieOf(path, helper)) === network.cookie) return `${path} still holds it`;
  }
  return doubtAbout(members, "net", network.inode);
}

/** Null if the namespace has gone, or is one that this user cannot have made. */
async function cookieOf(path: string, helper: string): Promise<number | null> {
  const asker = new Warden({ helper, channels: 0 });
  try {
    await asker.request("join-owner", path);
    return await asker.request("net-cookie");
  } catch (error) {
    const errno = error instanceof Error ? errnoOf(error.cause) : undefined;
    if (["ENOENT", "ESRCH", "EACCES", "EPERM", "EINVAL"].includes(errno ?? "")) return null;
    throw error;
  } finally {
    await asker.dismiss();
  }
}

async function volumeHolder(volume: Of<"volume">, scan: NamespaceScan): Promise<string | null> {
  const members = await scan.membersOf("mnt", volume.inode);
  const holder = members.find((pid) => existsSync(`/proc/${pid}/root${volume.marker}`));
  if (holder !== undefined) return `pid ${holder} is still in its mount namespace`;
  return doubtAbout(members, "mnt", volume.inode);
}

/**
 * For suspects of which none was found to hold it. One that is still there shows that the namespace
 * is another's. If all have left, they showed nothing, and a child may have taken their place.
 */
function doubtAbout(suspects: string[], type: NamespaceType, inode: number): string | null {
  if (suspects.length === 0 || suspects.some((pid) => isMember(pid, type, inode))) return null;
  return `pid ${suspects[0]} may have held it, and ended before it could be asked`;
}
