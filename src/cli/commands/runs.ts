import { hasLabels } from "../../evidence/report-summary.ts";
import type { RunSummary } from "../../evidence/report-types.ts";
import { escapeText, quoteArgv } from "../../policy/escape.ts";
import { listRuns } from "../../store/runs.ts";
import type { Context } from "../context.ts";
import { labelsFrom } from "../manifest-flags.ts";
import { table } from "../table.ts";
import { complain, print, toJson } from "../terminal.ts";

const HEADINGS = ["RUN", "STATE", "EXIT", "NETWORK", "COMMAND"];

export async function runs(
  context: Context,
  flags: { json?: true; label?: string[] },
): Promise<number> {
  const wanted = labelsFrom(flags.label ?? []);
  const { runs: all, warning } = await listRuns(await context.settledHome());
  const runs = all.filter((run) => hasLabels(run, wanted));
  if (warning) complain(warning);
  if (flags.json) {
    print(toJson(runs));
  } else if (runs.length === 0) {
    print(
      all.length > 0
        ? "No run has those labels."
        : "No runs yet. Try: fumehood run --observe -- curl https://example.invalid",
    );
  } else {
    for (const line of table([HEADINGS, ...runs.map(rowOf)])) print(line);
  }
  return 0;
}

function rowOf({ runId, state, outcome, exitCode, mode, command, labels }: RunSummary): string[] {
  const tags = Object.entries(labels)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
  return [
    runId,
    state === "sealed" ? (outcome ?? state) : state,
    String(exitCode ?? "-"),
    escapeText(mode ?? "-"),
    `${command ? quoteArgv(command, 60) : "-"}${tags && `  [${escapeText(tags, 120)}]`}`,
  ];
}
