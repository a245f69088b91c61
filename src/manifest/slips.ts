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

/** For a key that no section has. */
export function keyHint(key: string): string | undefined {
  if (/(?! )[\p{C}\p{Z}]/u.test(key)) return "Type the line anew: it has an invisible character.";
  return /^\w+:\S/.test(key) ? 'Put a space after the ":".' : undefined;
}
