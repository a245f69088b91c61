import type { Check } from "../evidence/events.ts";
import { BundleReader } from "../evidence/read.ts";
import { parseManifest } from "../manifest/parse.ts";
import type { Manifest } from "../manifest/schema.ts";
import type { Control } from "./control.ts";
import { Run } from "./run.ts";

// A drill is a real run that is contained before any command starts. It has the parties of the run
// that it stands for, so that it takes the same paths: the cut, the issuer, the pagers.

export interface Drill {
  manifest: Manifest;
  /** A pager that takes only critical pages is not tried by a warning. */
  critical: boolean;
  /** On a site, the runner that the run had. */
  onRunner?: string | undefined;
}

/** The drill that stands for no run in particular. */
export function plainDrill(): Drill {
  return { manifest: parseManifest({ network: { mode: "observe" } }, "/"), critical: false };
}

/** The drill that stands for the run of this bundle. Throws if the bundle cannot be read. */
export async function drillFor(
  bundle: string,
  reasons: readonly string[],
  onRunner?: string,
): Promise<Drill> {
  let plain = plainDrill().manifest;
  const critical = reasons.some((reason) => reason.startsWith("page:"));
  let asked: Record<string, unknown> = {};
  for await (const { type, data } of (await BundleReader.open(bundle)).records("run.")) {
    if (type === "run.requested") {
      asked = data.manifest;
      // A run has a runner only once the policy has let it in.
      if (onRunner && asked["driver"] === "tart") plain = withGuestOf(asked, plain);
    }
    // The policy does not stop a drill, so it may only repeat what the policy had let in.
    if (type === "run.state" && data.state === "admitted") {
      return { manifest: withAccessOf(asked, plain), critical, onRunner };
    }
  }
  return { manifest: plain, critical, onRunner };
}

/** A Mac can start no container, so its drill boots the run's own image. */
function withGuestOf(asked: Record<string, unknown>, plain: Manifest): Manifest {
  const { driver, image, vm, limits } = asked as unknown as Manifest;
  return { ...plain, driver, image, vm, limits: { ...plain.limits, memory: limits.memory } };
}

/** `asked` is the manifest as `describeRequest` records it, where a long section is a text. */
function withAccessOf(asked: Record<string, unknown>, plain: Manifest): Manifest {
  const { network, repository = null } = asked as Partial<Manifest>;
  if (typeof repository === "string") throw new Error("its repository was too long to record");
  if (typeof network === "object" && network.mode !== "allow") return plain;
  // Only a credential needs a way out, which these rules may give. Nothing else is ever sent.
  const routes = typeof network === "object" && repository !== null ? network : plain.network;
  const allow = routes.allow.map((rule) => ({ ...rule, store: undefined, setupOnly: undefined }));
  return { ...plain, repository, network: { ...routes, mode: "allow", allow, pages: [] } };
}

export async function runDrill(
  control: Control,
  { manifest, critical, onRunner }: Drill,
): Promise<{ runId: string; checks: Check[] }> {
  const run = new Run(control, manifest, { drill: true, onRunner });
  const started = (await run.started) !== null;
  const { reason, hint, containment, teardown } = await run.stop({
    outcome: "contained",
    reason: "a drill before lifting a quarantine; no action is needed",
    cause: "drill",
    source: critical ? "fault" : "request",
  });
  const start = started ? { detail: run.id } : { detail: reason ?? "", hint: hint ?? undefined };
  const checks: Check[] = [
    { name: "start", ok: started, ...start },
    ...containment.map(({ action, ok, detail }) => ({ name: action, ok, detail })),
    ...teardown.checks,
  ];
  return { runId: run.id, checks: checks.map((it) => ({ ...it, name: `drill: ${it.name}` })) };
}
