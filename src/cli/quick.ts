import { defineRuns } from "./define/runs.ts";
import { runProgram } from "./program.ts";

/** Only `run` and `stop`, whose time counts. It is built into one file, compiled ahead of time. */
export function main(folder: URL): Promise<void> {
  return runProgram(defineRuns, folder);
}
