import * as z from "zod";
import { normalisePattern } from "../host-name.ts";
import { quote } from "../problems.ts";
import type { Tripwire } from "../schema.ts";
import { writtenAs } from "../written-form.ts";
import { reject } from "./values.ts";

const HINT =
  'Write "canary", "denied" or "conflict", or one of {canary: NAME}, {host: NAME} and {program: NAME}.';

const form = (): z.ZodType =>
  z.union([
    z.enum(["canary", "denied", "conflict"]),
    ...["canary", "host", "program"].map((on) => z.strictObject({ [on]: z.string().min(1) })),
  ]);

const parsed = z.unknown().transform((input, context): Tripwire => {
  if (input === "canary" || input === "denied" || input === "conflict") return { on: input };
  const entries = typeof input === "object" && input !== null ? Object.entries(input) : [];
  const [on, name]: unknown[] = entries.length === 1 ? (entries[0] ?? []) : [];
  if (typeof name === "string" && name !== "") {
    if (on === "canary" || on === "program") return { on, name };
    const host = on === "host" ? normalisePattern(name) : null;
    if (host !== null) return { on: "host", name: host };
  }
  const shown = typeof input === "string" ? quote(input) : "this";
  return reject(context, `${shown} is not a tripwire`, HINT);
});

export const tripwire = writtenAs(form, parsed);
