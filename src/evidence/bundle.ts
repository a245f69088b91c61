import { createHash } from "node:crypto";
import { constants, lstat, open, type FileHandle } from "node:fs/promises";
import { basename, join } from "node:path";
import { errnoOf, FumehoodError } from "../errors/error.ts";
import { BLOBS } from "./layout.ts";
import { DIGEST, MAX_LINE_BYTES, sha256 } from "./record.ts";

export { BLOBS, RECORDS, SEAL } from "./layout.ts";

// Reading a bundle, which may come from anyone: no link is followed, no FIFO or device is read,
// and a file is read only up to the size that it had when it was opened.

export const MAX_BLOB_BYTES = 1024 * 1024 * 1024;
const CHUNK_BYTES = 256 * 1024;

export interface OpenFile {
  handle: FileHandle;
  size: number;
}

/** Returns undefined if nothing is there. Throws if it is not a regular file. */
export async function openRegular(path: string): Promise<OpenFile | undefined> {
  const irregular = (): Error =>
    new FumehoodError("bad-bundle", `${basename(path)} is not a regular file`);
  let handle: FileHandle;
  try {
    // Opening a device can have an effect, so look first. The flags cover a swap in between.
    if (!(await lstat(path)).isFile()) throw irregular();
    handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return undefined;
    throw error;
  }
  const stats = await handle.stat();
  if (stats.isFile()) return { handle, size: stats.size };
  await handle.close();
  throw irregular();
}

export async function* chunksOf({ handle, size }: OpenFile, from = 0): AsyncGenerator<Buffer> {
  for (let position = from; position < size;) {
    const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - position));
    const { bytesRead } = await handle.read(buffer, 0, buffer.length, position);
    if (bytesRead === 0) return;
    position += bytesRead;
    yield buffer.subarray(0, bytesRead);
  }
}

export interface RawLine {
  bytes: Buffer;
  /** Only the last can be other than "whole": it lacks its newline, or reading stopped at it. */
  state: "whole" | "torn" | "oversized";
}

/** As `linesOf`, but a "whole" one is many lines, each with its newline. */
export async function* blocksOf(file: OpenFile, from = 0): AsyncGenerator<RawLine> {
  let rest: Buffer = Buffer.alloc(0);
  for await (const chunk of chunksOf(file, from)) {
    // Only a line that spans chunks is copied. A chunk is shorter than the limit, so no other can
    // be over it.
    const [first, end] = [chunk.indexOf(10) + 1, chunk.lastIndexOf(10) + 1];
    rest = Buffer.concat([rest, first > 0 ? chunk.subarray(0, first) : chunk]);
    const line = first > 0 ? rest.subarray(0, -1) : rest;
    if (line.length > MAX_LINE_BYTES) return yield { bytes: line, state: "oversized" };
    if (first === 0) continue;
    yield { bytes: rest, state: "whole" };
    if (end > first) yield { bytes: chunk.subarray(first, end), state: "whole" };
    rest = chunk.subarray(end);
  }
  if (rest.length > 0) yield { bytes: rest, state: "torn" };
}

export function* linesIn({ bytes, state }: RawLine): Generator<RawLine> {
  if (state !== "whole") return yield { bytes, state };
  for (let start = 0, end; (end = bytes.indexOf(10, start)) >= 0; start = end + 1) {
    yield { bytes: bytes.subarray(start, end), state };
  }
}

export async function* linesOf(file: OpenFile, from = 0): AsyncGenerator<RawLine> {
  for await (const block of blocksOf(file, from)) for (const line of linesIn(block)) yield line;
}

/** Only the lines that hold one of `words`. Long stretches without any cost next to nothing. */
export async function* linesWith(file: OpenFile, words: string[]): AsyncGenerator<RawLine> {
  const holds = ({ bytes }: RawLine): boolean => words.some((word) => bytes.includes(word));
  for await (const block of blocksOf(file)) {
    if (holds(block)) yield* [...linesIn(block)].filter(holds);
  }
}

/** Reads a whole regular file of at most `maxBytes`. Returns undefined if nothing is there. */
export async function readBounded(path: string, maxBytes: number): Promise<Buffer | undefined> {
  const file = await openRegular(path);
  if (!file) return undefined;
  try {
    refuseOver(file, path, maxBytes);
    const chunks: Buffer[] = [];
    for await (const chunk of chunksOf(file)) chunks.push(chunk);
    return Buffer.concat(chunks);
  } finally {
    await file.handle.close();
  }
}

/** The digest and size of a blob's file. Returns undefined if nothing is there. */
export async function measureBlob(
  path: string,
): Promise<{ digest: string; size: number } | undefined> {
  const file = await openRegular(path);
  if (!file) return undefined;
  try {
    refuseOver(file, path, MAX_BLOB_BYTES);
    const hash = createHash("sha256");
    for await (const chunk of chunksOf(file)) hash.update(chunk);
    return { digest: hash.digest("hex"), size: file.size };
  } finally {
    await file.handle.close();
  }
}

/** Returns a blob's bytes. Throws "bad-bundle" if it is missing, altered or over `maxBytes`. */
export async function readBlob(
  directory: string,
  digest: string,
  maxBytes = MAX_BLOB_BYTES,
): Promise<Buffer> {
  const folder = join(directory, BLOBS);
  const reachable = DIGEST.test(digest) && (await isFolder(folder));
  const bytes = reachable ? await readBounded(join(folder, digest), maxBytes) : undefined;
  if (bytes && sha256(bytes) === digest) return bytes;
  throw new FumehoodError("bad-bundle", `blob ${digest} is ${bytes ? "altered" : "missing"}`, {
    hint: "Run `fumehood verify` on the bundle.",
  });
}

/** False for a link to a folder. */
export async function isFolder(path: string): Promise<boolean> {
  try {
    return (await lstat(path)).isDirectory();
  } catch (error) {
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return false;
    throw error;
  }
}

function refuseOver(file: OpenFile, path: string, maxBytes: number): void {
  if (file.size <= maxBytes) return;
  throw new FumehoodError("bad-bundle", `${basename(path)} is over ${maxBytes} bytes`);
}
