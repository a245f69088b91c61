import { MAX_PARALLEL } from "../../campaign/episodes/file.ts";
import { own } from "../../campaign/owner.ts";
import { openMemory } from "../../crashtest/memory/open.ts";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import { keepUp } from "../../fleet/chores.ts";
import { Dispatcher } from "../../fleet/dispatcher.ts";
import { FleetExecutor } from "../../fleet/executor.ts";
import { Job } from "../../fleet/job.ts";
import { Memories } from "../../fleet/memories.ts";
import { runWorker } from "../../fleet/worker.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import { temporalOf } from "../fleet/hand-over.ts";
import { parseFlag } from "../parse-flag.ts";
import { Interruption } from "../signals.ts";
import { complain, print } from "../terminal.ts";

const SLOTS = 32;

const parseSlots = (text: string): number | null =>
  /^[1-9]\d*$/.test(text) && Number(text) <= MAX_PARALLEL ? Number(text) : null;

export async function worker(context: Context, flags: { slots?: string }): Promise<number> {
  const slots = parseFlag("--slots", flags.slots, parseSlots, `8, up to ${MAX_PARALLEL}`) ?? SLOTS;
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

/** A job's conductor. A worker starts it, and it ends with that worker. */
export async function conduct(context: Context, id: string): Promise<number> {
  const { home } = context;
  const job = new Job(home, id);
  const order = await job.order();
  if (!process.connected || !order) {
    throw new FumehoodError("bad-usage", "only a worker starts this command");
  }
  // No handler is to run: the attempts go on, and the next conductor collects them.
  process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
  process.channel?.unref();
  try {
    await own(job.folder, `job ${id}`);
    await using dispatcher = await Dispatcher.open(home, await temporalOf(home), complain);
    const fleet = new FleetExecutor(job, dispatcher, complain);
    const { command, file = "", flags } = order;
    return await (command === "campaign"
      ? (await import("./campaign.ts")).runCampaign(context, file, flags, fleet)
      : (await import("./crashtest.ts")).runCrashtest(context, flags, fleet));
  } catch (error) {
    complain(messageOf(error), error instanceof FumehoodError ? error.hint : undefined);
    return EXIT.refused;
  }
}
