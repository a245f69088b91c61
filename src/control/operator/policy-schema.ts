import * as z from "zod";
import { objectLayer } from "../../manifest/layer.ts";
import { resolveOnHost } from "../../manifest/places.ts";
import { expected } from "../../manifest/problems.ts";
import { range } from "../../manifest/sections/destinations.ts";
import { digestIn } from "../../manifest/sections/image.ts";
import { limits } from "../../manifest/sections/limits.ts";
import { network } from "../../manifest/sections/network.ts";
import { denyRule } from "../../manifest/sections/rules.ts";
import { variableName } from "../../manifest/sections/secrets.ts";
import { pathText, reject, wholeNumber } from "../../manifest/sections/values.ts";
import { HOUR } from "../../manifest/units.ts";
import { versionOne, writtenAs } from "../../manifest/written-form.ts";
import type { PagerSettings } from "../paging/remote.ts";
import type { Ceiling } from "./ceiling.ts";
import { pagerSchema } from "./policy-pagers.ts";
import { duration, hostPath, list, size } from "./policy-values.ts";

/** A daily cron job may be a little late. */
const ASSURANCE_MAX_AGE = 26 * HOUR;

/** One policy file. Sizes are in bytes, durations in milliseconds, and paths absolute. */
export interface PolicySettings {
  version: 1;
  ceiling?: Ceiling;
  require?: {
    approval?: { keys: string[] };
    selftest?: { maxAge?: number };
    assurance?: { maxAge: number };
  };
  maxConcurrentRuns?: number;
  minFreeSpace?: number;
  retention?: { olderThan?: number; keep?: number; maxSize?: number };
  pagers?: PagerSettings[];
  assure?: { certificates?: string[]; warnBefore?: number; maxImageAge?: number };
}

const version = z.unknown().transform((input, context): 1 => {
  if (input === 1 || input === "1") return 1;
  return reject(context, expected("1", input), 'This fumehood reads policies with "version: 1".');
});

/** A name can be given to any image, so a policy cannot go by one. */
const image = z.string().transform((text, context) => {
  const identity = text === "host" ? text : digestIn(text);
  const hint = "Write host, or a digest from `fumehood image list`, as in NAME@sha256:DIGEST.";
  return identity ?? reject(context, expected("host or a digest", text), hint);
});

/** Keys that may each be left out. */
function section<T extends z.ZodRawShape>(
  shape: T,
): z.ZodObject<{ -readonly [K in keyof T]: z.ZodOptional<T[K]> }, z.core.$strict> {
  return z.strictObject(shape).partial();
}

/** `true` stands for the section with its defaults, and `false` for leaving it out. */
function switchable<T>(settings: z.ZodType<T>): z.ZodType<T | undefined> {
  const expand = (input: unknown): unknown => {
    if (typeof input !== "boolean") return input;
    return input ? {} : undefined;
  };
  return writtenAs(
    () => z.union([z.boolean(), settings]),
    z.preprocess(expand, settings.optional()),
  );
}

/**
 * Relative paths start from `directory`. Unlike in a manifest, a key with nothing after it is an
 * error: `tools:` could mean that none is allowed, or that all are.
 */
export function policySchema(directory: string): z.ZodType<PolicySettings> {
  const path = hostPath(directory);
  const tool = pathText.transform((it) => (it.includes("/") ? resolveOnHost(it, directory) : it));

  const settings = section({
    ceiling: section({
      networkModes: list(network.shape.mode.unwrap()),
      drivers: list(objectLayer.shape.driver.unwrap()),
      images: list(image),
      users: list(objectLayer.shape.user.unwrap()),
      limits,
      folders: list(path),
      tools: list(tool),
      destinations: list(denyRule),
      addresses: list(range),
      secrets: list(variableName),
      unseen: z.boolean(),
      sharedWrites: z.boolean(),
    }),
    require: section({
      approval: z.strictObject({ keys: list(path).min(1) }),
      selftest: switchable(section({ maxAge: duration })),
      assurance: switchable(z.strictObject({ maxAge: duration.default(ASSURANCE_MAX_AGE) })),
    }),
    maxConcurrentRuns: wholeNumber(0, 10_000),
    minFreeSpace: size,
    retention: section({ olderThan: duration, keep: wholeNumber(0, 1e9), maxSize: size }),
    pagers: list(pagerSchema(directory)),
    assure: section({ certificates: list(path), warnBefore: duration, maxImageAge: duration }),
  });
  return z.strictObject({ version: writtenAs(versionOne, version), ...settings.shape });
}
