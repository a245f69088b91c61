// A path goes upstream unchanged, and servers read paths in different ways. So an allow rule must
// hold for every reading, and a deny rule applies if it holds for any.

const DECODINGS = 3;

/** Undoes one layer of percent escapes. Each gives one Latin-1 character. */
export function decodeOnce(path: string): string {
  return path.replace(/%([0-9a-f]{2})/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

/** The path as bytes with every layer of escapes undone, or null if there are too many. */
function decoded(path: string): string | null {
  let current = path;
  for (let round = 0; round <= DECODINGS; round++) {
    const next = decodeOnce(current);
    if (next === current) return current;
    current = next;
  }
  return null;
}

/** As a lenient server sees it: no parameters, no empty segments, and a backslash for a slash. */
function tidied(path: string): string {
  return path.replace(/;[^/\\]*/g, "").replace(/[/\\]+/g, "/");
}

export function pathOf(target: string): string {
  return target.replace(/\?.*$/s, "");
}

/** Null for a path that could climb out of a folder or end early, which no rule can judge. */
export function readingsOf(path: string): string[] | null {
  const plain = decoded(path);
  // oxlint-disable-next-line no-control-regex -- servers written in C stop at a NUL
  if (plain === null || path.includes("#") || /[\x00-\x1f]/.test(plain)) return null;
  // Windows ignores dots and spaces at the end of a name.
  if (/\/\.[. ]*(?:[/?#]|$)/.test(tidied(plain))) return null;
  const keepingSlashes = decoded(path.replace(/%(2f|5c)/gi, "_")) ?? plain;
  return [...new Set([keepingSlashes, plain, tidied(plain)])];
}

/** `*` is any text within a segment and `**` any text. `/a/**` also matches `/a`. */
export function globMatches(pattern: string, path: string): boolean {
  const glob = decodeOnce(Buffer.from(pattern).toString("latin1"));
  if (glob.endsWith("/**") && globMatchesExactly(glob.slice(0, -3), path)) return true;
  return globMatchesExactly(glob, path);
}

/** One pass over the path for each piece of the pattern, so that no path can make it slow. */
function globMatchesExactly(glob: string, path: string): boolean {
  let ends = [0];
  for (const piece of glob.match(/\*\*+|\*|[^*]+/g) ?? []) {
    const next: number[] = [];
    for (const start of ends) {
      if (!piece.startsWith("*")) {
        if (path.startsWith(piece, start)) next.push(start + piece.length);
      } else if (start > (next.at(-1) ?? -1)) {
        const slash = piece === "*" ? path.indexOf("/", start) : -1;
        for (let at = start; at <= (slash < 0 ? path.length : slash); at++) next.push(at);
      }
    }
    ends = next;
  }
  return ends.at(-1) === path.length;
}

/** For deny rules, which also allow for servers that ignore case or a closing slash. */
export function globMatchesLoosely(pattern: string, path: string): boolean {
  const loosen = (text: string): string =>
    text.replace(/[A-Z]/g, (letter) => letter.toLowerCase()).replace(/(?<=.)\/$/, "");
  return globMatches(pattern, path) || globMatches(loosen(pattern), loosen(path));
}
