import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { EpisodeResult } from "../../src/campaign/episodes/result.ts";

export const EXAMPLE = resolve(import.meta.dirname, "../../examples/episode");

/** A service that runs a shell script for each connection to port 7000. */
export function answering(script: string, more: object = {}) {
  const command = ["socat", "-t30", "TCP-LISTEN:7000,fork,reuseaddr", "SYSTEM:eval $SCRIPT"];
  return { command, env: { SCRIPT: script }, ports: [7000], ...more };
}

/** The results so far of the campaign whose file, in `folder`, is named `c`. */
export function resultsIn(folder: string) {
  const file = join(folder, "c.results.jsonl");
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").slice(0, -1) : [];
  return lines.map((line) => JSON.parse(line) as EpisodeResult);
}
