import type { Argument, CommandUnknownOpts, Option } from "@commander-js/extra-typings";
import { objectLayer } from "../../manifest/layer.ts";
import { PRESETS } from "../../manifest/model-presets.ts";
import { CATEGORIES } from "../../selftest/categories.ts";

export interface Offer {
  word: string;
  meaning: string;
}

/** What can stand at the cursor. `bundles` are runs, by their ids or their folders. */
type Expected = Offer[] | "files" | "folders" | "runs" | "bundles";

const offers = (words: readonly string[]): Offer[] => words.map((word) => ({ word, meaning: "" }));

/** By the name that the help gives a value, as in `--workspace <folder>`. */
const VALUES: Record<string, Expected> = {
  file: "files",
  manifest: "files",
  "id|file|folder": "files",
  "source:target": "files",
  command: "files",
  folder: "folders",
  run: "runs",
  "run|campaign": "runs",
  bundle: "bundles",
  driver: offers(objectLayer.shape.driver.unwrap().options),
  user: offers(objectLayer.shape.user.unwrap().options),
  preset: offers(Object.keys(PRESETS)),
  category: offers(CATEGORIES),
};

function valueOf({ flags, argChoices }: Option): Expected {
  return argChoices ? offers(argChoices) : (VALUES[/<(.*)>/.exec(flags)?.[1] ?? ""] ?? []);
}

function operand(argument: Argument | undefined): Expected {
  if (argument?.argChoices) return offers(argument.argChoices);
  return VALUES[argument?.name() ?? ""] ?? [];
}

/** `words` follow the command's name, and the last is the one under the cursor. */
export function expectedAt(command: CommandUnknownOpts, words: readonly string[]): Expected {
  const help = command.createHelp();
  const { registeredArguments: operands } = command;
  const hasWorkload = operands[0]?.name() === "command";
  const flagged = (word: string): Option | undefined =>
    command.options.find(({ long, short, required }) => required && [long, short].includes(word));

  const rest = words.slice(0, -1);
  let given = 0;
  for (let word; (word = rest.shift()) !== undefined;) {
    const flag = flagged(word);
    if (flag && rest.shift() === undefined) return valueOf(flag);
    // From here on the words are the workload's.
    if (hasWorkload && (word === "--" || !word.startsWith("-"))) return "files";
    if (word.startsWith("-")) continue;
    if (word === "help" && command.commands.length > 0) continue;
    const inner = command.commands.find((it) => it.name() === word);
    if (inner) return expectedAt(inner, [...rest, ...words.slice(-1)]);
    given += 1;
  }

  const current = words.at(-1) ?? "";
  if (current.startsWith("--") && current.includes("=")) {
    const flag = flagged(current.slice(0, current.indexOf("=")));
    return flag ? valueOf(flag) : [];
  }
  if (command.commands.length > 0 && !current.startsWith("-")) {
    const commands = given === 0 ? help.visibleCommands(command) : [];
    return commands.map((it) => ({ word: it.name(), meaning: it.description() }));
  }
  const next = operands[given] ?? operands.find(({ variadic }) => variadic);
  if (next && !current.startsWith("-")) return operand(next);
  return help
    .visibleOptions(command)
    .map(({ long = "", description }) => ({ word: long, meaning: description }));
}
