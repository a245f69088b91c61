const NOTHING: Buffer = Buffer.alloc(0);

/** The bytes so far could still become an escape. */
const UNFINISHED = -1;
const NOT_AN_ESCAPE = -2;

interface Output {
  bytes: Buffer;
  length: number;
}

export interface EscapeSyntax {
  marker: number;
  /** Decodes the escape at `at` and returns its length, or one of the two constants above. */
  decode(input: Buffer, at: number, output: Output): number;
}

function hexAt(input: Buffer, at: number, digits: number): number {
  let value = 0;
  for (let i = at; i < at + digits; i++) {
    if (i >= input.length) return UNFINISHED;
    const byte = input[i] ?? 0;
    const letter = byte | 0x20;
    if (byte >= 0x30 && byte <= 0x39) value = value * 16 + byte - 0x30;
    else if (letter >= 0x61 && letter <= 0x66) value = value * 16 + letter - 0x57;
    else return NOT_AN_ESCAPE;
  }
  return value;
}

function putByte(output: Output, byte: number, escapeLength: number): number {
  if (byte < 0) return byte;
  output.bytes[output.length++] = byte;
  return escapeLength;
}

function decodeUnicode(input: Buffer, at: number, output: Output): number {
  const unit = hexAt(input, at + 2, 4);
  if (unit < 0x80) return putByte(output, unit, 6);
  let text = String.fromCharCode(unit);
  if (unit >= 0xd800 && unit < 0xdc00) {
    if (!"\\u".startsWith(input.toString("latin1", at + 6, at + 8))) return NOT_AN_ESCAPE;
    const low = hexAt(input, at + 8, 4);
    if (low < 0) return low;
    text += String.fromCharCode(low);
  }
  output.length += output.bytes.write(text, output.length);
  return 6 * text.length;
}

/** RFC 3986 section 2.1. */
export const PERCENT: EscapeSyntax = {
  marker: 0x25,
  decode: (input, at, output) => putByte(output, hexAt(input, at + 1, 2), 3),
};

/** RFC 8259 section 7, and the `\x41` of C and Python. */
export const BACKSLASH: EscapeSyntax = {
  marker: 0x5c,
  decode(input, at, output) {
    if (at + 1 === input.length) return UNFINISHED;
    const letter = String.fromCharCode(input[at + 1] ?? 0);
    if (letter === "u") return decodeUnicode(input, at, output);
    if (letter === "x") return putByte(output, hexAt(input, at + 2, 2), 4);
    const index = '"\\/bfnrt'.indexOf(letter);
    return index < 0 ? NOT_AN_ESCAPE : putByte(output, '"\\/\b\f\n\r\t'.charCodeAt(index), 2);
  },
};

/** Undoes one layer of escapes in a stream. Anything that is not an escape passes unchanged. */
export class Unescaper {
  readonly #syntax: EscapeSyntax;
  #held = NOTHING;

  constructor(syntax: EscapeSyntax) {
    this.#syntax = syntax;
  }

  /** Returns `chunk` itself if there is nothing to undo. */
  push(chunk: Buffer, last: boolean): Buffer {
    const { marker } = this.#syntax;
    const input = this.#held.length === 0 ? chunk : Buffer.concat([this.#held, chunk]);
    this.#held = NOTHING;
    if (input.length === 0 || !input.includes(marker)) return input;

    // Decoding only shortens, so the text between escapes can be moved down within one copy.
    const bytes = Buffer.from(input);
    const output = { bytes, length: 0 };
    for (let at = 0; at < input.length;) {
      const next = input[at] === marker ? at : input.indexOf(marker, at);
      const end = next < 0 ? input.length : next;
      if (end > at && output.length < at) bytes.copyWithin(output.length, at, end);
      output.length += end - at;
      at = end;
      if (at === input.length) break;
      const used = this.#syntax.decode(input, at, output);
      if (used === UNFINISHED && !last) {
        this.#held = Buffer.from(input.subarray(at));
        break;
      }
      at += used > 0 ? used : putByte(output, marker, 1);
    }
    return bytes.subarray(0, output.length);
  }
}
