import * as yaml from "yaml";
import { Unreadable, quote, type Path } from "./problems.ts";
import { entrySlip, quotesSlip, soughtSlip, type Slip, type Sought } from "./slips.ts";

export const MAX_DEPTH = 32;
const MAX_VALUES = 100_000;
const MAX_CHARACTERS = 8_000_000;

export const SIMPLIFY = "Check that this is the right file, or simplify it.";
export const TAG_HINT = 'Put text that starts with "!" in quotes.';
export const SYNTAX_HINT =
  'Check the indentation, and put text that holds ": " or brackets in quotes.';

/** How one kind of file has its unquoted values read. */
export interface Dialect {
  /** Whether a number or boolean at this path is to be kept as the text that was typed. */
  verbatim?: (path: Path) => boolean;
  /** Whether this path holds words for a reader, among which curly quotes are no slip. */
  prose?: (path: Path) => boolean;
  sought?: (path: Path) => Sought | undefined;
}

export function tooDeep(position: string): Unreadable {
  return new Unreadable(`is nested beyond the limit of ${MAX_DEPTH} levels`, SIMPLIFY, position);
}

/** A value, and where it and its parts were written. */
interface Tree {
  value: unknown;
  offset: number;
  keyOffset?: number;
  children?: ReadonlyMap<PropertyKey, Tree>;
}

export function offsetOf(tree: Tree, [step, ...rest]: Path, part?: "key" | "value"): number {
  if (step === undefined) return (part === "key" ? tree.keyOffset : undefined) ?? tree.offset;
  const child = tree.children?.get(step);
  return child ? offsetOf(child, rest, part) : tree.offset;
}

/** Expands aliases and merge keys within bounds, and remembers where each value was written. */
export class TreeReader {
  readonly #targets = new Map<yaml.Alias, yaml.Node | undefined>();
  readonly #text: string;
  readonly #dialect: Dialect;
  readonly #at: (offset: number) => string;
  #values = 0;
  #characters = 0;

  constructor(
    document: yaml.Document,
    text: string,
    dialect: Dialect,
    at: (offset: number) => string,
  ) {
    this.#text = text;
    this.#dialect = dialect;
    this.#at = at;
    const anchors = new Map<string, yaml.Node>();
    yaml.visit(document, {
      Alias: (_, alias) => {
        this.#targets.set(alias, anchors.get(alias.source));
      },
      Value: (_, node) => {
        if (node.anchor) anchors.set(node.anchor, node);
      },
    });
  }

  read(node: unknown, path: Path, depth: number, parentOffset = 0): Tree {
    const offset = (yaml.isNode(node) ? node.range?.[0] : undefined) ?? parentOffset;
    if (depth > MAX_DEPTH) throw tooDeep(this.#at(offset));
    this.#count(yaml.isScalar(node) ? node.source : "", offset);

    if (yaml.isAlias(node)) {
      const target = this.#targets.get(node);
      if (target) return this.read(target, path, depth);
      const hint = 'Put text that starts with "*" in quotes.';
      throw new Unreadable(`no anchor is named ${quote(node.source)}`, hint, this.#at(offset));
    }
    if (yaml.isSeq(node)) {
      const items = node.items.map((item, i) => this.read(item, [...path, i], depth + 1, offset));
      return { value: items.map(({ value }) => value), offset, children: new Map(items.entries()) };
    }
    if (yaml.isMap(node)) {
      const children = this.#readEntries(node, path, depth, offset);
      // fromEntries defines properties, so "__proto__" is a key like any other.
      const value = Object.fromEntries([...children].map(([key, child]) => [key, child.value]));
      return { value, offset, children };
    }
    if (!yaml.isScalar(node)) return { value: null, offset };
    const slip = this.#slipIn(node, path);
    if (slip) throw new Unreadable(...slip, this.#at(offset));
    // In a list, even `null` and `~` are words: `[ls, ~]`.
    const typed = node.value !== null || (typeof path.at(-1) === "number" && node.source !== "");
    return { value: typed && this.#dialect.verbatim?.(path) ? node.source : node.value, offset };
  }

  #slipIn({ tag, type, range }: yaml.Scalar, path: Path): Slip | undefined {
    const typed = this.#text.slice(range?.[0], range?.[1]);
    const kind = this.#dialect.sought?.(path);
    const unmatched = kind && soughtSlip(kind, typed, type === "PLAIN");
    if (unmatched || type !== "PLAIN") return unmatched;
    if (tag === "!") return ['YAML drops the "!" before this text', TAG_HINT];
    const inQuotes = this.#dialect.prose?.(path) ? undefined : quotesSlip(typed);
    return inQuotes ?? (typeof path.at(-1) === "number" ? entrySlip(typed) : undefined);
  }

  #readEntries(
    map: yaml.YAMLMap,
    path: Path,
    depth: number,
    offset: number,
  ): Map<PropertyKey, Tree> {
    const own = new Map<PropertyKey, Tree>();
    const merged: Tree[] = [];
    for (const { key, value } of map.items) {
      const keyOffset = (yaml.isNode(key) ? key.range?.[0] : undefined) ?? offset;
      const fail = (message: string, hint: string): Unreadable =>
        new Unreadable(message, hint, this.#at(keyOffset));
      if (!yaml.isScalar(key)) throw fail("a key must be plain text", SYNTAX_HINT);
      const name = key.source ?? "";
      this.#count(name, keyOffset);
      if (key.type === "PLAIN" && /^\/[/*]/.test(name)) {
        throw fail("this comment reads as a key", 'A comment must start with "#".');
      }
      const slip = key.type === "PLAIN" ? quotesSlip(name) : undefined;
      if (slip) throw fail(...slip);
      // How JSON names its schema to an editor.
      if (name === "$schema" && path.length === 0) continue;
      if (own.has(name)) throw fail(`the key ${quote(name)} is given twice`, "Keep only one.");
      if (name !== "<<" || key.type !== "PLAIN") {
        own.set(name, { ...this.read(value, [...path, name], depth + 1, keyOffset), keyOffset });
        continue;
      }
      for (const source of yaml.isSeq(value) ? value.items : [value]) {
        const tree = this.read(source, path, depth + 1, keyOffset);
        if (!tree.children || Array.isArray(tree.value)) {
          throw fail('"<<" merges only keys with values', "Give it the alias of a section.");
        }
        merged.unshift(tree);
      }
    }
    return new Map([...merged.flatMap(({ children }) => [...(children ?? [])]), ...own]);
  }

  #count(text: string | undefined, offset: number): void {
    this.#values += 1;
    this.#characters += text?.length ?? 0;
    if (this.#values <= MAX_VALUES && this.#characters <= MAX_CHARACTERS) return;
    const limit = `${MAX_VALUES} values or ${MAX_CHARACTERS} characters`;
    throw new Unreadable(`aliases expand beyond the limit of ${limit}`, SIMPLIFY, this.#at(offset));
  }
}
