import {
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import type { Suspect } from "../../contracts/site.ts";
import { writeStored } from "../../control/operator/stored.ts";
import { errnoOf, messageOf } from "../../errors/error.ts";
import { syncPath } from "../../evidence/durable.ts";
import { STALE_CHECK } from "../../network/site/vigil.ts";
import type { SiteConfig } from "../../site/config.ts";
import type { Line } from "../../site/link/line.ts";
import { type Home, OWNER_ONLY } from "../../store/home.ts";
import { type HostStatus, RUNNER_HOST } from "./protocol.ts";

/**
 * In control's home. HOST.known says that a runner has once answered. HOST.suspect is a quarantine,
 * and holds its reason. The 1 is the layout's version.
 */
const HOSTS = "hosts/1";
const MAX_REASON_LENGTH = 1000;

const statusOf = (line: Line): Promise<HostStatus> => line.remote("host", RUNNER_HOST).status();

/**
 * The hosts that control has lost, or has seen fail a check. Nobody knows what such a host did
 * meanwhile, so neither its return nor a restart of any role clears it.
 */
export class Suspects {
  readonly #home: Home;
  readonly #runners: SiteConfig["runners"];

  constructor(home: Home, runners: SiteConfig["runners"]) {
    this.#home = home;
    this.#runners = runners;
  }

  has(host: string): boolean {
    return existsSync(this.#file(host, "suspect"));
  }

  get names(): string[] {
    return readdirSync(this.#home.folder(HOSTS)).flatMap((it) => /.+(?=\.suspect$)/.exec(it) ?? []);
  }

  get all(): Suspect[] {
    // A Mac has no image that a drill could be sure to find.
    const hosts = this.#runners.map((it) => ({ host: it.name, drills: it.attach === "tunnel" }));
    return [{ host: "router", drills: false }, ...hosts].flatMap((it) => {
      const file = this.#file(it.host, "suspect");
      const since = statSync(file, { throwIfNoEntry: false })?.mtime.toISOString();
      if (since === undefined) return [];
      return { ...it, since, reason: readFileSync(file, "utf8") || "the disk was full" };
    });
  }

  /** A router that is lost lets nothing through, so only a failed check counts against it. */
  async askRouter(router: Line): Promise<HostStatus> {
    const status = await statusOf(router);
    await this.#weigh("router", status);
    return status;
  }

  /** Rejects if the runner gives no answer. */
  async askRunner(name: string, router: Line, dialling: Promise<Line>): Promise<HostStatus> {
    const known = this.#file(name, "known");
    // One that was never there has had no run. One that is suspect may be cleared while this waits.
    const isNews = existsSync(known) && !this.has(name);
    const status = await dialling.then(statusOf).catch(async (error: unknown) => {
      // Behind a router that is lost, every runner seems so too.
      if (isNews && (await statusOf(router).catch(() => false))) {
        await this.#add(name, messageOf(error));
      }
      throw error;
    });
    if (!existsSync(known)) writeFileSync(known, "", { mode: OWNER_ONLY.file, flush: true });
    await this.#weigh(name, status);
    return status;
  }

  /** Moves the quarantine to the home's `cleared` folder, with who lifted it and on what grounds. */
  async lift(host: string, grounds: { note: string; by: string; drill?: string }): Promise<void> {
    const record = { version: 1, at: new Date().toISOString(), ...grounds } as const;
    const folder = this.#home.folder(`cleared/${host}-${Date.parse(record.at)}`);
    await writeStored(join(folder, "cleared.json"), record);
    try {
      renameSync(this.#file(host, "suspect"), join(folder, "reason"));
    } catch (error) {
      // Another operator may have been quicker.
      if (errnoOf(error) !== "ENOENT") throw error;
    }
  }

  async #weigh(host: string, { checks }: HostStatus): Promise<void> {
    // A watch that is only late has found nothing, and refuses runs for as long as it is.
    const failed = checks.find(({ name, ok }) => !ok && name !== STALE_CHECK);
    if (failed) await this.#add(host, `${failed.name}: ${failed.detail}`);
  }

  /** The first reason stays. The file alone is the quarantine, also if nothing fits in it. */
  async #add(host: string, reason: string): Promise<void> {
    const options = { mode: OWNER_ONLY.file, flag: "wx", flush: true };
    try {
      writeFileSync(this.#file(host, "suspect"), reason.slice(0, MAX_REASON_LENGTH), options);
    } catch (error) {
      if (this.has(host)) return;
      throw error;
    }
    await syncPath(this.#home.folder(HOSTS));
  }

  #file(host: string, kind: "known" | "suspect"): string {
    return join(this.#home.folder(HOSTS), `${host}.${kind}`);
  }
}
