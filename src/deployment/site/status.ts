import type { RunnerState, RunnerStatus, SiteStatus } from "../../contracts/site.ts";
import { ledgersOf, quarantinedRuns } from "../../control/quarantine.ts";
import type { Check } from "../../evidence/events.ts";
import { failedCheck } from "../../host/host.ts";
import type { Line } from "../../site/link/line.ts";
import { expiryCheck } from "../../site/pki/credentials.ts";
import { custodies } from "../../store/inventory.ts";
import { fitnessOf, type Placement, placementOf, quarantinedRunners } from "./placement.ts";
import { routerQuarantine } from "./placement.ts";
import type { HostStatus } from "./protocol.ts";
import type { Reach } from "./reach.ts";

export interface Sighting {
  checks: Check[];
  /** Undefined if the host could not be reached. */
  status?: HostStatus;
}

async function sight(reach: Reach, router: Promise<Line>, host: string): Promise<Sighting> {
  let dialling: Promise<Line> | undefined;
  try {
    const carrier = await router;
    dialling = host === "router" ? undefined : reach.runner(carrier, host);
    const status = await (dialling
      ? reach.suspects.askRunner(host, carrier, dialling)
      : reach.suspects.askRouter(carrier));
    const { certificate } = await (dialling ?? router);
    const checks = [expiryCheck(host, certificate), ...fitnessOf(host, status, reach.version)];
    return { checks, status };
  } catch (error) {
    return { checks: [failedCheck(`${host}: line`, error)] };
  } finally {
    await Promise.allSettled([dialling?.then((line) => line.close())]);
  }
}

/** What each host says of itself, by name. Asking also gives each the latest revocations. */
export async function surveyHosts(
  reach: Reach,
  hosts = [...reach.config.runners.map(({ name }) => name), "router"],
): Promise<Map<string, Sighting>> {
  const router = reach.router();
  const sightings = await Promise.all(
    hosts.map(async (host) => [host, await sight(reach, router, host)] as const),
  );
  await Promise.allSettled([router.then((line) => line.close())]);
  return new Map(sightings);
}

export async function examineHost(reach: Reach, host: string): Promise<Check[]> {
  return [...(await surveyHosts(reach, [host])).values()].flatMap(({ checks }) => checks);
}

/** The runs that control has placed and not seen proven gone. */
function placements({ home }: Reach): Placement[] {
  const live = [...custodies(home).values()].map((custody) => ledgersOf(home, custody));
  const folders = new Set([...live, ...quarantinedRuns(home).map(({ folder }) => folder)]);
  return [...folders].flatMap((folder) => placementOf(folder) ?? []);
}

export function statusFrom(reach: Reach, sightings: Map<string, Sighting>): SiteStatus {
  const router = sightings.get("router");
  const [placed, quarantined] = [placements(reach), quarantinedRunners(reach)];
  const runners = reach.config.runners.map(({ name, capacity }): RunnerStatus => {
    const { checks = [], status } = sightings.get(name) ?? {};
    const runs = placed.filter(({ runner }) => runner === name).map(({ runId }) => runId);
    const states: [RunnerState, boolean][] = [
      ["quarantined", quarantined.has(name)],
      ["cut", router?.status?.cut.includes(name) ?? false],
      ["unreachable", !status],
      ["unfit", checks.some(({ ok }) => !ok)],
      ["busy", Math.max(runs.length, status?.held.length ?? 0) >= capacity],
    ];
    return {
      name,
      capacity,
      runs,
      checks,
      state: states.find(([, holds]) => holds)?.[0] ?? "free",
    };
  });
  const own = expiryCheck("control", reach.credentials.certificate);
  return { router: [own, ...(router?.checks ?? []), ...routerQuarantine(reach)], runners };
}
