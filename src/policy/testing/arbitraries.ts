import fc from "fast-check";

/** The same cases on every run. CONTRIBUTING.md says how to try more. */
export const RUNS = { seed: 1, numRuns: 200 };

export const anyBytes = (maxLength = 200) =>
  fc.uint8Array({ maxLength, size: "max" }).map((it) => Buffer.from(it));

/** Text of these pieces, which reaches further into a parser than random characters do. */
export const textOf = (...pieces: string[]) =>
  fc.array(fc.constantFrom(...pieces), { maxLength: 12 }).map((it) => it.join(""));

/** Cuts bytes into chunks, of sizes that it goes through in turn. */
export const cutter = fc
  .array(fc.oneof(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 200 })), {
    minLength: 1,
  })
  .map((sizes) => {
    const cut = (bytes: Buffer) => {
      const chunks: Buffer[] = [];
      for (let at = 0; at < bytes.length; at += chunks.at(-1)!.length) {
        chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]!));
      }
      return chunks;
    };
    return Object.assign(cut, { [fc.toStringMethod]: () => `cut(${sizes.join()})` });
  });

/** These bytes, with a few stretches replaced, added or taken out. */
export function damaged(original: fc.Arbitrary<Buffer>, patch = anyBytes(4)) {
  const edits = fc.array(fc.tuple(fc.noBias(fc.nat()), fc.nat(4), patch), { maxLength: 3 });
  return fc.tuple(original, edits).map(([whole, all]) =>
    all.reduce((bytes, [place, removed, added]) => {
      const at = place % (bytes.length + 1);
      return Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)]);
    }, whole),
  );
}

/** Every path into plain data. */
function pathsIn(data: unknown): string[][] {
  if (typeof data !== "object" || data === null) return [];
  return Object.entries(data).flatMap(([key, value]) => [
    [key],
    ...pathsIn(value).map((path) => [key, ...path]),
  ]);
}

const AWKWARD = [null, undefined, true, 0, -1, 0.5, 2 ** 53, 1e308, "", " ", "\0", "\ud800"];
const INHERITED = ["__proto__", "constructor", "toString"];

/** This data, with a few values replaced by others of any shape, or by other parts of it. */
export function altered(original: object) {
  const paths = fc.noBias(fc.constantFrom(...pathsIn(original)));
  const at = (data: unknown, path: string[]) => path.reduce((it, key) => Object(it)[key], data);
  const value = fc.oneof(
    fc.constantFrom<unknown>(...AWKWARD, ...INHERITED, [], {}, [null], { toString: 1 }),
    fc.jsonValue({ maxDepth: 2 }),
    paths.map((path) => at(original, path)),
  );
  return fc.array(fc.tuple(paths, value), { minLength: 1, maxLength: 3 }).map((edits) => {
    const data = structuredClone(original);
    for (const [path, given] of edits) {
      const holder = at(data, path.slice(0, -1));
      if (typeof holder !== "object" || holder === null) continue;
      Reflect.set(holder, path.at(-1)!, structuredClone(given));
    }
    return JSON.parse(JSON.stringify(data)) as Record<string, unknown>;
  });
}
