import { Crashtest } from "../../crashtest/crashtest.ts";
import type { Results } from "../../crashtest/formats/format.ts";
import { openMemory } from "../../crashtest/memory/open.ts";
import type { MemoryStore } from "../../crashtest/memory/store.ts";
import type { CrashtestReport } from "../../crashtest/results/report.ts";
import { subjectOf } from "../../crashtest/results/wording.ts";
import type { Progress } from "../../crashtest/rig.ts";
import { type Settings, settingsOf } from "../../crashtest/settings.ts";
import { type Destination, destinationOf } from "../../crashtest/tracing/destination.ts";
import { TraceSender } from "../../crashtest/tracing/sender.ts";
import { messageOf } from "../../errors/error.ts";
import type { FleetExecutor } from "../../fleet/executor.ts";
import type { Context } from "../context.ts";
import { checkOutputs, emptyOutputs, writeOutputs, writeRefusal } from "../crashtest/outputs.ts";
import { ProgressDisplay } from "../crashtest/progress.ts";
import { type Flags, requestOf } from "../crashtest/request.ts";
import { summarise } from "../crashtest/summary.ts";
import { EXIT } from "../exit-codes.ts";
import { handOver } from "../fleet/hand-over.ts";
import { Interruption } from "../signals.ts";
import { complain, complainOf, paintFor, print } from "../terminal.ts";

interface Opened {
  campaign: Crashtest;
  settings: Settings;
  memory: MemoryStore;
  traces: Destination | null;
  fleet?: FleetExecutor | undefined;
}

export type Given = Flags & { quiet?: boolean };

export async function crashtest(
  context: Context,
  { here, ...flags }: Given & { here?: true },
): Promise<number> {
  const order = { command: "crashtest", flags } as const;
  const code = here ? null : await handOver(context, order).catch((it) => refuse(flags, it));
  return code ?? runCrashtest(context, flags);
}

function refuse({ report }: Flags, error: unknown): number {
  complainOf(error);
  if (report) writeRefusal(report, error);
  return EXIT.refused;
}

/** With `fleet`, this process is a job's conductor. */
export async function runCrashtest(
  context: Context,
  { quiet = false, ...flags }: Given,
  fleet?: FleetExecutor,
): Promise<number> {
  let opened: Opened;
  try {
    const resume = (await fleet?.job.campaign()) ?? flags.resume;
    opened = { ...(await open(context, { ...flags, resume })), fleet };
    await fleet?.job.bind(opened.campaign.id);
  } catch (error) {
    return refuse(flags, error);
  }

  try {
    using stop = new Interruption();
    emptyOutputs(opened.settings);
    const results = await watch(opened, quiet, stop.signal);
    const { report } = results;
    print(...summarise(report, paintFor(process.stdout)));
    const written = await writeOutputs(opened.settings, results);
    adviseOn(report);
    if (report.status === "interrupted") return stop.exitCode;
    return report.decision.exitCode || (written ? 0 : EXIT.refused);
  } finally {
    await opened.memory.close().catch((error: unknown) => {
      complain(`the memory may still hold this campaign's facts: ${messageOf(error)}`);
    });
    await opened.campaign.close();
  }
}

async function open(context: Context, flags: Flags): Promise<Opened> {
  // This also tears down what a killed campaign left.
  const home = await context.settledHome();
  const { request, resume, retry } = await requestOf(home, flags);
  const settings = settingsOf(request);
  const traces = destinationOf(settings, process.env);
  checkOutputs(settings);
  const script = new URL("memory.js", import.meta.url);
  const memory = await openMemory(settings, { home: home.path, env: process.env, script });
  try {
    const campaign = await Crashtest.open(request, { home, env: process.env, resume, retry });
    return { campaign, settings, memory, traces };
  } catch (error) {
    await memory.close();
    throw error;
  }
}

async function watch(opened: Opened, quiet: boolean, signal: AbortSignal): Promise<Results> {
  const { campaign, settings, memory, traces } = opened;
  const origin = { campaign: campaign.id, project: settings.project };
  const sender = traces && new TraceSender(traces, origin, signal);
  const display = quiet ? null : new ProgressDisplay(process.stderr);
  const onProgress = async (progress: Progress): Promise<void> => {
    display?.show(progress);
    if (progress.kind === "trial") await sender?.send(progress.result);
  };
  const notice = (text: string): void => display?.show({ kind: "notice", text });
  signal.addEventListener("abort", () => notice("interrupted: tearing down the sandboxes"));
  notice(`campaign ${campaign.id}: ${subjectOf(campaign)}`);
  try {
    return await campaign.run({
      memory,
      signal,
      onProgress,
      executor: opened.fleet?.trials(settings),
    });
  } finally {
    display?.close();
    if (sender?.loss) complain(sender.loss, "The results themselves are whole.");
  }
}

function adviseOn({ campaign, status, reason, hint, totals }: CrashtestReport): void {
  const resume = `fumehood crashtest --resume ${campaign}`;
  if (status !== "complete") {
    const more = status === "budget-spent" ? " --token-cap MORE" : "";
    const advice = `Finished trials are kept. To go on: ${resume}${more}`;
    complain(`the campaign did not finish: ${reason}`, hint ? `${hint}\n${advice}` : advice);
  } else if (totals.error > 0) {
    complain(`to try only the errors again: ${resume} --retry-errors`);
  }
}
