import { FumehoodError } from "../../errors/error.ts";
import { cancelJob } from "../../fleet/conduct.ts";
import { Dispatcher } from "../../fleet/dispatcher.ts";
import { Job, type JobOrder } from "../../fleet/job.ts";
import { escapeText } from "../../policy/escape.ts";
import type { Context } from "../context.ts";
import { follow as followJob } from "../fleet/follow.ts";
import { temporalOf } from "../fleet/hand-over.ts";
import { table } from "../table.ts";
import { print, toJson } from "../terminal.ts";

interface JobSummary extends Pick<JobOrder, "command"> {
  job: string;
  campaign: string | null;
  state: "waiting" | "running" | "ended" | "failed";
  exitCode: number | null;
}

export async function jobs({ home }: Context, flags: { json?: true }): Promise<number> {
  const all: JobSummary[] = [];
  for (const job of await Job.all(home)) {
    const order = await job.order();
    if (order) all.push(await summaryOf(job, order));
  }
  const rows = all.map(({ job, state, exitCode, campaign, command }) => [
    job,
    state,
    String(exitCode ?? "-"),
    campaign ?? "-",
    escapeText(command),
  ]);
  if (flags.json) print(toJson(all));
  else if (all.length === 0) print("No campaign has been handed to a fleet yet.");
  else print(...table([["JOB", "STATE", "EXIT", "CAMPAIGN", "COMMAND"], ...rows]));
  return 0;
}

async function summaryOf(job: Job, { command }: JobOrder): Promise<JobSummary> {
  const known = { job: job.id, command, campaign: (await job.campaign()) ?? null };
  try {
    const result = await job.result();
    if (result) return { ...known, state: "ended", exitCode: result.exitCode };
  } catch (error) {
    if (error instanceof FumehoodError) return { ...known, state: "failed", exitCode: null };
    throw error;
  }
  return { ...known, state: (await job.history()).holder ? "running" : "waiting", exitCode: null };
}

export async function follow({ home }: Context, name: string): Promise<number> {
  const job = await Job.find(home, name);
  await using dispatcher = await Dispatcher.open(home, await temporalOf(home), () => undefined);
  return await followJob(job, dispatcher, { mayCancel: false });
}

export async function cancel(context: Context, name: string): Promise<number> {
  const job = await Job.find(context.home, name);
  await cancelJob(job);
  // The runs of a worker that died are sealed by whoever comes next.
  await context.settledHome();
  print(`Job ${job.id} is over. Its finished attempts are kept.`);
  return 0;
}
