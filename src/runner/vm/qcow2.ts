import { open } from "node:fs/promises";

// The few fields of QEMU's docs/interop/qcow2 that say how large a disk is and where it was written.

/** qemu-img is told to use this, so no size is taken from a file that QEMU has written. */
export const CLUSTER_BYTES = 1 << 16;
const ENTRIES_PER_TABLE = CLUSTER_BYTES / 8;
const OFFSET_BITS = 0x00ff_ffff_ffff_fe00n;
const MAX_RANGES = 2000;

export async function virtualSize(file: string, format: "raw" | "qcow2"): Promise<number> {
  await using disk = await open(file);
  if (format === "raw") return (await disk.stat()).size;
  return Number((await disk.read(Buffer.alloc(8), 0, 8, 24)).buffer.readBigUInt64BE());
}

export interface Written {
  writtenBytes: number;
  /** Pairs of an offset and a length, in order. Only the first are listed. */
  ranges: [number, number][];
}

/** The clusters that an overlay of a disk of `size` bytes has of its own. */
export async function writtenIn(overlay: string, size: number): Promise<Written> {
  await using file = await open(overlay);
  const fileBytes = (await file.stat()).size;
  // As in QEMU, what lies past the file's end reads as zeros.
  const read = async (position: bigint, length: number): Promise<Buffer> =>
    (await file.read(Buffer.alloc(length), 0, length, Math.min(Number(position), fileBytes)))
      .buffer;
  const tables = Math.ceil(size / CLUSTER_BYTES / ENTRIES_PER_TABLE);
  const top = await read((await read(40n, 8)).readBigUInt64BE() & OFFSET_BITS, 8 * tables);
  const written: Written = { writtenBytes: 0, ranges: [] };
  for (let table = 0; table < tables; table++) {
    const position = top.readBigUInt64BE(8 * table) & OFFSET_BITS;
    if (position === 0n) continue;
    const entries = await read(position, CLUSTER_BYTES);
    for (let index = 0; index < ENTRIES_PER_TABLE; index++) {
      const offset = (table * ENTRIES_PER_TABLE + index) * CLUSTER_BYTES;
      if (offset >= size || entries.readBigUInt64BE(8 * index) === 0n) continue;
      const last = written.ranges.at(-1);
      written.writtenBytes += CLUSTER_BYTES;
      if (last && last[0] + last[1] === offset) last[1] += CLUSTER_BYTES;
      else if (written.ranges.length < MAX_RANGES) written.ranges.push([offset, CLUSTER_BYTES]);
    }
  }
  return written;
}
