import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { errnoOf, FumehoodError, messageOf } from "../errors/error.ts";
import { print } from "./terminal.ts";

/** Writes a file and says so. "-" is stdout. */
export async function save(file: string, pieces: AsyncIterable<string> | string[]): Promise<void> {
  try {
    if (file === "-") return await pipeline(pieces, process.stdout, { end: false });
    await pipeline(pieces, createWriteStream(file));
  } catch (cause) {
    if (errnoOf(cause) === "EPIPE") return;
    if (cause instanceof FumehoodError) throw cause;
    throw new FumehoodError("file-failed", `cannot write ${file}: ${messageOf(cause)}`, {
      cause,
      hint: "Name a place that you can write to.",
    });
  }
  print(`Wrote ${file}`);
}
