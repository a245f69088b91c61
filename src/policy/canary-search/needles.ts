import { makeOpenings, type AllOpenings } from "./containers.ts";
import { ALPHANUMERICS, BASE32, BASE64, BASE64_DIGITS, HEX, NAME_CHARACTERS } from "./digits.ts";
import { literal, spell, squeeze, type Radix, type Sieve } from "./digits.ts";

/** One spelling of a canary, as Latin-1 text. */
interface Needle {
  canary: number;
  text: string;
  /** The characters that can stand before and after it. Empty: any, or none. */
  before?: string;
  after?: string;
}

const GATE_LENGTH = 16;

// With fewer characters than this left, a value without its punctuation could be ordinary text.
const MIN_SQUEEZED = 16;

class NeedleSet {
  /** How much text must be carried from one chunk to the next. */
  readonly reach: number;
  readonly #needles: readonly Needle[];
  /** One native pass that rules out nearly all text. Short literals keep it linear. */
  readonly #gate: RegExp;
  /** The last text that the gate ruled out. Without escapes, several readings give the same one. */
  #harmless: string | undefined;

  constructor(needles: readonly Needle[]) {
    this.#needles = needles;
    this.reach = needles.reduce((most, { text }) => Math.max(most, text.length + 1), 0);
    this.#gate = new RegExp(needles.map(({ text }) => literal(text.slice(-GATE_LENGTH))).join("|"));
  }

  search(text: string, found: Set<number>): void {
    if (text === this.#harmless) return;
    if (!this.#gate.test(text)) return void (this.#harmless = text);
    for (const needle of this.#needles) {
      if (!found.has(needle.canary) && occurs(needle, text)) found.add(needle.canary);
    }
  }
}

function occurs({ text, before, after }: Needle, haystack: string): boolean {
  const fits = (allowed: string | undefined, index: number): boolean =>
    !allowed || allowed.includes(haystack[index] ?? "\0");
  for (let from = 0; from < haystack.length;) {
    const at = haystack.indexOf(text, from);
    if (at < 0) break;
    if (fits(before, at - 1) && fits(after, at + text.length)) return true;
    from = at + 1;
  }
  return false;
}

type Spelling = Omit<Needle, "canary">;

function encoded(value: Buffer, radix: Radix): Spelling[] {
  return radix.offsets.map((offset) => {
    const positions = spell(value, radix, offset);
    const before = offset > 0 ? positions.shift() : "";
    const after = (offset + value.length * 8) % radix.width > 0 ? positions.pop() : "";
    return { text: positions.join(""), before, after };
  });
}

function squeezed(value: Buffer, sieve: Sieve): Spelling[] {
  const distinctive = squeeze(value, ALPHANUMERICS).length >= MIN_SQUEEZED;
  return distinctive ? [{ text: squeeze(value, sieve) }] : [];
}

function inName({ text, before = "", after = "" }: Spelling): Spelling {
  const fold = (part: string): string => squeeze(Buffer.from(part, "latin1"), NAME_CHARACTERS);
  return { text: fold(text), before: fold(before), after: fold(after) };
}

/** For each way of reading the data, the spellings to look for in it. */
const SPELLINGS = {
  plain: (value) => [{ text: value.toString("latin1") }],
  // A form writes a space as "+", so this reading has every "+" turned into a space.
  form: (value) => [{ text: value.toString("latin1").replaceAll("+", " ") }],
  base64: (value) => [...encoded(value, BASE64), ...squeezed(value, BASE64_DIGITS)],
  alphanumeric: (value) => [
    ...encoded(value, HEX),
    ...encoded(value, BASE32),
    { text: value.toString("hex").replace(/../g, "0x$&") },
  ],
  name: (value) =>
    [{ text: value.toString("latin1") }, ...encoded(value, BASE64)]
      .map(inName)
      // A value that is mostly dots would otherwise match any name.
      .filter(({ text }) => text.length >= Math.min(6, value.length)),
} satisfies Record<string, (value: Buffer) => Spelling[]>;

export type Reading = keyof typeof SPELLINGS;

/** The patterns for a run's canaries. They are made at first use, off the start path. */
export class Catalogue {
  readonly values: readonly string[];
  readonly #sets = new Map<Reading, NeedleSet>();
  #openings: AllOpenings | undefined;

  constructor(values: readonly string[]) {
    this.values = values;
  }

  get openings(): AllOpenings {
    return (this.#openings ??= makeOpenings());
  }

  needles(reading: Reading): NeedleSet {
    const set =
      this.#sets.get(reading) ??
      new NeedleSet(
        this.values.flatMap((value, canary) =>
          SPELLINGS[reading](Buffer.from(value)).map((spelling) => ({ ...spelling, canary })),
        ),
      );
    this.#sets.set(reading, set);
    return set;
  }
}
