import { haltLocally } from "../../deployment/halt.ts";
import { FumehoodError } from "../../errors/error.ts";
import { type FoundRun, findRun } from "../../store/find-run.ts";
import { custodies } from "../../store/inventory.ts";
import type { Context } from "../context.ts";
import { EXIT, isProven } from "../exit-codes.ts";
import { complainOf, paintFor, print } from "../terminal.ts";

// The workload runs on while modules load, so this file imports only what the kill needs.

type Target = Pick<FoundRun, "runId" | "custody">;

export async function stop(
  context: Context,
  name: string | undefined,
  flags: { all?: true; reason?: string },
): Promise<number> {
  if ((name === undefined) === (flags.all === undefined)) {
    throw new FumehoodError("bad-usage", "give one run, or --all", {
      hint: "`fumehood runs` lists them.",
    });
  }
  const { home } = context;
  const targets: Target[] =
    name === undefined
      ? [...custodies(home)].map(([runId, custody]) => ({ runId, custody }))
      : [findRun(home, name)];
  const reason = `stopped by \`fumehood stop\`${flags.reason ? `: ${flags.reason}` : ""}`;
  for (const custody of targets.flatMap((target) => target.custody ?? [])) {
    custody.requestStop(reason);
    haltLocally(custody.ledgers);
  }

  if (targets.length === 0) print("Nothing is running.");
  const proven = await Promise.all(targets.map((target) => seeSealed(context, target)));
  await context.settledHome();
  return proven.every(Boolean) ? 0 : EXIT.unproven;
}

/** Prints how the run ended, and resolves with whether all was proven. */
async function seeSealed(context: Context, { runId, custody }: Target): Promise<boolean> {
  const [control, { untilSealed }, { buildReport }, { safeguardLines }] = await Promise.all([
    context.control(),
    import("../../control/stop.ts"),
    import("../../evidence/report.ts"),
    import("../summary/safeguards.ts"),
  ]);
  try {
    if (custody && control.site) control.salvage(custody.ledgers).halt();
    await untilSealed(control, runId);
    const report = await buildReport(context.home.bundle(runId));
    const stopped = custody && report.outcome === "contained";
    const ending = stopped ? "contained" : `had ended already (${report.outcome})`;
    print(`${runId}: ${ending}`, ...safeguardLines(report, "brief", paintFor(process.stdout)));
    return isProven(report);
  } catch (error) {
    complainOf(error, `${runId}: `);
    return false;
  }
}
