import { readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { FumehoodError } from "../errors/error.ts";
import { DIGEST, sha256 } from "../evidence/record.ts";
import type { Home } from "../store/home.ts";
import { newestFirst, startOrder } from "../store/inventory.ts";
import { isRunId, newRunId } from "../store/run-id.ts";
import { Errand, type Outcome, unlessGone } from "./errand.ts";
import type { AttemptOrder, AttemptResult, Spoiled } from "./orders.ts";

/** The 1 is the layout's version. */
const FOLDER = "jobs/1";
const POLL_MS = 100;

/** A command line, as it was parsed. */
export interface JobOrder {
  command: "campaign" | "crashtest";
  file?: string | undefined;
  flags: object;
  cwd: string;
}

export type Attempt = Errand<AttemptOrder, AttemptResult, Spoiled>;

/** One `fumehood campaign` or `crashtest` that was handed to the fleet. */
export class Job extends Errand<JobOrder, { exitCode: number }, { reason: string }> {
  readonly id: string;

  /** `id` may come from Temporal, which is trusted with no path. */
  constructor(home: Home, id: string) {
    if (!isRunId(id)) throw unknown(id);
    super(join(home.path, FOLDER, id));
    this.id = id;
  }

  static async create(home: Home, order: JobOrder): Promise<Job> {
    const job = new Job(home, newRunId());
    await job.place(order);
    return job;
  }

  /** Newest first. */
  static async all(home: Home): Promise<Job[]> {
    const ids = (await readdir(home.folder(FOLDER))).filter(isRunId);
    return ids
      .map((id) => new Job(home, id))
      .map((job) => ({ job, order: startOrder(job.id, job.placedAt) }))
      .sort(newestFirst)
      .map(({ job }) => job);
  }

  /** `name` is a job's id, its campaign's, or `last`. */
  static async find(home: Home, name: string): Promise<Job> {
    for (const job of await Job.all(home)) {
      if ([job.id, "last", await job.campaign()].includes(name)) return job;
    }
    throw unknown(name);
  }

  /** Where the command's output is kept. */
  logOf(stream: "stdout" | "stderr"): string {
    return join(this.folder, `${stream}.log`);
  }

  /** The campaign that it began or took up, which it goes on with after any loss. */
  campaign(): Promise<string | undefined> {
    return this.read("campaign.json");
  }

  async bind(campaign: string): Promise<void> {
    await this.write("campaign.json", campaign);
  }

  /** The same order gets the same name, so an attempt that is asked for again is not made again. */
  static nameOf(order: AttemptOrder): string {
    return sha256(JSON.stringify(order));
  }

  attempt(name: string): Attempt {
    if (!DIGEST.test(name)) throw new FumehoodError("bad-message", "that names no attempt");
    return new Errand(join(this.folder, "attempts", name));
  }

  /** Stops what is left of its attempts, and clears them away. The journal has all that counts. */
  async finish(outcome: Outcome<{ exitCode: number }>): Promise<void> {
    const folder = join(this.folder, "attempts");
    const names = (await readdir(folder).catch(unlessGone)) ?? [];
    const open = names.map((name) => this.attempt(name)).filter((it) => !it.isSettled);
    await Promise.all(open.map(callOff));
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
    await this.settle(outcome);
  }
}

/** Resolves once no worker is on the attempt, and so its run is sealed. */
export async function callOff(attempt: Attempt): Promise<void> {
  await attempt.cancel();
  while ((await attempt.history()).holder) await sleep(POLL_MS);
}

function unknown(name: string): FumehoodError {
  return new FumehoodError("unknown-run", `there is no job ${JSON.stringify(name)}`, {
    hint: "See them with: fumehood fleet jobs",
  });
}
