import type { EventData, Flow, Payload } from "../../evidence/events.ts";
import type { Run } from "../run.ts";
import { OBSERVED, type Facts, type Sample } from "./facts.ts";

/** The start of bytes that are all at hand. */
export function sampleOf(run: Run, bytes: Buffer): Sample {
  return { kept: bytes.subarray(0, run.config.bodyLimit), size: bytes.length };
}

/** Writes a `network.flow` record, and returns its number. `clean` is as in `Sample`. */
export function recordFlow(
  run: Run,
  seen: Facts,
  canaries: Iterable<string>,
  sample?: Sample,
  clean = false,
): number {
  const flow = run.nextFlow();
  const concealed = run.forwarder?.concealer.facts(seen, clean);
  const facts = concealed?.value ?? seen;
  const { verdict = run.denial ?? OBSERVED, remarks = [] } = facts;
  const { payload, patterns } = store(run, sample);
  // Named one by one: V8 is slow to spread an object, and slow to encode the result.
  run.producer.record("network.flow", {
    flow,
    protocol: facts.protocol,
    host: facts.host,
    address: facts.address,
    port: facts.port,
    finding: facts.finding,
    blocked: facts.blocked,
    unseen: facts.unseen,
    model: facts.model,
    service: facts.service,
    dns: facts.dns,
    http: facts.http,
    decision: verdict.decision,
    reason: [verdict.reason, ...remarks].join("; "),
    canaries: [...new Set(canaries)],
    patterns: union(facts.patterns, concealed?.patterns, patterns),
    payload,
  } satisfies Record<keyof Flow, unknown>);
  return flow;
}

/** Writes a `network.data` record. */
export function recordData(
  run: Run,
  data: Omit<EventData<"network.data">, "payload" | "reply">,
  sample?: Sample,
  reply?: Sample,
): void {
  const { payload, patterns } = store(run, sample);
  run.producer.record("network.data", {
    flow: data.flow,
    canaries: data.canaries,
    outcome: data.outcome,
    payload,
    reply: store(run, reply).payload,
    patterns: union(data.patterns, patterns),
  } satisfies Record<keyof EventData<"network.data">, unknown>);
}

function store(run: Run, sample: Sample | undefined): { payload?: Payload; patterns?: string[] } {
  if (!sample) return {};
  const concealed = run.forwarder?.concealer.sample(sample);
  const { kept, size, cut } = concealed?.value ?? sample;
  const payload = run.producer.payload(kept, size, { inline: true });
  return {
    payload: cut === undefined ? payload : { ...payload, cut },
    patterns: concealed?.patterns,
  };
}

function union(...lists: (string[] | undefined)[]): string[] | undefined {
  const given = lists.filter((list): list is string[] => Boolean(list?.length));
  return given.length > 0 ? [...new Set(given.flat())] : undefined;
}
