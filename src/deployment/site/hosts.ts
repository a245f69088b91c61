import { setTimeout as sleep } from "node:timers/promises";
import { type ControlLink, nameFor, type Party } from "../../contracts/party.ts";
import type { Assignment } from "../../control/control.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { failedCheck } from "../../host/host.ts";
import { accessOf } from "../../manifest/access.ts";
import { sandboxesOf } from "../../manifest/episode.ts";
import type { Manifest } from "../../manifest/schema.ts";
import type { RunnerConfig } from "../../site/config.ts";
import { beyondTart } from "../../manifest/tart.ts";
import type { Line } from "../../site/link/line.ts";
import { takeReports } from "../../site/link/reports.ts";
import { expiryCheck } from "../../site/pki/credentials.ts";
import {
  BUSY,
  enterPlacement,
  fitnessOf,
  Placer,
  QUARANTINED,
  routerQuarantine,
} from "./placement.ts";
import { ROUTER_HOST, RUNNER_HOST } from "./protocol.ts";
import type { Reach } from "./reach.ts";

const POLL_MS = 100;
const HEAD_START_MS = 1000;
const MAX_NAMED = 10;

type HostName = "router" | "runner";

/** One run's router and runner, as control holds them: chosen, watched, and given back. */
export class Hosts implements Party {
  readonly #reach: Reach;
  readonly #assignment: Assignment;
  /** For each host, the parties that it may speak for. */
  readonly #links = {
    router: new Map<string, ControlLink>(),
    runner: new Map<string, ControlLink>(),
  };
  readonly #lines: Partial<Record<HostName, Line>> = {};
  #placing: Promise<Check[]> | undefined;
  #isPlaced = false;
  #closed = false;
  #discredited: string | undefined;

  constructor(reach: Reach, assignment: Assignment) {
    this.#reach = reach;
    this.#assignment = assignment;
    this.seat("router", "router", assignment.linkFor("router"));
  }

  /** Lets a host speak for one more party. */
  seat(host: HostName, role: string, link: ControlLink): void {
    this.#links[host].set(nameFor(link, role), link);
  }

  lineTo(host: HostName): Line {
    const line = this.#isPlaced ? this.#lines[host] : undefined;
    if (line) return line;
    throw new FumehoodError("not-running", "the run has no runner");
  }

  discredit(why: string): void {
    this.#discredited ??= why;
  }

  inspect(): Promise<Check[]> {
    return (this.#placing ??= this.#place());
  }

  async heartbeat(): Promise<void> {
    await this.lineTo("router").remote("host", ROUTER_HOST).heartbeat();
  }

  async release(): Promise<Check[]> {
    this.#closed = true;
    try {
      if (!this.#isPlaced) return [];
      await Promise.allSettled([this.#placing]);
      const close = (host: HostName): Promise<Check[]> =>
        this.lineTo(host)
          .remote("host", RUNNER_HOST)
          .close()
          .catch((error: unknown) => [failedCheck(`the ${host}'s host`, error)]);
      // The router comes last, so that it has seen all that the runner sent. No runner can hold it up.
      const ofRunner = close("runner");
      await Promise.race([ofRunner, sleep(HEAD_START_MS, null, { ref: false })]);
      return [...(await Promise.all([ofRunner, close("router")])).flat(), this.#credit()];
    } finally {
      this.#lines.runner?.close();
      this.#lines.router?.close();
    }
  }

  #credit(): Check {
    const name = "the runner's word";
    if (this.#discredited === undefined)
      return { name, ok: true, detail: "no record contradicts it" };
    const hint = "Take the runner for breached: install it anew, with a new key.";
    return { name, ok: false, detail: `it proves nothing, since ${this.#discredited}`, hint };
  }

  async #place(): Promise<Check[]> {
    const [reach, assignment] = [this.#reach, this.#assignment];
    const beyond = assignment.manifest.driver === "tart" ? beyondTart(assignment.manifest) : [];
    if (beyond.length > 0) {
      const detail = `the tart driver cannot give: ${beyond.join(", ")}`;
      return [{ name: "driver", ok: false, detail, hint: "See docs/macos.md." }];
    }
    const router = this.#hold("router", await reach.router());
    const placer = new Placer(reach, assignment.runId, assignment.onRunner);
    const deadline = performance.now() + reach.config.wait;
    for (;;) {
      const status = await reach.suspects.askRouter(router);
      const fitness = fitnessOf("router", status, reach.version);
      if (!assignment.onRunner) fitness.push(...routerQuarantine(reach));
      if (fitness.some(({ ok }) => !ok)) return fitness;
      const found = await placer.search(router, status.cut, (it) =>
        hasDrivers(it, assignment.manifest),
      );
      if ("line" in found) return [...fitness, ...(await this.#open(found.runner, found.line))];
      const mayCome = [...found.whyNot.values()].includes(BUSY);
      if (!mayCome || performance.now() > deadline) return [refusalFor(found.whyNot)];
      await Promise.all([assignment.makeRoom(), sleep(POLL_MS)]);
    }
  }

  #hold(host: HostName, line: Line): Line {
    if (!this.#closed) return (this.#lines[host] = line);
    line.close();
    throw new FumehoodError("not-running", "the run is over");
  }

  async #open(runner: string, line: Line): Promise<Check[]> {
    const { runId, manifest, ledgers } = this.#assignment;
    this.#hold("runner", line);
    enterPlacement(ledgers, { runId, runner });
    this.#isPlaced = true;
    for (const host of ["router", "runner"] as const) {
      const links = this.#links[host];
      takeReports(this.lineTo(host), links);
      void this.lineTo(host).lost.then(({ message }) => {
        for (const link of links.values()) link.fault("unreachable", message);
      });
    }
    const router = this.lineTo("router");
    const [variables] = await Promise.all([
      router.remote("host", ROUTER_HOST).open({
        ...{ runId, runner, variables: routerVariables(manifest) },
        hasUplink: manifest.network.mode === "allow",
        services: manifest.services.map(({ name, ports }) => ({ name, ports })),
      }),
      line.remote("host", RUNNER_HOST).open(runId),
    ]);
    const expiring = [
      expiryCheck("control", this.#reach.credentials.certificate),
      ...[router, line].map(({ host, certificate }) => expiryCheck(host, certificate)),
    ].filter(({ warning }) => warning);
    return [{ name: "placement", ok: true, detail: runner }, ...variables, ...expiring];
  }
}

function hasDrivers({ attach }: RunnerConfig, manifest: Manifest): boolean {
  const drivers = attach === "tunnel" ? ["container", "vm"] : ["tart"];
  return sandboxesOf(manifest).every(({ driver }) => drivers.includes(driver));
}

/** The uplink signs in to a proxy, and empties a store, with variables of its own process. */
function routerVariables(manifest: Manifest): string[] {
  if (manifest.network.mode !== "allow") return [];
  const { allow, secrets } = accessOf(manifest);
  const forStores = allow.map(({ store }) =>
    typeof store === "object" ? store.secret : undefined,
  );
  const variables = secrets.filter(({ name }) => forStores.includes(name)).map((it) => it.fromEnv);
  return [...new Set([...variables, manifest.network.proxy?.fromEnv ?? []].flat())];
}

function refusalFor(whyNot: Map<string, string>): Check {
  if (whyNot.size === 0) {
    const hint = "Choose another driver, or run it from a home that is no site's.";
    return { name: "driver", ok: false, detail: "no runner of this site has its driver", hint };
  }
  const reasons = [...whyNot].map(([name, why]) => `${name} ${why}`).sort();
  const more = reasons.length > MAX_NAMED ? `; and ${reasons.length - MAX_NAMED} more` : "";
  const detail = `no runner can take the run: ${reasons.slice(0, MAX_NAMED).join("; ")}${more}`;
  if ([...whyNot.values()].every((why) => why === QUARANTINED)) {
    return {
      name: "quarantine",
      ok: false,
      detail,
      hint: "See why with: fumehood quarantine status",
    };
  }
  const hint = "See the state of each runner with: fumehood site status";
  return { name: "placement", ok: false, detail, hint };
}
