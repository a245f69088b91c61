import type { Budget } from "./budget.ts";
import type { AllOpenings } from "./containers.ts";
import { ALPHANUMERICS, BASE64_DIGITS, NAME_CHARACTERS, squeeze, tailOf } from "./digits.ts";
import { HexDump } from "./hex-dump.ts";
import type { Catalogue, Reading } from "./needles.ts";
import { BACKSLASH, PERCENT, Unescaper } from "./unescape.ts";
import { Unpacker, type Sink } from "./unpacker.ts";

/** How many compressed streams may lie inside one another. */
const MAX_DEPTH = 4;
const SLICE = 32 * 1024;
const NOTHING = Buffer.alloc(0);

interface Context {
  catalogue: Catalogue;
  budget: Budget;
  found: Set<number>;
}

/** Looks for one reading's needles in a text that comes in pieces. */
function finder({ catalogue, found }: Context, reading: Reading): (chunk: string) => void {
  const needles = catalogue.needles(reading);
  let tail = "";
  return (chunk) => {
    if (chunk === "") return;
    const text = tail + chunk;
    needles.search(reading === "form" ? text.replaceAll("+", " ") : text, found);
    tail = tailOf(text, needles.reach);
  };
}

function unpacker(context: Context, reading: keyof AllOpenings, depth: number): Unpacker {
  const { catalogue, budget } = context;
  const inner = (): Sink =>
    depth < MAX_DEPTH ? layer(context, depth + 1) : { push: () => budget.refuse() };
  return new Unpacker(catalogue.openings[reading], budget, inner);
}

/**
 * Searches the data itself, or the contents of one compressed stream in it. The bytes are read in
 * several ways side by side, because undoing an escape that was not one can spoil a match.
 */
function layer(context: Context, depth: number): Sink {
  const find = (reading: Reading): ((chunk: string) => void) => finder(context, reading);
  const unpack = (reading: keyof AllOpenings): Unpacker => unpacker(context, reading, depth);
  const spaced = context.catalogue.values.some((value) => value.includes(" ")) ? "form" : "plain";

  const raw = {
    plain: find("plain"),
    base64: find("base64"),
    alphanumeric: find("alphanumeric"),
    packed: unpack("raw"),
  };
  const url = { decoder: new Unescaper(PERCENT), plain: find(spaced) };
  const json = { decoder: new Unescaper(BACKSLASH), plain: find("plain") };
  // Goes on from `url`, and so undoes up to two layers of each kind, such as JSON in a form.
  const bare = {
    decoders: [BACKSLASH, PERCENT, BACKSLASH].map((syntax) => new Unescaper(syntax)),
    plain: find(spaced),
    base64: find("base64"),
    alphanumeric: find("alphanumeric"),
    packedBase64: unpack("base64"),
    packedAlphanumeric: unpack("alphanumeric"),
  };
  // A value that looks as if it had escapes is spoilt by the next decoder, so it is sought before.
  const midway = context.catalogue.values.some((value) => /[%\\]/.test(value))
    ? [find(spaced), find(spaced)]
    : [];
  const dump = {
    decoder: new HexDump(),
    hex: find("alphanumeric"),
    packed: unpack("alphanumeric"),
  };

  return {
    push(bytes, last) {
      const text = bytes.toString("latin1");
      const textOf = (other: Buffer): string => (other === bytes ? text : other.toString("latin1"));
      let base64 = squeeze(bytes, BASE64_DIGITS);
      let alphanumeric = squeeze(bytes, ALPHANUMERICS);
      raw.plain(text);
      raw.base64(base64);
      raw.alphanumeric(alphanumeric);
      raw.packed.push(text, last);

      json.plain(textOf(json.decoder.push(bytes, last)));
      let decoded = url.decoder.push(bytes, last);
      url.plain(textOf(decoded));

      for (const [step, decoder] of bare.decoders.entries()) {
        decoded = decoder.push(decoded, last);
        midway[step]?.(textOf(decoded));
      }
      if (decoded !== bytes) {
        base64 = squeeze(decoded, BASE64_DIGITS);
        alphanumeric = squeeze(decoded, ALPHANUMERICS);
      }
      const bareText = textOf(decoded);
      bare.plain(bareText);
      bare.base64(base64);
      bare.alphanumeric(alphanumeric);
      bare.packedBase64.push(base64, last);
      bare.packedAlphanumeric.push(alphanumeric, last);

      const hex = dump.decoder.push(bareText, last);
      dump.hex(hex);
      dump.packed.push(hex, last);
    },
  };
}

/** The search of one stream. Canaries are known by their index in the catalogue. */
export class Search {
  readonly found = new Set<number>();
  readonly #context: Context;
  readonly #kind: "data" | "name";
  #layer: Sink | undefined;
  #findInName: ((chunk: string) => void) | undefined;

  constructor(catalogue: Catalogue, budget: Budget, kind: "data" | "name") {
    this.#context = { catalogue, budget, found: this.found };
    this.#kind = kind;
  }

  /** Returns what is newly found, as does `end`. */
  push(chunk: Uint8Array): number[] {
    const context = this.#context;
    const known = this.found.size;
    const bytes = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length);
    const { length: all } = context.catalogue.values;
    for (let at = 0; at < bytes.length && this.found.size < all; at += SLICE) {
      const slice = bytes.subarray(at, at + SLICE);
      context.budget.earn(slice.length);
      (this.#layer ??= layer(context, 0)).push(slice, false);
      if (this.#kind === "name") {
        (this.#findInName ??= finder(context, "name"))(squeeze(slice, NAME_CHARACTERS));
      }
    }
    return this.#since(known);
  }

  end(): number[] {
    const known = this.found.size;
    this.#layer?.push(NOTHING, true);
    this.#layer = undefined;
    return this.#since(known);
  }

  #since(known: number): number[] {
    return this.found.size === known ? [] : [...this.found].slice(known);
  }
}
