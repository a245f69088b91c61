import { own } from "../../campaign/owner.ts";
import { FumehoodError } from "../../errors/error.ts";
import { Dispatcher } from "../../fleet/dispatcher.ts";
import { FleetExecutor } from "../../fleet/executor.ts";
import { Job } from "../../fleet/job.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import { temporalOf } from "../fleet/hand-over.ts";
import { complain, complainOf } from "../terminal.ts";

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
    complainOf(error);
    return EXIT.refused;
  }
}
