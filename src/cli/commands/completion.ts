import { existsSync } from "node:fs";
import type { CommandUnknownOpts } from "@commander-js/extra-typings";
import { Home, homePath } from "../../store/home.ts";
import { bundleIds, custodies } from "../../store/inventory.ts";
import { expectedAt, type Offer } from "../completion/expect.ts";
import { scriptFor, type Shell } from "../completion/shells.ts";
import { print } from "../terminal.ts";

const RUNS_OFFERED = 50;

export function script(shell: Shell): void {
  print(scriptFor(shell));
}

/** The newest that start so. Pressing Tab must not make a home. */
function runs(start: string): Offer[] {
  if (!existsSync(homePath())) return [];
  const home = new Home();
  const live = custodies(home);
  const ids = [...new Set([...live.keys(), ...bundleIds(home)])].sort().reverse();
  return ["last", ...ids]
    .filter((word) => word.startsWith(start))
    .slice(0, RUNS_OFFERED)
    .map((word) => ({ word, meaning: live.has(word) ? "running" : "" }));
}

/** Answers the scripts of `shells.ts`. */
export function answer(program: CommandUnknownOpts, words: string[]): void {
  const expected = expectedAt(program, words);
  if (expected === "files" || expected === "folders") return print(expected);
  const offers = Array.isArray(expected) ? expected : runs(words.at(-1) ?? "");
  if (expected === "bundles" && offers.length === 0) return print("folders");
  print("words", ...offers.map(({ word, meaning }) => (meaning ? `${word}\t${meaning}` : word)));
}
