/** An encoding of RFC 4648, in the spelling that `squeeze` gives it. */
export interface Radix {
  alphabet: string;
  /** Bits in one digit. */
  width: number;
  /** How many bits of a digit can belong to the byte before. */
  offsets: readonly number[];
}

const LOWER = "abcdefghijklmnopqrstuvwxyz";
const UPPER = LOWER.toUpperCase();
const DECIMAL = "0123456789";

export const HEX: Radix = { alphabet: `${DECIMAL}abcdef`, width: 4, offsets: [0] };
export const BASE32: Radix = { alphabet: `${LOWER}234567`, width: 5, offsets: [0, 1, 2, 3, 4] };
export const BASE64: Radix = {
  alphabet: `${UPPER}${LOWER}${DECIMAL}+/`,
  width: 6,
  offsets: [0, 2, 4],
};

/** Maps each byte to its replacement, or to 0 to drop it. */
export type Sieve = Uint8Array;

function sieve(from: string, to: string): Sieve {
  const table = new Uint8Array(256);
  for (let i = 0; i < from.length; i++) table[from.charCodeAt(i)] = to.charCodeAt(i);
  return table;
}

/** Keeps the digits of base64, and turns base64url into it. */
export const BASE64_DIGITS = sieve(`${BASE64.alphabet}-_`, `${BASE64.alphabet}+/`);

/** Keeps letters, in lower case, and numbers: all that hex and base32 are made of. */
export const ALPHANUMERICS = sieve(UPPER + LOWER + DECIMAL, LOWER + LOWER + DECIMAL);

/** Keeps what a resolver keeps: everything but dots and letter case. */
export const NAME_CHARACTERS: Sieve = Uint8Array.from(
  { length: 256 },
  (_, byte) => ALPHANUMERICS[byte] || BASE64_DIGITS[byte] || (byte === 0x2e ? 0 : byte),
);

/** Drops line breaks and separators, so that wrapped text reads as one run of digits. */
export function squeeze(bytes: Uint8Array, table: Sieve): string {
  if (bytes.length === 0) return "";
  const kept = Buffer.allocUnsafe(bytes.length);
  let length = 0;
  for (let i = 0; i < bytes.length; i++) {
    const byte = table[bytes[i] ?? 0] ?? 0;
    kept[length] = byte;
    // Adds 1 unless the byte is 0. A branch would be mispredicted all through binary data.
    length += (byte + 255) >> 8;
  }
  return kept.toString("latin1", 0, length);
}

/**
 * How `bytes` read inside longer encoded text, when they start `offset` bits into a digit: for each
 * position, the digits that can stand there. The first and last may share bits with a neighbour.
 */
export function spell(bytes: Uint8Array, { alphabet, width }: Radix, offset: number): string[] {
  const positions: string[] = [];
  for (let start = -offset; start < bytes.length * 8; start += width) {
    let value = 0;
    let known = 0;
    for (let bit = start; bit < start + width; bit++) {
      const byte = bytes[bit >> 3];
      value = (value << 1) | (((byte ?? 0) >> (7 - (bit & 7))) & 1);
      known = (known << 1) | (byte === undefined ? 0 : 1);
    }
    positions.push(
      known === alphabet.length - 1
        ? alphabet.charAt(value)
        : alphabet.replace(/./g, (digit, index: number) =>
            (index & known) === value ? digit : "",
          ),
    );
  }
  return positions;
}

/** Turns the next piece of a text into bytes. `last` says that the encoded data ended in it. */
export type Decoder = (text: string) => { bytes: Uint8Array; last: boolean };

/** Makes decoders for data that starts `offset` bits into the first digit. */
export function digitDecoders({ alphabet, width }: Radix, offset: number): () => Decoder {
  const values = new Int8Array(256).fill(-1);
  for (let i = 0; i < alphabet.length; i++) values[alphabet.charCodeAt(i)] = i;
  return () => {
    let bits = 0;
    let count = -offset;
    return (text) => {
      const bytes = Buffer.allocUnsafe(text.length);
      let length = 0;
      let i = 0;
      for (; i < text.length; i++) {
        const value = values[text.charCodeAt(i)] ?? -1;
        if (value < 0) break;
        bits = (bits << width) | value;
        count += width;
        if (count >= 8) bytes[length++] = bits >> (count -= 8);
      }
      return { bytes: bytes.subarray(0, length), last: i < text.length };
    };
  };
}

/** A regular expression for exactly this Latin-1 text. It is also safe inside a class. */
export function literal(text: string): string {
  return text.replace(/\W/g, (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** A slice keeps its whole text in memory, which for one this short costs less than a copy. */
const SHORT_TEXT = 2048;

/** The end of a Latin-1 text. */
export function tailOf(text: string, length: number): string {
  if (text.length <= length) return text;
  if (text.length <= SHORT_TEXT) return text.slice(text.length - length);
  return Buffer.from(text.slice(text.length - length), "latin1").toString("latin1");
}
