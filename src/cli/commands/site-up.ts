import { resolve } from "node:path";
import { OneMachineSite } from "../../fleet/one-machine.ts";
import { quoteArgv } from "../../policy/escape.ts";
import { tokenFile } from "../../server/http/tokens.ts";
import type { Context } from "../context.ts";
import { parseFlag } from "../parse-flag.ts";
import { Interruption } from "../signals.ts";
import { plural, print } from "../terminal.ts";

const parseCount = (text: string): number | null =>
  /^[1-9]\d?$/.test(text) && Number(text) <= 64 ? Number(text) : null;

export async function up(
  { installation }: Context,
  folder: string,
  flags: { runners?: string; workers?: string; port: string },
): Promise<number> {
  const runners = parseFlag("--runners", flags.runners, parseCount, "3, up to 64") ?? 3;
  const workers = parseFlag("--workers", flags.workers, parseCount, "2, up to 64") ?? 2;
  const { port } = flags;
  const site = new OneMachineSite({
    installation,
    folder: resolve(folder),
    runners,
    workers,
    port,
  });
  using stop = new Interruption();
  try {
    await site.start();
    print(
      `The site is up: control, a router, ${plural(runners, "runner")}, ` +
        `${plural(workers, "worker")}, Temporal and PostgreSQL. Ctrl-C stops it.`,
      `Its dashboard is ${site.url}, with the tokens in ${tokenFile(site.home)}.`,
      "It is all on one machine, so it protects no more than a local run. To use it:",
      `  export FUMEHOOD_HOME=${quoteArgv([site.home.path], 4096)}`,
    );
    await stop.happened;
  } finally {
    await site.close();
  }
  return 0;
}
