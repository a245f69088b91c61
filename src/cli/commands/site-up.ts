import { resolve } from "node:path";
import { OneMachineSite } from "../../fleet/one-machine.ts";
import { quoteArgv } from "../../policy/escape.ts";
import { tokenFile } from "../../server/http/tokens.ts";
import type { Context } from "../context.ts";
import { countFlag } from "../parse-flag.ts";
import { Interruption } from "../signals.ts";
import { plural, print } from "../terminal.ts";

const MAX_COUNT = 64;

export async function up(
  { installation }: Context,
  folder: string,
  flags: { runners?: string; workers?: string; port: string },
): Promise<number> {
  const runners = countFlag("--runners", flags.runners, MAX_COUNT) ?? 3;
  const workers = countFlag("--workers", flags.workers, MAX_COUNT) ?? 2;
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
