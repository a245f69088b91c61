import * as z from "zod";
import { expected } from "../problems.ts";
import type { Limits } from "../schema.ts";
import { DAY, GIB, KIB, MIB, MINUTE } from "../units.ts";
import { formatDuration, formatSize, parseDuration, parseSize } from "../units.ts";
import { textOrNumber, writtenAs } from "../written-form.ts";
import { reject, wholeNumber } from "./values.ts";

// A timer holds 2³¹ ms, which is nearly 25 days.
const MAX_TIME = 24 * DAY;
// Linux's PID_MAX_LIMIT.
const MAX_PROCESSES = 2 ** 22;

export const SIZE = {
  kind: "a size",
  parse: parseSize,
  format: formatSize,
  hint: 'Write a size such as "512 MB" or "1.5GiB". A bare number is bytes.',
};
export const DURATION = {
  kind: "a duration",
  parse: parseDuration,
  format: formatDuration,
  hint: 'Write a duration such as "90s" or "1h30m". A bare number is seconds.',
};

export function quantity(
  { kind, parse, format, hint }: typeof SIZE,
  min: number,
  max = Infinity,
): z.ZodType<number> {
  const schema = z.unknown().transform((input, context) => {
    const amount = typeof input === "string" || typeof input === "number" ? parse(input) : null;
    if (amount === null) return reject(context, expected(kind, input), hint);
    if (amount >= min && amount <= max) return amount;
    const [side, bound] = amount < min ? ["least", format(min)] : ["most", format(max)];
    const given = format(amount) === bound ? String(input) : format(amount);
    return reject(context, `must be at ${side} ${bound}, but is ${given}`, hint);
  });
  return writtenAs(textOrNumber, schema);
}

export const limits = z
  .strictObject({
    memory: quantity(SIZE, 4 * MIB).describe("Memory for all processes together"),
    processes: wholeNumber(1, MAX_PROCESSES).describe("Processes and threads at any one time"),
    disk: quantity(SIZE, 64 * KIB).describe("How much the workload may write"),
    time: quantity(DURATION, 1, MAX_TIME).describe("How long the run may last"),
    evidence: quantity(SIZE, MIB).describe("How much evidence the run may produce"),
    body: quantity(SIZE, 0, 16 * MIB).describe("How much of one body or message is kept"),
    bestEffortMemory: z.boolean().describe("Accepts a memory limit that no cgroup enforces"),
  })
  .partial();

/** For each limit, the last layer that gives it wins. */
export function mergeLimits(layers: readonly z.output<typeof limits>[]): Limits {
  const given = <K extends keyof Limits>(key: K): Partial<Limits>[K] =>
    layers.findLast((layer) => layer[key] !== undefined)?.[key];
  return {
    memory: given("memory") ?? 2 * GIB,
    processes: given("processes") ?? 512,
    disk: given("disk") ?? GIB,
    time: given("time") ?? 10 * MINUTE,
    evidence: given("evidence") ?? GIB,
    body: given("body") ?? MIB,
    bestEffortMemory: given("bestEffortMemory") ?? given("memory") === undefined,
  };
}
