import { setTimeout as sleep } from "node:timers/promises";
import { own } from "../campaign/owner.ts";
import { FumehoodError, messageOf } from "../errors/error.ts";
import { Archive } from "../store/archive/archive.ts";
import { backendsOf } from "../store/backends.ts";
import type { Home } from "../store/home.ts";
import { listRuns } from "../store/runs.ts";
import { SealLog } from "../store/seal-log.ts";

const EVERY_MS = 5000;

/**
 * Keeps the archive and PostgreSQL up with the seal log until `signal` aborts. One worker does it
 * at a time. No run waits for either, so an outage only leaves more to send.
 */
export async function keepUp(
  home: Home,
  signal: AbortSignal,
  onNotice: (text: string) => void,
): Promise<void> {
  let release: (() => Promise<void>) | undefined;
  let said: string[] = [];
  // An entry is logged just before its bundle is shelved, so each change gets a second look.
  let [seen, looks] = [-1, 0];
  while (!signal.aborted) {
    // Until there is another look, what was found stands.
    let problems = said;
    try {
      release ??= await own(home.folder("chores"), "the upkeep").catch(unlessTaken);
      const end = await new SealLog(home).end();
      if (end !== seen) [seen, looks] = [end, 0];
      if (release && looks < 2) {
        const { damage, outages } = await catchUp(home, signal);
        problems = [...damage, ...outages];
        if (outages.length === 0) looks += 1;
      }
    } catch (error) {
      problems = [messageOf(error)];
    }
    if (!signal.aborted) problems.filter((it) => !said.includes(it)).forEach((it) => onNotice(it));
    said = problems;
    await sleep(EVERY_MS, null, { signal }).catch(() => undefined);
  }
  await release?.();
}

/** An outage calls for another look, and damage does not. */
async function catchUp(
  home: Home,
  signal: AbortSignal,
): Promise<{ damage: string[]; outages: string[] }> {
  const { archive, postgres } = await backendsOf(home);
  const index = async (): Promise<void> => {
    const { warning } = await listRuns(home, { limit: 0 });
    if (warning) throw new FumehoodError("harness-fault", warning);
  };
  const results = await Promise.allSettled([
    archive && new Archive(home, archive, signal).push(),
    postgres && index(),
  ]);
  const [pushed] = results;
  return {
    damage: (pushed.status === "fulfilled" && pushed.value?.problems) || [],
    outages: results.flatMap((it) => (it.status === "rejected" ? messageOf(it.reason) : [])),
  };
}

function unlessTaken(error: unknown): undefined {
  if (error instanceof FumehoodError && error.code === "refused") return undefined;
  throw error;
}
