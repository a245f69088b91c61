import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Installation } from "../deployment/installation.ts";
import { FumehoodError } from "../errors/error.ts";
import { Warden } from "../host/warden.ts";
import type { Category, Finding, Heading } from "./categories.ts";
import { openLab } from "./lab/premises.ts";
import type { Bulletin, Deployment } from "./lab/protocol.ts";
import { removeCgroups } from "./leftovers.ts";
import type { Trial } from "./scratch.ts";

export interface SelftestOptions {
  categories: readonly Category[];
  trial: Trial;
  deployment: Deployment;
  signal: AbortSignal;
  /** Called in the order of the result, as early as that order allows. */
  onFinding(finding: Finding): void;
}

/**
 * Runs the checks in a lab that has no way out, and removes the lab however they end. Resolves with
 * null if `signal` cut them short.
 */
export async function selftest(
  installation: Installation,
  options: SelftestOptions,
): Promise<Finding[] | null> {
  const { categories, trial, deployment, signal } = options;
  const folder = await mkdtemp(join(tmpdir(), "fumehood-selftest-"));
  const warden = new Warden({ helper: installation.helper, channels: 1 });
  const close = (): void => void warden.dismiss();
  signal.addEventListener("abort", close);
  try {
    signal.throwIfAborted();
    await openLab(warden, { installation, folder, categories, trial, deployment });
    return await collect(warden, options);
  } catch (error) {
    if (signal.aborted) return null;
    throw error;
  } finally {
    signal.removeEventListener("abort", close);
    // The lab is a pid namespace, so its processes, mounts and networks all end with it.
    await warden.dismiss();
    await removeCgroups(folder, installation.helper);
    await rm(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function collect(warden: Warden, options: SelftestOptions): Promise<Finding[]> {
  let planned: Heading[] = [];
  const arrived = new Map<number, Finding>();
  const findings: Finding[] = [];
  const pass = (finding: Finding): void => {
    findings.push(finding);
    options.onFinding(finding);
  };

  const channel = warden.channel(0);
  const lines = createInterface({ input: channel });
  channel.once("close", () => lines.close());
  for await (const line of lines) {
    const bulletin = JSON.parse(line) as Bulletin;
    if ("planned" in bulletin) planned = bulletin.planned;
    else arrived.set(bulletin.index, bulletin.finding);
    for (let next; (next = arrived.get(findings.length));) pass(next);
    if (findings.length === planned.length) break;
  }
  options.signal.throwIfAborted();

  const why = `the lab ended early: ${warden.diagnostics || "it gave no reason"}`;
  if (planned.length === 0) {
    throw new FumehoodError("harness-fault", why, { hint: "Run `fumehood doctor`." });
  }
  for (const heading of planned.slice(findings.length)) {
    pass(arrived.get(findings.length) ?? { ...heading, ok: false, detail: why });
  }
  return findings;
}
