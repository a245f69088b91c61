import { readFileSync } from "node:fs";
import { ifVisible } from "../../host/processes.ts";
import type { Exec } from "../recorder.ts";

const MAX_GENERATIONS = 32;

/** The text of /proc/PID/status, or undefined if the process has gone. */
type ReadStatus = (hostPid: string) => string | undefined;

function readStatus(hostPid: string): string | undefined {
  return ifVisible(() => readFileSync(`/proc/${hostPid}/status`, "utf8"));
}

/**
 * The last number on a line. The first line is a name that the workload chose, in which the kernel
 * escapes a newline but not a carriage return, so a pattern's own idea of a line will not do.
 */
const lastNumberOf = (key: string): RegExp => new RegExp(String.raw`\n${key}:(?:\t(\d+))+\n`);
const PID_INSIDE = lastNumberOf("NStgid");
const PARENT = lastNumberOf("PPid");

/** The pids that a process and those above it have inside the sandbox, without process 1. */
function lineage(hostPid: string, read: ReadStatus): number[] {
  const pids: number[] = [];
  for (let next: string | undefined = hostPid; next && pids.length < MAX_GENERATIONS;) {
    const status: string = read(next) ?? "";
    const pid = Number(PID_INSIDE.exec(status)?.[1] ?? 1);
    if (pid === 1) break;
    pids.push(pid);
    next = PARENT.exec(status)?.[1];
  }
  return pids;
}

/** Reads an "exec" notice of native/sensor.c, while its caller still waits. */
export function execFrom(notice: Buffer[], read: ReadStatus = readStatus): Exec {
  const [hostPid, errno, path, packedArguments = Buffer.of()] = notice;
  const [pid = 0, ...parents] = lineage(String(hostPid), read);
  return { pid, parents, path: String(path), packedArguments, blocked: String(errno) !== "0" };
}
