/**
 * A message ends in a value's first few bytes by chance, and to hold those back would stall a
 * stream whose sender waits for an answer. From this length on, chance is no longer likely.
 */
export const TELLING_BYTES = 4;

/** The longest end of `bytes` that one of `values` starts with, and goes on from. */
export function openPrefix(
  bytes: Buffer,
  values: readonly Buffer[],
): { length: number; telling: boolean } {
  let length = 0;
  for (const value of values) {
    const first = value[0] ?? 0;
    let at = bytes.indexOf(first, Math.max(0, bytes.length - value.length + 1));
    for (; at >= 0 && bytes.length - at > length; at = bytes.indexOf(first, at + 1)) {
      // Most candidates differ in their second byte, which is far cheaper to see than to compare.
      if (at + 1 < bytes.length && bytes[at + 1] !== value[1]) continue;
      if (value.compare(bytes, at, bytes.length, 0, bytes.length - at) === 0)
        length = bytes.length - at;
    }
  }
  return { length, telling: length >= TELLING_BYTES };
}
