import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import type { FileHandle } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { findSystemProgram } from "../../host/host.ts";
import { isFolder, type Side } from "../container/changes.ts";
import { Ext4, FORMAT } from "./ext4.ts";
import { rootAfter } from "./overlay.ts";
import { UPPER } from "./steps.ts";

const MANY = Array.from({ length: 300 }, (_, index) => `a-name-that-fills-the-folder-${index}`);
const NOTHING: Side = {
  ...{ mode: 0o40755, size: 0, untouched: true },
  names: async () => [],
  touched: async () => null,
  child: async () => undefined,
  content: async () => Buffer.of(),
};

let image: Buffer;

beforeAll(() => {
  const folder = mkdtempSync(join(tmpdir(), "fumehood-test-"));
  const upper = join(folder, "tree", UPPER);
  mkdirSync(join(upper, "a/b"), { recursive: true });
  writeFileSync(join(upper, "a/b/file"), "x".repeat(10_000));
  symlinkSync("/etc/passwd", join(upper, "link"));
  for (const name of MANY) writeFileSync(join(upper, "a", name), "");
  const argv = [...FORMAT, "-d", join(folder, "tree"), join(folder, "disk"), "4m"];
  execFileSync(findSystemProgram("mke2fs")!, argv);
  image = readFileSync(join(folder, "disk"));
  rmSync(folder, { recursive: true });
});

function diskOf(bytes: Buffer) {
  const read = async (buffer: Buffer, offset: number, length: number, position: number) => ({
    buffer,
    bytesRead: bytes.subarray(position, position + length).copy(buffer, offset),
  });
  return new Ext4({ read } as unknown as FileHandle);
}

async function filesIn(side: Side | undefined, path = ""): Promise<[string, string][]> {
  if (!side || side.size > 1 << 20) return [];
  if (!isFolder(side)) return [[path, String(await side.content())]];
  const files: [string, string][] = [];
  for (const name of await side.names()) {
    files.push(...(await filesIn(await side.child(name), `${path}/${name}`)));
  }
  return files;
}

const scan = async (bytes: Buffer) => filesIn(await rootAfter(diskOf(bytes), NOTHING));

/** Where the folder entry with this name starts. */
const entryOf = (name: string, type: number) =>
  image.indexOf(Buffer.from([name.length, type, ...Buffer.from(name)])) - 6;

test("a disk that mke2fs has filled is read back, and its link is not followed", async () => {
  expect(Object.fromEntries(await scan(image))).toEqual({
    "/a/b/file": "x".repeat(10_000),
    "/link": "/etc/passwd",
    ...Object.fromEntries(MANY.map((name) => [`/a/${name}`, ""])),
  });
});

test("a folder that holds itself, and a name that is a path, are refused", async () => {
  const [loop, climb] = [Buffer.from(image), Buffer.from(image)];
  loop.writeUInt32LE(image.readUInt32LE(entryOf(UPPER, 2)), entryOf("file", 1));
  await expect(scan(loop)).rejects.toThrow("a folder has two names");
  climb.write("../x", entryOf("file", 1) + 8);
  await expect(scan(climb)).rejects.toThrow("an impossible name");
});

test("folders that share their blocks cannot list names without end", async () => {
  const disk = diskOf(image);
  await disk.root();
  const folder = await disk.inode(image.readUInt32LE(entryOf("a", 2)));
  const listOften = async () => {
    for (let count = 0; count < 4000; count++) await disk.entries(folder);
  };
  await expect(listOften()).rejects.toThrow("more names than can be listed");
});

test("whichever bytes are changed, the scan ends, and names no path outside the disk", async () => {
  const used = [...image.keys()].filter((at) => image[at] !== 0 && image[at] !== 0xff);
  const change = fc.tuple(fc.nat(used.length - 1), fc.nat(255));
  const property = fc.asyncProperty(fc.array(change, { maxLength: 20 }), async (changes) => {
    const bytes = Buffer.from(image);
    for (const [index, value] of changes) bytes[used[index]!] = value;
    const files = await scan(bytes).catch(() => []);
    expect(files.filter(([path]) => /\/\.{0,2}(\/|$)|\0/.test(path))).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns: 25 });
});
