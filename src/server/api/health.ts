import * as z from "zod";
import { check, count, names, time } from "./common.ts";

const text = z.string();

export const quarantine = z
  .object({ runId: text, since: time.nullable(), reasons: names })
  .meta({ id: "Quarantine" });

export const clearance = z
  .object({ lifted: names.describe("Empty if a check failed"), checks: z.array(check) })
  .meta({ id: "Clearance" });
export type Clearance = z.infer<typeof clearance>;

export const health = z
  .object({
    status: z
      .enum(["checking", "ok", "failing", "blocked"])
      .describe("`blocked`: a quarantine or an overdue teardown refuses new runs"),
    version: text,
    deployment: text,
    running: count,
    controls: z.array(check).describe("What `fumehood doctor` measured. Empty until it has"),
    checkedAt: time.nullable(),
    overdue: names.describe("Runs whose supervisor hangs or is suspended"),
    quarantine: z.array(quarantine),
  })
  .meta({ id: "Health" });
export type Health = z.infer<typeof health>;

export const safeguards = z
  .object({
    selftest: z
      .object({
        at: time,
        driver: text,
        ok: z.boolean(),
        current: z.boolean().describe("False if it is too old, or what it tested has changed"),
        detail: text,
      })
      .nullable()
      .describe("The latest full self-test. Null if there has been none"),
    promises: z.array(
      z.object({
        id: text,
        title: text,
        statement: text,
        status: z.enum(["passed", "failed", "stale", "untested"]),
        checks: z.array(z.object({ category: text, name: text, ok: z.boolean() })),
        limits: names.describe("Where the promise ends"),
      }),
    ),
    notes: names.describe("What `fumehood doctor` found this machine not to protect against"),
  })
  .meta({ id: "Safeguards" });
export type Safeguards = z.infer<typeof safeguards>;
