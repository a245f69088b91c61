import { basename } from "node:path";
import type { Check } from "../evidence/events.ts";
import type { EvidenceRecord } from "../evidence/record.ts";
import { hostMatches } from "../manifest/host-name.ts";
import type { Tripwire } from "../manifest/schema.ts";
import { quoteArgv } from "../policy/escape.ts";
import type { Alarm } from "./lifecycle.ts";

function whatTripped({ on, name }: Tripwire, { type, data }: EvidenceRecord): string | undefined {
  switch (on) {
    case "canary": {
      if (type !== "network.flow" && type !== "network.data") return undefined;
      const canary = data.canaries.find((found) => name === undefined || found === name);
      const to = type === "network.flow" ? ` to ${data.host ?? data.address}` : "";
      return canary && `the canary ${canary} was sent${to}`;
    }
    case "denied":
      // A request can be allowed by its head, and then denied for its body or its address.
      if (type === "network.data" && data.outcome?.ending === "denied") {
        return `a request was denied: ${data.outcome.reason ?? "on its way"}`;
      }
      return type === "network.flow" && data.decision === "denied"
        ? `${data.host ?? data.address} was denied: ${data.reason}`
        : undefined;
    case "host":
      return type === "network.flow" && hostMatches(name ?? "", data.host ?? data.address)
        ? `it tried to reach ${data.host ?? data.address}`
        : undefined;
    case "program":
      return type === "process.exec" && [data.path, basename(data.path)].includes(name ?? "")
        ? `it ran ${quoteArgv(data.argv, 200)}`
        : undefined;
    case "conflict":
      return type === "claim.conflict" ? `its transcript ${data.kind} ${data.detail}` : undefined;
  }
}

/** A name may have a space in it, but more likely a command line was meant, which never matches. */
export function tripwireWarnings(tripwires: readonly Tripwire[]): Check[] {
  return tripwires
    .filter(({ on, name = "" }) => on === "program" && /\s/.test(name))
    .map(({ name }) => ({
      name: "tripwires",
      ok: true,
      warning: true,
      detail: `"${name}" is taken as one program's name, since a tripwire does not see arguments`,
      hint: "Name the program alone, or deny what it would reach in the network policy.",
    }));
}

/** A manifest's tripwires, held against one run's records in their order. */
export class Tripwires {
  readonly #tripwires: readonly Tripwire[];
  readonly #modelFlows = new Set<number>();

  constructor(tripwires: readonly Tripwire[]) {
    this.#tripwires = tripwires;
  }

  /** The alarm for the first tripwire that this record crosses. */
  crossedBy(record: EvidenceRecord): Alarm | undefined {
    if (this.#tripwires.length === 0) return undefined;
    const isForModel = this.#isForModel(record);
    for (const tripwire of this.#tripwires) {
      // An agent sends its model all that it reads. That is thinking, and no leak.
      if (isForModel && tripwire.on === "canary") continue;
      const what = whatTripped(tripwire, record);
      if (what === undefined) continue;
      const cause = `tripwire-${tripwire.on}`;
      return { outcome: "contained", source: "tripwire", cause, reason: `tripwire: ${what}` };
    }
    return undefined;
  }

  #isForModel({ type, data }: EvidenceRecord): boolean {
    if (type === "network.flow" && data.model) this.#modelFlows.add(data.flow);
    return (type === "network.flow" || type === "network.data") && this.#modelFlows.has(data.flow);
  }
}
