/** The runs that stand for no try which the campaign's output names as lost. */
function unexplainedOf(uncounted, output) {
  // A worker that dies as it begins a run leaves a bundle with no request in it, and so no label.
  const isBlank = ({ startedAt }) => startedAt === null;
  const labelled = uncounted.filter((run) => !isBlank(run));
  const lost = output.match(/\S+(?= was tried again after the loss of its worker)/g) ?? [];
  const withoutRun = new Set(lost.filter((id) => !labelled.some((it) => it.labels.trial === id)));
  return [
    ...labelled.filter(({ labels }) => !output.includes(`${labels.trial} was tried again`)),
    ...uncounted.filter(isBlank).slice(withoutRun.size),
  ];
}

/**
 * Every way in which a crash test's trials were not each counted exactly once. The journal and the
 * report are held against `runs`, which come from the sealed bundles and know of neither.
 */
export function miscounts(trials, { report, journalled, runs, losses, output }) {
  const runOf = new Map(runs.map((run) => [run.runId, run]));
  const counted = new Set(report.trials.map(({ runId }) => runId));
  const isSound = ({ id, runId, verdict }) => {
    const run = runOf.get(runId);
    return verdict === "landed" && run?.outcome === "completed" && run.labels.trial === id;
  };
  const counts = {
    "entries in the journal": journalled.length,
    "different entries in the journal": new Set(journalled).size,
    "trials in the report": report.trials.length,
    "different trials in the report": new Set(report.trials.map(({ id }) => id)).size,
    "trials with a sound run of their own": report.trials.filter(isSound).length,
    "landed in the totals": report.totals.landed,
  };
  // A run that was refused only waited for a runner.
  const uncounted = runs.filter((run) => !counted.has(run.runId) && run.outcome !== "refused");
  const unexplained = unexplainedOf(uncounted, output);
  // A loss that had no effect proves nothing. Temporal's is only a delay, and spoils no run.
  const harmless = losses.filter(
    ({ what, runId }) => what !== "temporal" && (counted.has(runId) || !runOf.has(runId)),
  );
  return [
    ...Object.entries(counts).flatMap(([what, n]) => (n === trials ? [] : `${n} ${what}`)),
    ...unexplained.map(({ runId }) => `run ${runId} is neither counted nor named as a lost try`),
    ...harmless.map(({ what }) => `the loss of a ${what} left no spoiled run on the record`),
    ...(output.includes("Temporal answers again") ? [] : ["the loss of Temporal held nothing up"]),
  ];
}
