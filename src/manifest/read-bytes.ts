import { constants } from "node:fs";
import { lstat, open, type FileHandle } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { errnoOf, messageOf } from "../errors/error.ts";
import { decodeText } from "./decode-text.ts";
import { Unreadable } from "./problems.ts";
import { MIB, SECOND, formatDuration, formatSize } from "./units.ts";

const MAX_FILE_BYTES = 2 * MIB;
const PIPE_PATIENCE_MS = 10 * SECOND;
const POLL_MS = 5;

const CHECK_PATH = "Give the path of a YAML or JSON file that you can read.";
const CAUSES: Readonly<Record<string, string>> = {
  ENOENT: "no such file",
  ENOTDIR: "no such file",
  EACCES: "permission denied",
  ELOOP: "is a link that leads round in a circle",
  ENXIO: "is a socket or a device, not a file",
};

/** Reads text that a person saved. Throws `Unreadable`. */
export async function readText(path: string, patienceMs?: number): Promise<string> {
  return decodeText(await readBytes(path, patienceMs));
}

/** Reads a file or a pipe, within limits of size and time. */
export async function readBytes(path: string, patienceMs = PIPE_PATIENCE_MS): Promise<Buffer> {
  const signal = AbortSignal.timeout(patienceMs);
  try {
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of await chunksOf(path, signal)) {
      size += chunk.length;
      if (size > MAX_FILE_BYTES) {
        const message = `is larger than the limit of ${formatSize(MAX_FILE_BYTES)}`;
        throw new Unreadable(message, "Check the path, or move long text into files of its own.");
      }
      chunks.push(chunk);
    }
    return Buffer.concat(chunks);
  } catch (error) {
    if (error instanceof Unreadable) throw error;
    if (signal.aborted) {
      const message = `is a pipe that did not end within the limit of ${formatDuration(patienceMs)}`;
      throw new Unreadable(message, "Save its output to a file, and give that.");
    }
    if (errnoOf(error) === "ENOENT" && (await lstat(path).catch(() => false))) {
      throw new Unreadable("is a link to a file that is not there", "Mend the link, or remove it.");
    }
    throw new Unreadable(CAUSES[errnoOf(error) ?? ""] ?? messageOf(error), CHECK_PATH);
  }
}

async function chunksOf(path: string, signal: AbortSignal): Promise<AsyncIterable<Buffer>> {
  try {
    // Without O_NONBLOCK, opening a FIFO waits for a writer that may never come.
    const flags = constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY;
    return chunksOfFile(await open(path, flags), signal);
  } catch (error) {
    // Node gives its children sockets for pipes, and a socket cannot be opened by name.
    if (path !== "/dev/stdin" || errnoOf(error) !== "ENXIO") throw error;
    const { addAbortSignal } = await import("node:stream");
    return addAbortSignal(signal, process.stdin);
  }
}

async function* chunksOfFile(file: FileHandle, signal: AbortSignal): AsyncGenerator<Buffer> {
  try {
    const stats = await file.stat();
    if (!stats.isFile() && !stats.isFIFO()) {
      const kind = stats.isDirectory() ? "folder" : "device";
      throw new Unreadable(`is a ${kind}, not a file`, CHECK_PATH);
    }
    const buffer = Buffer.alloc(64 * 1024);
    for (let first = true; ; first = false) {
      const length = await readWhenReady(file, buffer, signal);
      if (length === 0 && first && stats.isFIFO()) {
        throw new Unreadable("is a pipe that nothing writes to", CHECK_PATH);
      }
      if (length === 0) return;
      if (stats.isFIFO()) signal.throwIfAborted();
      yield Buffer.from(buffer.subarray(0, length));
    }
  } finally {
    await file.close();
  }
}

async function readWhenReady(file: FileHandle, into: Buffer, signal: AbortSignal): Promise<number> {
  for (;;) {
    try {
      return (await file.read(into, 0, into.length, null)).bytesRead;
    } catch (error) {
      if (errnoOf(error) !== "EAGAIN") throw error;
      await sleep(POLL_MS, undefined, { signal });
    }
  }
}
