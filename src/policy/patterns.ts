import { FumehoodError } from "../errors/error.ts";
import { compileExpression } from "../manifest/expression.ts";
import type { Pattern } from "../manifest/types/patterns.ts";
import { BUILT_IN, BUILT_IN_REACH, KEY_BODY } from "./patterns-built-in.ts";
import { Opener, type Unpacking } from "./patterns-packed.ts";
import type { Sink } from "./canary-search/unpacker.ts";

/** Where a pattern lies in Latin-1 text. */
export interface Span {
  name: string;
  start: number;
  end: number;
}

/** How far a built-in pattern looks behind its match, and how far ahead. */
const LOOKBEHIND = 4;
const LOOKAHEAD = 20;
const NOTHING = Buffer.alloc(0);

const bufferOf = (bytes: Uint8Array): Buffer =>
  Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
const latin1 = (bytes: Uint8Array): string => bufferOf(bytes).toString("latin1");

/** Searches one sequence of bytes, however it is cut into chunks, in bounded memory. */
class PatternStream {
  readonly found: string[];
  readonly #plain: Sink;
  readonly #packed: Unpacking;

  /** Both sinks add to `found`. */
  constructor(found: string[], plain: Sink, packed: Unpacking) {
    this.found = found;
    this.#plain = plain;
    this.#packed = packed;
  }

  /** Returns the names newly found. A match shows once `LOOKAHEAD` more bytes came, or at the end. */
  push(chunk: Uint8Array): string[] {
    return this.#search(bufferOf(chunk), false);
  }

  end(): string[] {
    return this.#search(NOTHING, true);
  }

  /** A decompression bound was hit, so part of the data was not searched. */
  get incomplete(): boolean {
    return this.#packed.budget.exceeded;
  }

  #search(bytes: Buffer, last: boolean): string[] {
    const known = this.found.length;
    this.#plain.push(bytes, last);
    this.#packed.push(bytes, last);
    return this.found.slice(known);
  }
}

export type { PatternStream };

/** Finds credentials and account identifiers by their form. Results are unique names. */
export class PatternMatcher {
  /** No match is longer. */
  readonly reach: number;
  readonly #expressions: [name: string, expression: RegExp][];
  readonly #opener = new Opener();

  /** `patterns` are a manifest's, which add to the built-in ones or replace them. */
  constructor(patterns: readonly Pattern[] = []) {
    const sources = new Map<string, string>(Object.entries(BUILT_IN));
    let reach = BUILT_IN_REACH;
    for (const pattern of patterns) {
      sources.delete(pattern.name);
      if (!("regex" in pattern)) continue;
      const compiled = compileExpression(pattern.regex);
      if (!compiled.ok) {
        throw new FumehoodError("bad-manifest", `the pattern ${pattern.name}: ${compiled.why}`);
      }
      sources.set(pattern.name, compiled.source);
      reach = Math.max(reach, compiled.reach);
    }
    this.reach = reach;
    this.#expressions = [...sources].map(([name, source]) => [name, new RegExp(source, "g")]);
  }

  /** In the data as it is. */
  find(data: Uint8Array | string): string[] {
    const text = latin1(typeof data === "string" ? Buffer.from(data) : data);
    return this.#expressions.filter(([, it]) => text.search(it) >= 0).map(([name]) => name);
  }

  /** Every match in Latin-1 text. Those of different patterns may overlap. */
  spans(text: string): Span[] {
    const spans: Span[] = [];
    for (const [name, expression] of this.#expressions) {
      expression.lastIndex = 0;
      for (let match; (match = expression.exec(text));) {
        if (name === "private-key") {
          const body = new RegExp(KEY_BODY);
          body.lastIndex = expression.lastIndex;
          if (body.test(text)) expression.lastIndex = body.lastIndex;
        }
        spans.push({ name, start: match.index, end: expression.lastIndex });
      }
    }
    return spans;
  }

  /** Inside the compressed streams that the data holds. */
  findPacked(bytes: Buffer): string[] {
    const found: string[] = [];
    this.#unpacking(found).push(bytes, true);
    return found;
  }

  /** Searches both the data and the compressed streams in it. */
  stream(): PatternStream {
    const found: string[] = [];
    return new PatternStream(found, this.#searcher(found), this.#unpacking(found));
  }

  #unpacking(found: string[]): Unpacking {
    return this.#opener.open(() => this.#searcher(found));
  }

  #searcher(found: string[]): Sink {
    const carried = this.reach + LOOKAHEAD + LOOKBEHIND;
    let text = "";
    let from = 0;
    let inDoubt = false;
    return {
      push: (bytes, last) => {
        if (bytes.length === 0 && !inDoubt) return;
        inDoubt = false;
        text += bytes.toString("latin1");
        // A match at the very end could still be undone by what comes next.
        const settled = last ? text.length : text.length - LOOKAHEAD;
        for (const [name, expression] of this.#expressions) {
          if (found.includes(name)) continue;
          expression.lastIndex = from;
          if (!expression.test(text)) continue;
          if (expression.lastIndex <= settled) found.push(name);
          else inDoubt = true;
        }
        if (text.length > carried) [text, from] = [text.slice(-carried), LOOKBEHIND];
      },
    };
  }
}

const SECRET_NAME = /(?:^|_)(?:secret|token|passw(?:or)?d|(?:api|access|private)_?key|key|pat)$/i;
const URL_PASSWORD = /^[a-z][a-z0-9+.-]{0,32}:\/\/[^/:@\s]{0,256}:[^/@\s]{6,256}@/i;

/** Whether a variable seems to hold a real credential. It is a guess, good for a warning only. */
export function looksLikeSecret(name: string, value: string): boolean {
  const accounts = new Set(["aws-account", "azure-subscription", "gcp-service-account"]);
  const found = new PatternMatcher().find(`${name}=${value}`);
  if (found.some((pattern) => !accounts.has(pattern)) || URL_PASSWORD.test(value)) return true;
  const random = /^[!-~]{16,}$/.test(value) && /[0-9]/.test(value) && /[A-Za-z]/.test(value);
  return SECRET_NAME.test(name) && random && !/^[/.~]|^https?:/.test(value);
}
