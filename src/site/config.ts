import { isIP, isIPv4 } from "node:net";
import ipaddr from "ipaddr.js";
import * as z from "zod";
import { readDocument } from "../manifest/document.ts";
import { imageReference } from "../manifest/sections/image.ts";
import { DURATION, quantity } from "../manifest/sections/limits.ts";
import { reject, saying, shorthand, wholeNumber } from "../manifest/sections/values.ts";
import { HOUR, MINUTE } from "../manifest/units.ts";
import { DEFAULT_IMAGE } from "../store/image-names.ts";

// site.yaml, which people write. `fumehood site init` gives each role its share of it.

export const ROUTER_PORT = 7424;
export const RUNNER_PORT = 7425;

const address = z
  .string()
  .refine(
    (text) => isIP(text) !== 0 && !text.includes("%"),
    saying(
      "is not an IP address",
      "Write an address. A name would make a resolver a part of the site.",
    ),
  );

const addresses = shorthand((one) => [one], z.array(address).min(1).max(16));

const subnet = z.string().transform((text, context) => {
  const [first = "", bits, ...rest] = text.split("/");
  const isAligned = isIPv4(first) && Number(first.split(".")[3]) % 4 === 0;
  if (isAligned && bits === "30" && rest.length === 0) return text;
  return reject(context, "is not an IPv4 /30", "Write one such as 10.213.0.4/30.");
});

const runner = z.strictObject({
  name: z
    .string()
    .refine(
      (name) => /^[a-z]([a-z\d-]{0,30}[a-z\d])?$/.test(name) && !/^(control|router)$/.test(name),
      saying(
        "cannot name a runner",
        "Use up to 32 small letters, digits and hyphens, but no role's name.",
      ),
    ),
  link: z
    .string()
    .regex(/^\w[\w.-]{0,14}$/, "is not the name of a network interface")
    .describe("The router's interface that leads to this runner, and to nothing else"),
  subnet: subnet.describe("The router has its first address, and the runner its second"),
  capacity: wholeNumber(1, 256).default(1),
  attach: z.enum(["tunnel", "bridged"]).default("tunnel"),
});

const runners = z
  .array(runner)
  .min(1)
  .max(1000)
  .superRefine((all, context) => {
    for (const key of ["name", "link", "subnet"] as const) {
      const again = all.findIndex(
        (it, at) => all.findIndex((other) => other[key] === it[key]) < at,
      );
      if (again < 0) continue;
      reject(context, "is another runner's too", `Give each runner its own ${key}.`, [again, key]);
    }
  });

const router = z
  .strictObject({
    address: address.optional(),
    port: wholeNumber(1, 65_535).default(ROUTER_PORT),
    socket: z.string().startsWith("/").max(107).optional(),
  })
  .refine(
    (it) => (it.address === undefined) !== (it.socket === undefined),
    saying("needs an address or a socket", "Give the address at which control reaches the router."),
  );

export const siteSchema = z.strictObject({
  version: z.literal([1, "1"]).transform(() => 1 as const),
  router: shorthand((text) => ({ address: text }), router),
  runners,
  forbidden: z
    .strictObject({
      control: addresses,
      management: addresses,
      corporate: addresses,
      public: addresses,
    })
    .describe("The router keeps proving that no runner can reach these, nor another runner"),
  image: imageReference.default(DEFAULT_IMAGE).describe("For a manifest that names no image"),
  wait: quantity(DURATION, 0, 24 * HOUR)
    .default(5 * MINUTE)
    .describe("How long a run waits for a free runner"),
});

export type SiteConfig = z.output<typeof siteSchema>;
export type RunnerConfig = SiteConfig["runners"][number];

export async function loadSiteConfig(file: string): Promise<SiteConfig> {
  const format = { schema: siteSchema, code: "bad-usage", hint: "See docs/site.md." } as const;
  return (await readDocument(file, format, process.cwd())).value;
}

/** The two ends of a runner's link. */
export function endsOf({ subnet: range }: Pick<RunnerConfig, "subnet">): {
  router: string;
  runner: string;
} {
  const [a, b, c, d = 0] = ipaddr.IPv4.parseCIDR(range)[0].octets;
  return { router: [a, b, c, d + 1].join("."), runner: [a, b, c, d + 2].join(".") };
}
