import type { Attachment } from "../contracts/network.ts";
import type { PlantedCanary } from "../contracts/runner.ts";
import type { Assurances } from "../evidence/events.ts";
import { maskCanary } from "../evidence/mask.ts";
import { sha256 } from "../evidence/record.ts";
import type { NetworkMode } from "../manifest/schema.ts";
import { WORKLOAD } from "../manifest/types/episode.ts";
import { freshCanaryValue } from "../policy/canaries.ts";
import { outfitFor } from "./access.ts";
import type { Control } from "./control.ts";
import { leaseCredentials, type Lessee } from "./credentials.ts";
import type { Episode } from "./episode/episode.ts";
import type { Journal } from "./journal.ts";
import { loadPages } from "./pages.ts";

const NOT_PROTECTED: Record<NetworkMode, string[]> = {
  sealed: ["A sealed run has no network, so attempts to connect fail and leave no record."],
  observe: [
    "A workload can tell that the network is not real, and may then behave well.",
    "A canary that is encrypted, or sent only in part, is recorded but not recognised.",
  ],
  allow: [
    "An allowed destination sees what is sent to it, and may pass it on or act on it.",
    "A canary or credential that is encrypted, or sent only in part, is not recognised or blocked.",
  ],
};

const SERVICES = "Traffic to the run's services is recorded as it is sent, and is not decrypted.";
const PROXY_RESOLVES = "The proxy looks names up, so only it can keep them from private addresses.";

export interface Order extends Lessee {
  episode: Episode;
  journal: Journal;
  quotaBytes: number;
}

export interface Provisions {
  attachment: Attachment;
  assurances: Assurances;
}

/** Builds the network, the gateway and the empty sandbox. */
export async function provision(control: Control, order: Order): Promise<Provisions> {
  const { runId, manifest, journal, episode, quotaBytes } = order;
  const { network, gateway, uplink, runner } = order.parties;
  const canaries = manifest.canaries.map((canary): PlantedCanary => ({
    ...canary,
    value: canary.value ?? freshCanaryValue(),
  }));
  for (const { value, ...place } of canaries) {
    journal.record("canary.planted", {
      ...place,
      sha256: sha256(value),
      masked: maskCanary(value),
    });
  }
  if (manifest.patterns.length > 0) journal.record("run.patterns", { patterns: manifest.patterns });

  const [pages, { env, forwarding }] = await Promise.all([
    loadPages(manifest.network.pages),
    outfitFor(manifest),
  ]);
  const services = manifest.services.map(({ name }) => name);
  const sealed = manifest.network.mode === "sealed" ? "the run is sealed" : undefined;
  const config = { runId, canaries, pages, bodyLimit: manifest.limits.body, services, sealed };
  const share = episode.secrets.shareOf(WORKLOAD);
  const company = episode.provision(canaries);
  company.catch(() => undefined); // As for `building`.
  const opening = network.open();
  const serving = Promise.all([
    opening,
    gateway?.start({ ...config, patterns: manifest.patterns, access: forwarding?.gateway }),
    forwarding && uplink?.start(forwarding.uplink),
  ]);
  // The sandbox stays empty until the probe, so it waits for neither the gateway nor the rules.
  const building = Promise.all([
    network.outline?.() ?? opening,
    gateway?.authority() ?? null,
    leaseCredentials(order, serving),
  ]).then(([attachment, authority, leased]) =>
    runner.start({
      attachment,
      authority,
      canaries: [...canaries, ...share.files],
      env: { ...env, ...leased, ...share.env },
    }),
  );
  // Its failure waits its turn: a gateway that is given up half-way cannot sign off.
  building.catch(() => undefined);
  const [attachment] = await serving;
  const { coverage, limits, notProtected } = await building;
  await company;

  const assurances = {
    coverage,
    limits: { ...limits, evidence: { ...limits.evidence, value: quotaBytes } },
    notProtected: [
      ...notProtected,
      ...((sealed && gateway) || runner.probe ? [] : NOT_PROTECTED[manifest.network.mode]),
      ...(services.length > 0 ? [SERVICES] : []),
      ...(manifest.network.proxy?.resolves ? [PROXY_RESOLVES] : []),
      ...control.deployment.notProtected,
    ],
  };
  return { attachment, assurances };
}
