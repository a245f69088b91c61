import { readFileSync, readlinkSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoOf } from "../errors/error.ts";

/** Names a process for good. A pid alone is used again, within a boot and after it. */
export interface ProcessIdentity {
  boot: string;
  /** The inode of the pid namespace in which `pid` has its meaning. */
  space: number;
  pid: number;
  /** Clock ticks since boot. */
  started: number;
}

const UNSEEN = ["ENOENT", "ENOTDIR", "ELOOP", "ESRCH", "EACCES", "EPERM"];

/** Runs a read, and gives undefined if the file or process is not there or is somebody else's. */
export function ifVisible<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (UNSEEN.includes(errnoOf(error) ?? "")) return undefined;
    throw error;
  }
}

let boot: string | undefined;

export function bootId(): string {
  return (boot ??= readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim());
}

/** The inode in a link such as `net:[4026531840]`. */
export function namespaceInode(link: string): number {
  return Number(/\[(\d+)\]/.exec(readlinkSync(link))?.[1]);
}

/** The flag of a process that has begun to exit. It keeps it as a zombie. */
const PF_EXITING = 0x4;

interface Status {
  started: number;
  state: string;
  exiting: boolean;
  ended: boolean;
}

function statusOf(pid: number): Status | undefined {
  const stat = ifVisible(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  if (!stat) return undefined;
  // Fields 3, 9, 20 and 22 of proc_pid_stat(5). The name before them may hold anything.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const ended = (fields[0] === "Z" || fields[0] === "X") && Number(fields[17]) <= 1;
  const exiting = (Number(fields[6]) & PF_EXITING) !== 0;
  return { started: Number(fields[19]), state: fields[0] ?? "", exiting, ended };
}

/** Whether some process has this pid, and has not begun to exit. */
export function isRunning(pid: number): boolean {
  return statusOf(pid)?.exiting === false;
}

/** A process that has already gone gets a start time that matches none. */
export function identify(pid: number): ProcessIdentity {
  const started = statusOf(pid)?.started ?? 0;
  return { boot: bootId(), space: namespaceInode("/proc/self/ns/pid"), pid, started };
}

/** "unknown" is for a process in another pid namespace, which cannot be seen from here. */
export function presenceOf(process: ProcessIdentity): "alive" | "gone" | "unknown" {
  if (process.boot !== bootId()) return "gone";
  if (process.space !== namespaceInode("/proc/self/ns/pid")) return "unknown";
  const status = statusOf(process.pid);
  return status?.started === process.started && !status.ended ? "alive" : "gone";
}

/** Whether a signal or a debugger has stopped a child of this process. */
export function hasStoppedChild({ pid }: ProcessIdentity): boolean {
  const children = ifVisible(() => readFileSync(`/proc/${pid}/task/${pid}/children`, "latin1"));
  const pids = children?.match(/\d+/g) ?? [];
  return pids.some((child) => statusOf(Number(child))?.state.toUpperCase() === "T");
}

export function signal(target: ProcessIdentity, name: NodeJS.Signals): void {
  if (presenceOf(target) === "alive") ifVisible(() => process.kill(target.pid, name));
}

/** Resolves with true as soon as `condition` holds, or with false after `ms`. */
export async function eventually(
  condition: () => boolean | Promise<boolean>,
  ms: number,
): Promise<boolean> {
  const deadline = performance.now() + ms;
  for (let pause = 1; !(await condition()); pause = Math.min(pause * 1.25, 50)) {
    if (performance.now() > deadline) return false;
    await sleep(pause);
  }
  return true;
}

/** Kills a process and resolves with whether the kernel then says that it has gone. */
export function end(target: ProcessIdentity, ms: number): Promise<boolean> {
  signal(target, "SIGKILL");
  return eventually(() => presenceOf(target) === "gone", ms);
}
