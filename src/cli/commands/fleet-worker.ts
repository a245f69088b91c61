import { MAX_PARALLEL } from "../../campaign/episodes/file.ts";
import { openMemory } from "../../crashtest/memory/open.ts";
import { keepUp } from "../../fleet/chores.ts";
import { Memories } from "../../fleet/memories.ts";
import { runWorker } from "../../fleet/worker.ts";
import type { Context } from "../context.ts";
import { temporalOf } from "../fleet/hand-over.ts";
import { countFlag } from "../parse-flag.ts";
import { Interruption } from "../signals.ts";
import { complain, print } from "../terminal.ts";

const SLOTS = 32;

export async function worker(context: Context, flags: { slots?: string }): Promise<number> {
  const slots = countFlag("--slots", flags.slots, MAX_PARALLEL) ?? SLOTS;
  const home = await context.settledHome();
  const temporal = await temporalOf(home);
  using stop = new Interruption();
  const ended = new AbortController();
  const folder = new URL(".", import.meta.url);
  const surroundings = { home: home.path, env: process.env, script: new URL("memory.js", folder) };
  const memories = new Memories((settings) => openMemory(settings, surroundings));
  const upkeep = keepUp(home, AbortSignal.any([stop.signal, ended.signal]), complain);
  try {
    await runWorker({
      ...{ temporal, folder, slots, memories, signal: stop.signal },
      control: await context.control(),
      onReady: () => print(`worker ready: ${slots} slots, for ${temporal.address}`),
      onNotice: complain,
    });
  } finally {
    ended.abort();
    await Promise.all([upkeep, memories.close()]);
  }
  return 0;
}
