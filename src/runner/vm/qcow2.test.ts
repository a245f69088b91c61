import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { scratch } from "../../evidence/testing/bundles.ts";
import { RUNS } from "../../policy/testing/arbitraries.ts";
import { CLUSTER_BYTES, virtualSize, writtenIn } from "./qcow2.ts";

/** One table covers 8,192 clusters, so the last of these three is used in part. */
const CLUSTERS = 20_000;
const SIZE = CLUSTERS * CLUSTER_BYTES;

function writeTo(file: string, clusters: number[]) {
  const shape = ["-f", "qcow2", "-o", `cluster_size=${CLUSTER_BYTES}`];
  execFileSync("qemu-img", ["create", "-q", ...shape, file, `${SIZE}`]);
  const writes = clusters.flatMap((it) => ["-c", `write ${it * CLUSTER_BYTES + 512} 512`]);
  execFileSync("qemu-io", ["-t", "unsafe", ...writes, "-c", "quit", file]);
}

const clustersIn = (ranges: [number, number][]) =>
  ranges.flatMap(([offset, length]) =>
    Array.from({ length: length / CLUSTER_BYTES }, (_, at) => offset / CLUSTER_BYTES + at),
  );

test("the clusters that QEMU has written are found, and no others", async () => {
  const file = join(scratch(), "overlay");
  const cluster = fc.oneof(fc.nat(CLUSTERS - 1), fc.integer({ min: 8189, max: 8194 }));
  const property = fc.asyncProperty(fc.uniqueArray(cluster), async (clusters) => {
    writeTo(file, clusters);
    const { writtenBytes, ranges } = await writtenIn(file, await virtualSize(file, "qcow2"));
    expect(clustersIn(ranges)).toEqual(clusters.toSorted((a, b) => a - b));
    expect(writtenBytes).toBe(clusters.length * CLUSTER_BYTES);
  });
  await fc.assert(property, { ...RUNS, numRuns: 20 });
});

test("an overlay with damaged tables is still read, and claims no more than its disk", async () => {
  const file = join(scratch(), "overlay");
  writeTo(file, [1, CLUSTERS - 1]);
  const sound = readFileSync(file);
  const top = Number(sound.readBigUInt64BE(40));
  const place = fc.constantFrom(40, top, top + 8, top + 16);
  const target = fc.oneof(fc.nat(sound.length).map(BigInt), fc.bigInt(0n, 2n ** 64n - 1n));
  const damage = fc.array(fc.tuple(place, target), { minLength: 1 });
  // A table with entries past the disk's end, and one at an offset that no number holds.
  const examples: [[number, bigint][]][] = [[[[top + 16, 131_584n]]], [[[top, 2n ** 56n - 512n]]]];
  const property = fc.asyncProperty(damage, async (pointers) => {
    const damaged = Buffer.from(sound);
    for (const [at, to] of pointers) damaged.writeBigUInt64BE(to, at);
    writeFileSync(file, damaged);
    const { writtenBytes, ranges } = await writtenIn(file, SIZE);
    const ends = ranges.map(([offset, length]) => offset + length);
    expect(Math.max(writtenBytes, ...ends)).toBeLessThanOrEqual(SIZE);
  });
  await fc.assert(property, { ...RUNS, examples });
});
