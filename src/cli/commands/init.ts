import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import { jsonSchemaOf } from "../schemas/json-schema.ts";
import { STARTER, STARTER_FILE, STARTER_SCHEMA_FILE } from "../starter.ts";
import { print, toJson } from "../terminal.ts";

const forShell = (word: string): string =>
  /^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", String.raw`'\''`)}'`;

export function init(folder: string): void {
  const manifest = join(folder, STARTER_FILE);
  const files = {
    [manifest]: STARTER,
    [join(folder, STARTER_SCHEMA_FILE)]: `${toJson(jsonSchemaOf("manifest"))}\n`,
  };
  try {
    mkdirSync(folder, { recursive: true });
    // The folder may be a stranger's, so a link counts as a file and is never followed.
    const taken = Object.keys(files).find((file) => lstatSync(file, { throwIfNoEntry: false }));
    if (taken !== undefined) {
      throw new FumehoodError("bad-usage", `${taken} exists, so nothing was written`, {
        hint: "Name another folder. For a newer schema alone, use: fumehood schema",
      });
    }
    for (const [file, text] of Object.entries(files)) writeFileSync(file, text, { flag: "wx" });
  } catch (cause) {
    if (cause instanceof FumehoodError) throw cause;
    throw new FumehoodError("file-failed", `cannot write ${manifest}: ${messageOf(cause)}`, {
      hint: "Name a folder of your own.",
      cause,
    });
  }
  print(
    `Wrote ${manifest}, and ${STARTER_SCHEMA_FILE} beside it for your editor.`,
    `Run it with: fumehood run -f ${forShell(manifest)}`,
  );
}
