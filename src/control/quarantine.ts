import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { syncPath } from "../evidence/durable.ts";
import type { Custody } from "../store/custody.ts";
import { type Home, OWNER_ONLY } from "../store/home.ts";
import { isRunId } from "../store/run-id.ts";
import type { Control } from "./control.ts";
import { writeStored } from "./operator/stored.ts";

const VERSION = 1;
const RECORD = "quarantine.json";
export const DAYTONA_LEDGER = "daytona.json";

const recordSchema = z.object({ since: z.string(), reasons: z.array(z.string()) });

/** A run that could not be shown to be over. It blocks new runs, or on a site its runner. */
export interface Quarantine {
  runId: string;
  since: string | null;
  /** Each containment action and teardown check that failed. */
  reasons: string[];
  /** Holds the run's ledgers, which name what may be left. */
  folder: string;
}

export function isQuarantined(home: Home, runId: string): boolean {
  return existsSync(join(home.quarantine, runId));
}

/** Whether the run of these ledgers had its sandbox at Daytona, and so nothing on this machine. */
export function wasOnDaytona(ledgers: string): boolean {
  return existsSync(join(ledgers, DAYTONA_LEDGER));
}

/** A doubt blocks only a site's own runner, or only Daytona, unless it is about a path of control's. */
export function blocksAll({ site }: Control, { folder, reasons }: Quarantine): boolean {
  if (site?.runnerOf(folder) === undefined && !wasOnDaytona(folder)) return true;
  return reasons.some((it) => /^(page|revoke-credentials|the broker's teardown):/.test(it));
}

/** Where a run's ledgers are. They go into quarantine with it. */
export function ledgersOf(home: Home, { runId, ledgers }: Custody): string {
  return isQuarantined(home, runId) ? join(home.quarantine, runId) : ledgers;
}

/** Blocks new runs. A run that does so already gains the reasons. */
export async function quarantine(home: Home, custody: Custody, reasons: string[]): Promise<void> {
  const ledgers = ledgersOf(home, custody);
  const folder = join(home.quarantine, custody.runId);
  // The folder alone blocks new runs, and a rename needs no free space.
  if (ledgers !== folder) {
    if (!existsSync(ledgers)) mkdirSync(ledgers, { mode: OWNER_ONLY.folder });
    renameSync(ledgers, folder);
  }
  const earlier = recordIn(folder);
  const record = {
    version: VERSION,
    since: earlier?.since ?? new Date().toISOString(),
    reasons: [...new Set([...(earlier?.reasons ?? []), ...reasons])],
  } as const;
  await Promise.all([writeStored(join(folder, RECORD), record), syncPath(home.quarantine)]);
}

export function quarantinedRuns(home: Home): Quarantine[] {
  return readdirSync(home.quarantine)
    .filter(isRunId)
    .sort()
    .map((runId) => {
      const folder = join(home.quarantine, runId);
      const unknown = {
        since: null,
        reasons: [`${RECORD} is missing or damaged, as after a full disk`],
      };
      return { runId, folder, ...(recordIn(folder) ?? unknown) };
    });
}

function recordIn(folder: string): z.infer<typeof recordSchema> | undefined {
  try {
    return recordSchema.parse(JSON.parse(readFileSync(join(folder, RECORD), "utf8")));
  } catch {
    return undefined;
  }
}

/** Moves a quarantine to the home's `cleared` folder, with who lifted it and on what grounds. */
export async function lift(
  home: Home,
  { runId, folder }: Quarantine,
  grounds: { note: string; by: string; drill: string },
): Promise<void> {
  const record = { version: VERSION, at: new Date().toISOString(), ...grounds } as const;
  try {
    await writeStored(join(folder, "cleared.json"), record);
    renameSync(folder, join(home.folder("cleared"), runId));
  } catch (error) {
    // Another operator may have been quicker.
    if (existsSync(folder)) throw error;
  }
}
