import { statfsSync } from "node:fs";
import type { Parties } from "../contracts/parties.ts";
import { withDeadline } from "../errors/deadline.ts";
import type { Check } from "../evidence/events.ts";
import { failedCheck } from "../host/host.ts";
import { companionsOf } from "../manifest/episode.ts";
import type { Manifest } from "../manifest/schema.ts";
import { formatSize } from "../manifest/units.ts";
import { policyOf } from "../policy/network/policy.ts";
import { accessWarnings } from "../policy/network/warnings.ts";
import { Custody, OVERDUE_MS } from "../store/custody.ts";
import { requirePinned } from "../store/image-names.ts";
import type { Home } from "../store/home.ts";
import { loadPem, realValue, variablesOf } from "./access.ts";
import type { Control } from "./control.ts";
import type { Episode } from "./episode/episode.ts";
import { hostImageFacts } from "./operator/image-facts.ts";
import type { Operator } from "./operator/operator.ts";
import { manifestDigest } from "./operator/manifest-digest.ts";
import { loadPages } from "./pages.ts";
import { blocksAll, quarantinedRuns, wasOnDaytona } from "./quarantine.ts";
import { recoverOrphans } from "./recovery.ts";
import { tripwireWarnings } from "./tripwires.ts";

/** Kept free beyond a run's quota: the collector's reserve, and as much again. */
const HEADROOM_BYTES = 64 << 20;
const LEAST_QUOTA_BYTES = 1 << 20;

export interface Application {
  runId: string;
  manifest: Manifest;
  parties: Parties;
  episode: Episode;
  operator: Operator;
  quotaBytes: number;
  /** A drill shows that a quarantine can be lifted, so the quarantine does not stop it. */
  drill: boolean;
}

/** The manifest's quota, or less if the disk has less. */
export function evidenceQuota(home: Home, manifest: Manifest): number {
  const { bavail, bsize } = statfsSync(home.live);
  return Math.max(0, Math.min(manifest.limits.evidence, bavail * bsize - HEADROOM_BYTES));
}

/** Runs every check, so that a refusal can name all that failed. One that throws has failed. */
export async function admit(control: Control, application: Application): Promise<Check[]> {
  const { runId, manifest, parties, operator, quotaBytes, drill } = application;
  const { hosts } = parties;
  const { inspect, place } = control.deadlines;
  const examine = async (
    groups: Record<string, () => Promise<Check[]>>,
    ms = inspect,
  ): Promise<Check[]> => {
    const results = Object.entries(groups).map(([name, check]) =>
      withDeadline(check(), ms, "the check").catch((error: unknown) => [failedCheck(name, error)]),
    );
    return (await Promise.all(results)).flat();
  };
  const machines = {
    runner: () => parties.runner.inspect(),
    network: () => parties.network.inspect(),
    ...application.episode.inspections(),
  };
  const inOrder = async (): Promise<Check[]> => {
    // A crashed run has its place under the operator's cap until its teardown is finished.
    const earlier = drill
      ? []
      : await examine({ "earlier runs": () => earlierRuns(control, manifest) });
    const policy = drill
      ? []
      : await examine({ "operator's policy": () => operator.admit({ runId, manifest }) });
    // These may take a secret to a host that the manifest names, so they need the operator's leave.
    if (!policy.every(({ ok }) => ok)) return [...earlier, ...policy];
    const remote = await examine({
      uplink: async () => (await parties.uplink?.inspect()) ?? [],
      broker: async () => (await parties.broker?.inspect()) ?? [],
    });
    return [...remote, ...earlier, ...policy];
  };
  const local = examine({
    manifest: async () => [passed("manifest", `sha256:${manifestDigest(manifest)}`)],
    "network policy": () => networkPolicy(manifest),
    tripwires: async () => tripwireWarnings(manifest.tripwires),
    ...secretChecks(manifest),
    "evidence space": async () => [evidenceSpace(control.home, quotaBytes)],
    "image identity": async () => [imageIdentity(control, manifest)],
    "further images": async () =>
      companionsOf(manifest).map(([name, it]) => ({
        ...imageIdentity(control, it),
        name: `${name}: image identity`,
      })),
  });
  const checks = (await Promise.all([local, hosts ? [] : examine(machines), inOrder()])).flat();
  if (!hosts) return checks;
  // A runner may be breached, so it is sent no file of a run that anything else refuses.
  for (const stage of [{ placement: () => hosts.inspect() }, machines]) {
    if (checks.every(({ ok }) => ok)) checks.push(...(await examine(stage, place)));
  }
  return checks;
}

