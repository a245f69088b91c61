import * as z from "zod";
import { reject, saying } from "../../manifest/sections/values.ts";
import { writtenAs } from "../../manifest/written-form.ts";
import { URL_HINT, whyUnusable } from "../paging/endpoint.ts";
import { PAGERDUTY_URL } from "../paging/pagerduty.ts";
import type { PagerSettings } from "../paging/remote.ts";
import type { SecretSource } from "../paging/secret.ts";
import { hostPath } from "./policy-values.ts";

// Whatever is written here by mistake may be the secret itself, so no problem quotes a value.

const SECRET_HINT =
  "Keep the secret out of the policy: write { fromEnv: NAME } or { fromFile: PATH }.";
const LOOKS_SECRET = /^[a-z\d]{32,}$|:\/\//i;

function secretSource(directory: string): z.ZodType<SecretSource> {
  const place = z.string().refine((text) => !LOOKS_SECRET.test(text));
  const forms = z.union([
    z.strictObject({ fromEnv: place.regex(/^[A-Za-z_]\w{0,254}$/) }),
    z.strictObject({ fromFile: place.pipe(hostPath(directory)) }),
  ]);
  const schema = z.unknown().transform((input, context) => {
    const message = input === undefined ? "is missing" : "must name a variable or a file";
    return forms.safeParse(input).data ?? reject(context, message, SECRET_HINT);
  });
  return writtenAs(() => forms, schema);
}

function checkedUrl(url: string, context: z.RefinementCtx): string {
  const fault = whyUnusable(url);
  return fault === null ? url : reject(context, fault, URL_HINT);
}

export function pagerSchema(directory: string): z.ZodType<PagerSettings> {
  const secret = secretSource(directory);
  const urlOrSecret = z.unknown().transform((input, context) => {
    if (typeof input === "string") return checkedUrl(input, context);
    const hint = "Give an https URL, { fromEnv: NAME } or { fromFile: PATH }.";
    return secret.safeParse(input).data ?? reject(context, "names no URL", hint);
  });
  const naming = saying("cannot name a pager", "Use up to 30 letters, digits and hyphens.");
  const common = {
    name: z
      .string()
      .refine((name) => /^[\w-]{1,30}$/.test(name), naming)
      .optional(),
    criticalOnly: z.boolean().default(false),
  };
  return z.discriminatedUnion(
    "type",
    [
      z.strictObject({
        type: z.literal("pagerduty"),
        routingKey: secret,
        baseUrl: z.string().transform(checkedUrl).default(PAGERDUTY_URL),
        ...common,
      }),
      z.strictObject({ type: z.literal("slack"), url: secret, ...common }),
      z.strictObject({
        type: z.literal("webhook"),
        url: writtenAs(() => z.union([z.string(), secret]), urlOrSecret),
        signingKey: secret.optional(),
        ...common,
      }),
    ],
    { error: "a pager needs the type pagerduty, slack or webhook" },
  );
}

/** Takes the quoted value out of one of the manifest reader's own messages. */
export function withoutValue(message: string): string {
  return message.replace(/, but found ".*$/s, ", but found other text");
}
