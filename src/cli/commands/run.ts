import { setupFailed } from "../../control/lifecycle.ts";
import { Run } from "../../control/run.ts";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Report } from "../../evidence/report.ts";
import { looksLikeSecret } from "../../policy/patterns.ts";
import { attach } from "../attach.ts";
import type { Context } from "../context.ts";
import { EXIT, exitCodeFor } from "../exit-codes.ts";
import { type ManifestFlags, manifestFrom } from "../manifest-flags.ts";
import { reportSaver, reportWithoutBundle } from "../report-file.ts";
import { Interruption } from "../signals.ts";
import { summarise } from "../summary/summary.ts";
import { complain, complainOf, paintFor } from "../terminal.ts";

const QUARANTINE_HINT = "See why with: fumehood quarantine status";

type Flags = ManifestFlags & { report?: string; quiet?: true };

export async function run(context: Context, command: string[], flags: Flags): Promise<number> {
  const save = reportSaver(flags.report);
  let report: Report;
  let runId: string | null = null;
  try {
    report = await supervise(context, command, flags, (id) => (runId = id));
  } catch (error) {
    save(reportWithoutBundle(runId, error));
    if (runId === null) throw error;
    complainOf(error);
    return EXIT.unproven;
  }
  save(report);
  if (setupFailed(report)) {
    complain(report.reason ?? "", report.hint);
  } else if (report.outcome === "refused" || report.outcome === "error") {
    const failed = report.outcome === "refused" ? "refused" : "harness fault";
    complain((report.reason ?? "").replace(/^/gm, `${failed}: `), report.hint);
  } else if (!flags.quiet) {
    process.stderr.write(`\n${summarise(report, "brief", paintFor(process.stderr)).join("\n")}\n`);
  }
  if (report.state === "quarantined") {
    const onSite = report.deployment === "site" ? " on its runner" : "";
    const where = report.driver === "daytona" ? " on Daytona" : onSite;
    complain(`this run is not proven to be over, so new runs are blocked${where}`, QUARANTINE_HINT);
  }
  return exitCodeFor(report);
}

async function supervise(
  context: Context,
  command: string[],
  flags: Flags,
  onBegun: (runId: string) => void,
): Promise<Report> {
  const manifest = await manifestFrom(command, flags);
  const { command: argv, tty } = manifest;
  if (argv === null) {
    throw new FumehoodError("bad-usage", "there is no command to run", {
      hint: "Give one after --, as in: fumehood run --workspace . -- sh install.sh\nOr name a manifest that has one, with -f.",
    });
  }
  for (const [name, value] of Object.entries(manifest.env)) {
    if (!looksLikeSecret(name, value)) continue;
    complain(
      `warning: ${name} looks like a real secret, and the workload can read it`,
      `To keep it outside, export it and pass --secret ${name}@HOST in place of --env.`,
    );
  }
  const control = await context.control(flags);
  // A hostile workload would ignore a signal, so each of these contains the run.
  const stop = new Interruption();
  const run = new Run(control, manifest);
  void stop.happened.then((signal) => void run.stop(`interrupted by ${signal}`));
  onBegun(run.id);
  const attached = run.started.then(async (workload) => {
    if (!workload) return;
    const exit = await attach(workload, argv, tty);
    // A sandbox that stopped under its command has a reason of its own, which is on its way.
    if (!exit.sandboxStopped) void run.finish();
  });
  const carried = attached.catch((error: unknown) => run.fail(messageOf(error)));
  try {
    return await run.sealed;
  } finally {
    // Nothing is left to protect, so from here a signal ends a wait for a slow reader.
    stop[Symbol.dispose]();
    await carried;
  }
}