function passed(name: string, detail: string): Check {
  return { name, ok: true, detail };
}

/** The runner checks that the bytes are those of this digest. */
function imageIdentity({ site }: Control, { image, driver }: Manifest): Check {
  if (driver === "daytona") {
    const snapshot = image === "host" ? "default snapshot" : `snapshot ${image}`;
    return { ...passed("image identity", `no digest pins Daytona's ${snapshot}`), warning: true };
  }
  if (site && image === "host") return passed("image identity", "the runner's own system folders");
  if (driver === "tart" && !image.includes("@")) {
    const hint = "Name a macOS image that Tart has, as NAME@sha256:DIGEST.";
    return { name: "image identity", ok: false, detail: `${image} is not pinned`, hint };
  }
  const identity = image === "host" ? hostImageFacts().fingerprint : requirePinned(image);
  return passed("image identity", identity);
}

async function networkPolicy(manifest: Manifest): Promise<Check[]> {
  const { mode, pages, deny, proxy } = manifest.network;
  const { allow } = policyOf(manifest);
  const authorities = new Set(
    [...allow, mode === "allow" ? proxy : null].flatMap((it) => it?.ca ?? []),
  );
  await Promise.all([loadPages(pages), ...[...authorities].map(loadPem)]);
  const rules =
    mode === "allow" ? `${allow.length} allow rules, ${deny.length} deny rules and ` : "";
  return [
    passed("network policy", `${mode}, with ${rules}${pages.length} fixed pages`),
    ...accessWarnings(manifest).map((warning) => ({ ...warning, ok: true, warning: true })),
  ];
}

function secretChecks(manifest: Manifest): Record<string, () => Promise<Check[]>> {
  return Object.fromEntries(
    variablesOf(manifest).map((secret) => {
      const name = `secret ${secret.name}`;
      const check = async (): Promise<Check[]> => {
        realValue(secret);
        return [passed(name, `taken from ${secret.fromEnv}`)];
      };
      return [name, check];
    }),
  );
}

function evidenceSpace(home: Home, quotaBytes: number): Check {
  const name = "evidence space";
  if (quotaBytes >= LEAST_QUOTA_BYTES) return passed(name, `room for ${formatSize(quotaBytes)}`);
  return {
    name,
    ok: false,
    detail: `${home.path} has less than ${formatSize(HEADROOM_BYTES + LEAST_QUOTA_BYTES)} free`,
    hint: "Free some space, for one with `fumehood prune`.",
  };
}

/** Finishes what crashed owners left, then looks for any teardown that failed or is overdue. */
export async function earlierRuns(control: Control, next?: Manifest): Promise<Check[]> {
  const failures = await recoverOrphans(control);
  const overdue = Custody.all(control.home).filter((run) => run.silentMs > OVERDUE_MS);
  const all = quarantinedRuns(control.home);
  const spared = all.length > 0 ? "none that blocks this machine" : "none";
  const quarantined = all.filter(
    (it) => blocksAll(control, it) || (next?.driver === "daytona" && wasOnDaytona(it.folder)),
  );
  const ids = (runs: { runId: string }[]): string => runs.map(({ runId }) => runId).join(", ");
  return [
    ...failures,
    overdue.length === 0
      ? passed("earlier teardowns", "none is overdue")
      : {
          name: "earlier teardowns",
          ok: false,
          detail: `the process that supervises ${ids(overdue)} hangs or is suspended`,
          hint: `Finish it with: fumehood stop ${overdue[0]?.runId}`,
        },
    quarantined.length === 0
      ? passed("quarantine", control.site ? "none that blocks the whole site" : spared)
      : {
          name: "quarantine",
          ok: false,
          detail: `containment or teardown is unproven for ${ids(quarantined)}`,
          hint: "See why with: fumehood quarantine status",
        },
  ];
}
