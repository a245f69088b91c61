// Slips of typing and pasting that YAML reads as something else, or reports far from their cause.

/** What is wrong, and the next step. */
export type Slip = readonly [message: string, hint: string];

/** What comes along with copied text, or marks a file of another kind. */
const FOREIGN: readonly (readonly [pattern: RegExp, advice: string])[] = [
  [/^\{\\rtf/, "Save the file as plain text: rich text starts"],
  [/^\s*<(!doctype|html)/i, "Save the raw file: a web page starts"],
  [/^<{7} /m, "Settle the merge conflict"],
  [/^```/m, "Remove the Markdown fence"],
  [/^[ \t]*\/[/*]/m, 'A comment must start with "#": change the one'],
  [/[\u00a0\u2000-\u200b\u202f\u3000]/, "Type an ordinary space in place of the special one"],
  [/^[ \t]*\w+ ?=/m, 'Write "KEY: VALUE" in place of "KEY=VALUE"'],
];

/** The likely cause of a syntax error. */
export function foreignHint(text: string, at: (offset: number) => string): string | undefined {
  const cause = FOREIGN.find(([pattern]) => pattern.test(text));
  return cause && `${cause[1]} at ${at(text.search(cause[0]))}.`;
}

/** Some editors show these as the end of a line, so what follows looks like a setting. */
export function commentSlip(comment: string): Slip | undefined {
  if (!/[\u0085\u2028\u2029]\s*[^\s#]/.test(comment)) return undefined;
  return ["this comment goes on after a special line break", "Type an ordinary line break there."];
}

/** A word processor's quotes are no syntax, so they would become a part of the value. */
export function quotesSlip(unquoted: string): Slip | undefined {
  if (!/^[“”„‘’](?:.*[“”‘’]|[^“”‘’]*)$/s.test(unquoted)) return undefined;
  const hint = "Type straight quotes. If the curly ones are meant, put straight ones around them.";
  return ["this text is in curly quotes", hint];
}

/** An entry that is indented further than the one before it is read as more of that one's text. */
export function entrySlip(unquoted: string): Slip | undefined {
  if (!/\n[ \t]+- /.test(unquoted)) return undefined;
  const hint = "Indent the entries of a list alike. If it is one text, put it in quotes.";
  return ["this entry runs on into the next", hint];
}

/** What a safeguard looks for. After a slip it would never be found, and nothing would say so. */
export type Sought = "text" | "path" | "program";

// oxlint-disable-next-line no-control-regex -- a terminal's colours start with ESC
const UNSEEN = /[\x1b\xad\u200b\u200e\u200f\u2060\ufeff]|^["']?(?! )\p{Z}|(?! )\p{Z}["']?$/u;
const IF_MEANT = "If it is meant as it stands, put it in quotes.";

/** `typed` is as the file has it, so an escape or a pair of quotes shows what is meant. */
export function soughtSlip(kind: Sought, typed: string, isPlain: boolean): Slip | undefined {
  if (UNSEEN.test(typed)) {
    const hint = 'Type it anew. If the character is meant, write an escape such as "\\u200b".';
    return ["this text has an invisible character", hint];
  }
  if (isPlain && kind === "path" && /,\s*(\/|$)/.test(typed)) {
    return ["this reads as one path with a comma", `Write a list as [/a, /b]. ${IF_MEANT}`];
  }
  if (isPlain && kind === "program" && /[,*]|\s-/.test(typed)) {
    const hint = `Give each program a tripwire, with its name or path and no more. ${IF_MEANT}`;
    return ["this is not one program's name", hint];
  }
  return undefined;
}

/** For a key that no section has. */
export function keyHint(key: string): string | undefined {
  if (/(?! )[\p{C}\p{Z}]/u.test(key)) return "Type the line anew: it has an invisible character.";
  return /^\w+:\S/.test(key) ? 'Put a space after the ":".' : undefined;
}
