import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { chunksOf, openRegular } from "../../evidence/bundle.ts";
import { cancelJob } from "../../fleet/conduct.ts";
import type { Dispatcher } from "../../fleet/dispatcher.ts";
import type { Job } from "../../fleet/job.ts";
import { EXIT } from "../exit-codes.ts";
import { Interruption, STOP_SIGNALS } from "../signals.ts";
import { complain } from "../terminal.ts";

const POLL_MS = 100;
const NO_WORKER_MS = 15_000;
/** A terminal that closes leaves the job to go on. */
const CANCELLING = STOP_SIGNALS.filter((it) => it !== "SIGHUP");

/** Shows a job's output from its start, and gives its exit code. With `mayCancel`, Ctrl-C ends it. */
export async function follow(
  job: Job,
  dispatcher: Dispatcher,
  { mayCancel }: { mayCancel: boolean },
): Promise<number> {
  using stop = new Interruption(mayCancel ? CANCELLING : []);
  const reminder = setTimeout(() => void remind(job).catch(() => undefined), NO_WORKER_MS);

  let isOver = false;
  const seeThrough = async (): Promise<void> => {
    try {
      const call = { type: "campaign" as const, args: [job.id] as [string] };
      await dispatcher.keepRunning(
        call,
        () => job.isSettled || job.isCancelled || stop.signal.aborted,
      );
    } finally {
      await cancelJob(job).finally(() => (isOver = true));
    }
  };
  try {
    await Promise.all([seeThrough(), copyLogs(job, () => isOver)]);
  } finally {
    clearTimeout(reminder);
  }
  const { exitCode = EXIT.refused } = (await job.result()) ?? {};
  if (exitCode === EXIT.refused && readFileSync(job.logOf("stderr")).includes("not set")) {
    complain("on a fleet, variables come from the workers' environment, and not from this one");
  }
  return exitCode > 128 ? stop.exitCode || exitCode : exitCode;
}

async function remind(job: Job): Promise<void> {
  if ((await job.history()).tries > 0) return;
  complain("no worker has taken the job yet", "Start one with: fumehood fleet worker");
}

async function copyLogs(job: Job, isOver: () => boolean): Promise<void> {
  const copied = { stderr: 0, stdout: 0 };
  for (let isLast = false; !isLast; await sleep(POLL_MS)) {
    isLast = isOver();
    for (const stream of ["stderr", "stdout"] as const) {
      const file = await openRegular(job.logOf(stream));
      if (!file) continue;
      for await (const chunk of chunksOf(file, copied[stream])) {
        process[stream].write(chunk);
        copied[stream] += chunk.length;
      }
      await file.handle.close();
    }
  }
}
