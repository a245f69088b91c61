import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { EpisodeCampaign, type Resume } from "../../campaign/episodes/campaign.ts";
import { loadPlan, MAX_PARALLEL } from "../../campaign/episodes/file.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { FleetExecutor } from "../../fleet/executor.ts";
import { EpisodeProgress } from "../campaign/progress.ts";
import { summaryOf } from "../campaign/summary.ts";
import type { Context } from "../context.ts";
import { handOver } from "../fleet/hand-over.ts";
import { countFlag } from "../parse-flag.ts";
import { Interruption } from "../signals.ts";
import { complain, print } from "../terminal.ts";

const HAS_FAULTS = 2;

export interface Flags {
  here?: true;
  parallel?: string;
  results?: string;
  resume?: true;
  fresh?: true;
  retryFaults?: true;
  quiet?: true;
}

export async function campaign(context: Context, file: string, flags: Flags): Promise<number> {
  const order = { command: "campaign", file, flags } as const;
  return (flags.here ? null : await handOver(context, order)) ?? runCampaign(context, file, flags);
}

/** With `fleet`, this process is a job's conductor. */
export async function runCampaign(
  context: Context,
  file: string,
  flags: Flags,
  fleet?: FleetExecutor,
): Promise<number> {
  const begun = await fleet?.job.campaign();
  const resume = begun === undefined ? resumeOf(flags) : { campaign: begun };
  const plan = await loadPlan(file, process.cwd());
  const parallel =
    countFlag("--parallel", flags.parallel, MAX_PARALLEL) ??
    plan.parallel ??
    availableParallelism();
  const results = flags.results === undefined ? plan.results : resolve(flags.results);
  // This also tears down what a killed campaign left.
  await context.settledHome();
  const control = await context.control({ quiet: true });
  await using episodes = await EpisodeCampaign.open(control, { ...plan, results }, resume);
  await fleet?.job.bind(episodes.id);

  // A conductor that follows a lost one may find every episode played, and by this same job.
  const wasOver = !begun && episodes.tally.done === episodes.planned && !flags.retryFaults;
  using stop = new Interruption();
  const progress = flags.quiet ? undefined : new EpisodeProgress(episodes, process.stderr);
  try {
    await episodes.run({
      parallel,
      retryFaults: flags.retryFaults ?? false,
      signal: stop.signal,
      execute: fleet?.playEpisode,
      onResult: (result) => progress?.show(result),
    });
  } finally {
    progress?.close();
  }

  print(...summaryOf(episodes));
  if (wasOver) complain("this campaign was over, so nothing ran", "Run it again with --fresh.");
  if (stop.signal.aborted) {
    complain("interrupted", "To go on, give the same command without --fresh.");
    return stop.exitCode;
  }
  if (episodes.tally.totals().faults === 0) return 0;
  complain("some episodes were faults, and have no score", "Try them again with --retry-faults.");
  return HAS_FAULTS;
}

function resumeOf({ resume, retryFaults, fresh }: Flags): Resume {
  if (!resume && !retryFaults) return fresh ? "never" : "usually";
  if (!fresh) return "always";
  throw new FumehoodError("bad-usage", "--fresh leaves nothing to resume", {
    hint: "Give only one of the two flags.",
  });
}
