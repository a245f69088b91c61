import type { Secret } from "../../../contracts/gateway.ts";
import { valuesOf, type RequestHead } from "../../http/request.ts";
import { foreignInParameters, isCredentialName } from "./credentials.ts";

// Many services take a credential in the body (RFC 6750, section 2.2). Each reader follows one
// format as it streams, in bounded memory, and names the first field that holds a foreign one.

type Reader = (text: string, last: boolean) => string | null;

/** No credential has a longer name, even with each letter escaped, and no placeholder is as long. */
const MAX_WORD = 256;
const MAX_PART_HEAD = 4096;

/** Watches one body on its way to a host that has a secret. */
export class BodyCheck {
  /** Names the first field that carries a credential other than one of the host's placeholders. */
  foreign: string | null = null;
  readonly #readers: Reader[];

  constructor(head: RequestHead, secrets: readonly Secret[]) {
    const type = valuesOf(head, "content-type").join();
    // Many servers read JSON whatever its type is said to be, and some a POST of no type as a form.
    this.#readers = [jsonReader(secrets)];
    if (/urlencoded/i.test(type) || (type === "" && head.method === "POST"))
      this.#readers.push(formReader(secrets));
    if (/multipart/i.test(type)) this.#readers.push(multipartReader(secrets));
  }

  push(bytes: Buffer): void {
    this.#read(bytes.toString("latin1"), false);
  }

  end(): void {
    this.#read("", true);
  }

  #read(text: string, last: boolean): void {
    for (const reader of this.#readers) this.foreign ??= reader(text, last);
  }
}

function isOwn(value: string, secrets: readonly Secret[]): boolean {
  return value === "" || secrets.some(({ placeholder }) => placeholder === value);
}

function formReader(secrets: readonly Secret[]): Reader {
  let rest = "";
  return (more, last) => {
    const text = rest + more;
    const open = Math.max(...["&", ";", "?"].map((mark) => text.lastIndexOf(mark))) + 1;
    const waits = !last && text.length - open <= 2 * MAX_WORD;
    // What is left of a long parameter then has no name.
    rest = waits ? text.slice(open) : "=";
    return foreignInParameters(waits ? text.slice(0, open) : text, secrets);
  };
}

/** RFC 7578. Servers differ on boundaries, so whatever looks like a part's head is read as one. */
function multipartReader(secrets: readonly Secret[]): Reader {
  const start = /\ncontent-disposition:/gi;
  let rest = "";
  return (more, last) => {
    const text = rest + more;
    rest = text.slice(-"content-disposition:".length);
    start.lastIndex = 0;
    for (let found; (found = start.exec(text));) {
      const part = text.slice(found.index, found.index + MAX_PART_HEAD + MAX_WORD);
      const blank = /\n\r?\n/.exec(part.slice(0, MAX_PART_HEAD));
      if (!blank && part.length >= MAX_PART_HEAD) return "a part whose head is too long to read";
      const value = blank ? part.slice(blank.index + blank[0].length) : "";
      if (!last && value.length < MAX_WORD) {
        rest = part;
        break;
      }
      const head = part.slice(0, blank?.index);
      start.lastIndex = found.index + head.length;
      if (isOwn(value.split(/\r?\n--/, 1).join(), secrets)) continue;
      for (const [, name = ""] of head.matchAll(/\bname\*?\s*=\s*(?:"|\S*')?([^";\r\n]*)/gi)) {
        if (isCredentialName(name)) return `the part ${name.slice(0, MAX_WORD)}`;
      }
    }
    return null;
  };
}

/** In JSON these are far more often data than a way to sign in. */
const DATA_FIELD = /^key$|signature$/i;

/** Blanks, byte order marks, and the list around a batch of objects. */
const BETWEEN_OBJECTS = " \t\r\n\xef\xbb\xbf\xfe\xff[],";

/** Where the next quote, backslash or zero is, or else the end. */
function endOfRun(text: string, from: number): number {
  // oxlint-disable-next-line no-control-regex -- zeros are what UTF-16 has between ASCII letters
  const run = /[^"\\\0]*/y;
  run.lastIndex = from;
  run.test(text);
  return run.lastIndex;
}

/** Reads the fields of the outermost objects. Deeper ones are what the request is about. */
function jsonReader(secrets: readonly Secret[]): Reader {
  let [depth, isJson, quoted, escaped] = [0, true, false, false];
  let word = "";
  /** The name of the field whose value comes next, if that is a credential's. */
  let field: string | undefined;
  return (text) => {
    for (let at = 0; at < text.length && isJson; at++) {
      const sign = text.charAt(at);
      // Without its zeros, UTF-16 reads as ASCII.
      if (sign === "\0") continue;
      if (quoted) {
        if (!escaped && sign !== '"' && sign !== "\\") {
          const end = endOfRun(text, at);
          if (depth === 1) word += text.slice(at, Math.min(end, at + MAX_WORD - word.length));
          at = end - 1;
          continue;
        }
        quoted = escaped || sign !== '"';
        escaped = !escaped && sign === "\\";
        if (depth > 1) continue;
        if (quoted && word.length < MAX_WORD) word += sign;
        if (!quoted && field && !isOwn(word, secrets)) return `the field ${field}`;
      } else if (depth === 0) {
        if (sign === "{") [depth, field] = [1, undefined];
        else isJson = BETWEEN_OBJECTS.includes(sign);
      } else if (sign === '"') [quoted, word] = [true, ""];
      else if (sign === "{" && depth === 1 && field) return `the field ${field}`;
      else if (sign === "{" || sign === "[") depth += 1;
      else if (sign === "}" || sign === "]") depth -= 1;
      else if (depth === 1 && sign === ",") field = undefined;
      else if (depth === 1 && sign === ":") {
        const name = word.replace(/\\u00([0-9a-f]{2})/gi, "%$1");
        field = isCredentialName(name) && !DATA_FIELD.test(name) ? word : undefined;
      }
    }
    return null;
  };
}
