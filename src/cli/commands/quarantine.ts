import { earlierRuns } from "../../control/admission.ts";
import { clearQuarantine } from "../../control/clearance.ts";
import { quarantinedRuns, wasOnDaytona } from "../../control/quarantine.ts";
import { escapeText } from "../../policy/escape.ts";
import { isRunId } from "../../store/run-id.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import { checkLines, complain, paintFor, plural, print, toJson } from "../terminal.ts";

export async function status(context: Context, flags: { json?: true }): Promise<number> {
  const control = await context.control();
  const failed = (await earlierRuns(control)).filter(({ ok }) => !ok);
  const quarantined = quarantinedRuns(context.home).map((it) => ({
    ...it,
    runner: control.site?.runnerOf(it.folder),
  }));
  const others = failed.filter(({ name }) => name !== "quarantine");
  const hosts = control.site
    ?.suspects()
    .map(({ host, since, reason }) => ({ host, since, reason }));
  const blocked = failed.length > 0 || (hosts ?? []).some(({ host }) => host === "router");
  const held = quarantined.length + (hosts?.length ?? 0);
  if (flags.json) {
    print(toJson({ blocked, quarantined, others, hosts }));
  } else if (failed.length + held === 0) {
    print("Nothing is quarantined. New runs are admitted.");
  } else {
    const isHosted = quarantined.some(({ folder }) => wasOnDaytona(folder));
    const where = blocked ? "" : ` on ${isHosted ? "Daytona" : "these runners"}`;
    print(`New runs are blocked${where}.`, ...checkLines(others, paintFor(process.stdout)));
    for (const { runId, runner, since, reasons } of quarantined) {
      print("", `${runId}${runner ? ` on ${runner}` : ""}, since ${since ?? "an unknown time"}:`);
      print(...reasons.map((reason) => `  ${escapeText(reason)}`));
    }
    for (const { host, since, reason } of hosts ?? []) {
      print("", `${host}, since ${since}:`, `  ${escapeText(reason)}`);
    }
    if (held > 0) {
      print("", 'When you know the scope: fumehood quarantine clear --note "what you found"');
    }
  }
  return failed.length + held > 0 ? EXIT.failed : 0;
}

export async function clear(
  context: Context,
  flags: { note: string; runner?: string },
): Promise<number> {
  await context.settledHome();
  const { lifted, checks } = await clearQuarantine(
    await context.control(),
    flags.note,
    flags.runner,
  );
  print(...checkLines(checks, paintFor(process.stdout)));
  if (checks.some(({ ok }) => !ok)) {
    complain("the quarantine stays", "Mend what failed above, then run this again.");
    return EXIT.failed;
  }
  const runs = lifted.filter(isRunId).length;
  const what = [...(runs > 0 ? [plural(runs, "run")] : []), ...lifted.filter((it) => !isRunId(it))];
  const where = flags.runner === undefined ? "" : ` on ${escapeText(flags.runner)}`;
  print(what.length > 0 ? `Lifted for ${what.join(", ")}.` : `Nothing is quarantined${where}.`);
  return 0;
}
