import { existsSync, readdirSync, renameSync, writeFileSync } from "node:fs";
import { chmod, mkdir, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { own } from "../campaign/owner.ts";
import type { Installation } from "../deployment/installation.ts";
import { FumehoodError } from "../errors/error.ts";
import { LabSite } from "../selftest/lab/site.ts";
import { homeIn } from "../site/init.ts";
import { backendsFile, backendsOf } from "../store/backends.ts";
import { Home, OWNER_ONLY } from "../store/home.ts";
import { freePort, LOOPBACK } from "./servers/ports.ts";
import { POSTGRES_DATABASE, POSTGRES_USER, postgresIn } from "./servers/postgres.ts";
import { findServer } from "./servers/programs.ts";
import { Service, type ServicePlan } from "./servers/service.ts";
import { temporalIn } from "./servers/temporal.ts";
import { loadSdk } from "./worker.ts";

/** Holds the servers' data and logs, and marks a folder as one that `site up` may write to. */
const SERVERS = "servers";

export interface OneMachineOptions {
  installation: Installation;
  folder: string;
  runners: number;
  workers: number;
  /** The dashboard's. */
  port: string;
}

/** Control, a router, runners, workers, Temporal and PostgreSQL, for as long as this process lives. */
export class OneMachineSite {
  readonly home: Home;
  /** The dashboard's, once it has started. */
  url: string | undefined;
  readonly #options: OneMachineOptions;
  readonly #servers: string;
  /** Each stage needs those before it. */
  readonly #stages: Service[][] = [];
  #lab: LabSite | undefined;
  #labPids: Record<string, number> = {};

  constructor(options: OneMachineOptions) {
    const { folder } = options;
    this.#options = options;
    this.#servers = join(folder, SERVERS);
    const home = homeIn(folder, "control");
    const holdsOnly = (path: string, name: string): boolean =>
      !existsSync(path) || readdirSync(path).every((it) => it === name);
    // Temporal's SDK may have been installed there beforehand.
    const isNew = holdsOnly(folder, basename(home)) && holdsOnly(home, "packages");
    if (!isNew && !existsSync(this.#servers)) {
      throw new FumehoodError("bad-usage", `${folder} holds other things`, {
        hint: "Name a new folder, or one that `site up` made.",
      });
    }
    this.home = new Home(home);
  }

  /** Call `close` even if this fails. */
  async start(): Promise<void> {
    const { installation, folder, runners, workers, port } = this.#options;
    await mkdir(this.#servers, { recursive: true, mode: OWNER_ONLY.folder });
    await chmod(this.home.path, OWNER_ONLY.folder);
    await own(this.#servers, folder);
    const [temporal, postgres] = [findServer("temporal"), findServer("postgres")];
    await loadSdk(this.home.path);
    await this.#raise([
      await temporalIn(join(this.#servers, "temporal"), temporal, await this.#configure()),
      await postgresIn(join(this.#servers, "postgres"), postgres),
    ]);

    const names = numbered("r", runners);
    const lab = (this.#lab = await LabSite.start({ installation, folder, runners: names }));
    this.#labPids = Object.fromEntries(["router", ...names].map((it) => [it, lab.pidOf(it)]));

    await this.#raise([
      this.#command("control", ["control", "--port", port], (said) => {
        this.url = /^http\S+$/m.exec(said)?.[0];
        return this.url !== undefined;
      }),
      ...numbered("worker", workers).map((name) =>
        this.#command(name, ["fleet", "worker"], (said) => said.includes("worker ready")),
      ),
    ]);
  }

  /** The workers go first, while their runs can still be torn down. */
  async close(): Promise<void> {
    const [servers = [], roles = []] = this.#stages;
    await Promise.all(roles.map((it) => it.stop()));
    await Promise.all([this.#lab?.close(), ...servers.map((it) => it.stop())]);
  }

  /** Writes backends.yaml unless it is there, and gives Temporal's port. */
  async #configure(): Promise<number> {
    const file = backendsFile(this.home);
    const socket = JSON.stringify(join(this.#servers, "postgres"));
    if (!existsSync(file)) {
      const lines = [
        "version: 1",
        `temporal: { address: "${LOOPBACK}:${await freePort()}" }`,
        `postgres: { host: ${socket}, database: ${POSTGRES_DATABASE}, user: ${POSTGRES_USER} }`,
      ];
      await writeFile(file, `${lines.join("\n")}\n`, { mode: OWNER_ONLY.file });
    }
    const [host, port] = (await backendsOf(this.home)).temporal?.address.split(":") ?? [];
    if (host === LOOPBACK) return Number(port);
    throw new FumehoodError("bad-policy", `${file} names no Temporal at ${LOOPBACK}`, {
      hint: "Delete it, and `site up` writes it again.",
    });
  }

  #command(name: string, argv: string[], isReady: ServicePlan["isReady"]): ServicePlan {
    const cli = join(dirname(this.#options.installation.helper), "fumehood.js");
    return {
      ...{ name, isReady, argv: [process.execPath, cli, ...argv] },
      env: { ...process.env, FUMEHOOD_HOME: this.home.path },
      log: join(this.#servers, `${name}.log`),
    };
  }

  async #raise(plans: ServicePlan[]): Promise<void> {
    const services = plans.map((plan) => new Service(plan, () => this.#listProcesses()));
    this.#stages.push(services);
    for (const result of await Promise.allSettled(services.map((it) => it.start()))) {
      if (result.status === "rejected") throw result.reason;
    }
  }

  #listProcesses(): void {
    const pids = Object.fromEntries(this.#stages.flat().map(({ name, pid }) => [name, pid]));
    const file = join(this.#servers, "pids.json");
    writeFileSync(`${file}.draft`, JSON.stringify({ ...pids, ...this.#labPids }, null, 2));
    renameSync(`${file}.draft`, file);
  }
}

function numbered(stem: string, count: number): string[] {
  return Array.from({ length: count }, (_, index) => `${stem}${index + 1}`);
}
