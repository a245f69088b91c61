import { Command, type CommandUnknownOpts } from "@commander-js/extra-typings";
import { expect, test } from "vitest";
import type { Context } from "../../src/cli/context.ts";
import { defineAll } from "../../src/cli/main.ts";
import { blocksOf, PAGES, proseOf, textOf } from "./pages.ts";

const program = new Command("fumehood").version("0").enablePositionalOptions();
defineAll(program, {} as Context, () => undefined);

/** What follows `fumehood` in a page's shell blocks and inline code, up to a pipe or a comment. */
function callsIn(text: string) {
  const lines = [
    ...blocksOf(text, "sh").flatMap((block) => block.replaceAll("\\\n", " ").split("\n")),
    ...[...proseOf(text).matchAll(/`([^`]+)`/g)].map(([, code]) => code!),
  ];
  return lines.flatMap(
    (line) => /^(?:\S+=\S+ |npx |sudo )*fumehood ([^|#;&>]+)/.exec(line)?.[1] ?? [],
  );
}

/** The first word that names neither a command nor one of its flags. */
function strangerIn(call: string) {
  let command: CommandUnknownOpts = program;
  for (const word of call.trim().split(/\s+/)) {
    if (word === "--") return undefined;
    const inner = command.commands.find((it) => it.name() === word);
    if (inner) command = inner;
    else if (/^--?[a-z]/.test(word)) {
      const flags = command.options.flatMap(({ long, short }) => [long, short]);
      if (![...flags, "--help"].includes(word.split("=")[0])) return word;
    } else if (command.commands.length > 0 && /^[a-z]/.test(word) && word !== "help") return word;
  }
  return undefined;
}

test.each(PAGES)("%s names only commands and flags that exist", (page) => {
  expect(callsIn(textOf(page)).filter(strangerIn)).toEqual([]);
});

test("a wrong command and a wrong flag are both found", () => {
  const text =
    "`fumehood image bild`\n```sh\nA=1 fumehood run --obsrve\nfumehood run -- ls -l\n```";
  expect(callsIn(text).map(strangerIn)).toEqual(["--obsrve", undefined, "bild"]);
});

test("every command is in the manual", () => {
  const manual = PAGES.map(textOf).join("\n");
  const namesOf = (command: CommandUnknownOpts): string[] =>
    command
      .createHelp()
      .visibleCommands(command)
      .map((it) => it.name());
  const missing = namesOf(program).filter(
    (name) => name !== "help" && !new RegExp(`(\`|fumehood )${name}\\b`).test(manual),
  );
  expect(missing).toEqual([]);
});
