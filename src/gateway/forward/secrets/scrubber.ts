import type { Header } from "../../http/request.ts";
import { asLines } from "../headers.ts";
import { openPrefix, TELLING_BYTES } from "../open-prefix.ts";

const MASK = "*";
const NOTHING = Buffer.alloc(0);

/**
 * Overwrites values in a stream. The mask is as long as what it hides, so lengths and binary
 * framing stay true. Only bytes that look like the start of a value wait for the next chunk.
 */
export class Scrubber {
  readonly #forms: () => readonly Buffer[];
  /** The end of the stream so far, unmasked, and as it will leave. The last `#held` have not. */
  #tail: Buffer = NOTHING;
  #masked: Buffer = NOTHING;
  #held = 0;

  /** `forms` is asked anew for each chunk, since a secret may be renewed during a response. */
  constructor(forms: () => readonly Buffer[]) {
    this.#forms = forms;
  }

  push(chunk: Buffer): Buffer {
    const forms = this.#forms();
    const text = this.#tail.length === 0 ? chunk : Buffer.concat([this.#tail, chunk]);
    const masked =
      this.#tail.length === 0
        ? mask(text, forms)
        : mask(text, forms, Buffer.concat([this.#masked, chunk]));
    const from = this.#tail.length - this.#held;
    const length = Math.max(openPrefix(text, forms).length, lookalike(masked, forms));
    if (length === 0) {
      [this.#tail, this.#masked, this.#held] = [NOTHING, NOTHING, 0];
      return from === 0 ? masked : masked.subarray(from);
    }
    const to = length >= TELLING_BYTES ? Math.max(from, text.length - length) : text.length;
    this.#tail = Buffer.from(text.subarray(text.length - length));
    this.#masked = Buffer.from(masked.subarray(text.length - length));
    this.#held = text.length - to;
    return masked.subarray(from, to);
  }

  end(): Buffer {
    return this.#held === 0 ? NOTHING : this.#masked.subarray(-this.#held);
  }
}

/**
 * The longest end of `bytes` that has a value's first few characters, and could be too short to be
 * all of it. The workload can see what is held back. If that depended on the later characters, it
 * could have the host echo guesses, and learn the value one character at a time.
 */
function lookalike(bytes: Buffer, forms: readonly Buffer[]): number {
  const longest = forms.reduce((most, { length }) => Math.max(most, length), 0);
  let printable = 0;
  while (printable < longest && isPrintable(bytes[bytes.length - 1 - printable])) printable += 1;
  if (printable < TELLING_BYTES) return 0;
  let length = 0;
  for (const form of forms) {
    const from = bytes.length - Math.min(printable, form.length - 1);
    const at = bytes.indexOf(form.subarray(0, TELLING_BYTES), from);
    if (at >= 0) length = Math.max(length, bytes.length - at);
  }
  return length;
}

/** A value has no other bytes, so an event that ends with a newline never waits. */
const isPrintable = (byte = 0): boolean => byte >= 0x20 && byte <= 0x7e;

/** `bytes` itself if it holds none of `forms`. Otherwise a masked copy, or `into` masked. */
export function mask(bytes: Buffer, forms: readonly Buffer[], into?: Buffer): Buffer {
  let masked = into;
  for (const form of forms) {
    if (form.length > bytes.length) continue;
    for (let at = bytes.indexOf(form); at >= 0; at = bytes.indexOf(form, at + 1)) {
      (masked ??= Buffer.from(bytes)).fill(MASK, at, at + form.length);
    }
  }
  return masked ?? bytes;
}

/** The text is Latin-1. */
export function holdsAny(text: string, forms: readonly Buffer[]): boolean {
  const bytes = Buffer.from(text, "latin1");
  return forms.some((form) => bytes.includes(form));
}

/** The text is Latin-1. */
export function maskText(text: string, forms: readonly Buffer[]): string {
  return mask(Buffer.from(text, "latin1"), forms).toString("latin1");
}

export function maskHeaders(headers: Header[], forms: readonly Buffer[]): Header[] {
  if (!holdsAny(asLines(headers), forms)) return headers;
  return headers.map(([name, value]) => [maskText(name, forms), maskText(value, forms)]);
}
