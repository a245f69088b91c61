import * as z from "zod";
import { check } from "../problems.ts";
import type { Match, Rule, RunStore } from "../types/access.ts";
import { writtenAs } from "../written-form.ts";
import { hostPattern, method, oneOrMore, pathPattern, port, range } from "./destinations.ts";
import { SCHEME_PORTS, service, splitAuthority } from "./destinations.ts";
import { pathText, reject, shorthand } from "./values.ts";

const WEB_PORTS = [80, 443];

/** `HOST[:PORT]`. People paste URLs too, whose scheme gives the port. */
function expand(text: string, context: z.RefinementCtx): unknown {
  const { scheme, host, port: digits, path } = splitAuthority(text);
  if (/^(\w+:\/\/)?[^/]*@/.test(text))
    return reject(context, "has a user or password", "Give only the host.");
  if (/^\/?$/.test(path)) return { host, port: digits ?? (scheme && SCHEME_PORTS[scheme]) };
  const hint = "Write the rule as {host: NAME, paths: [/PATH/**]}, or leave the path out.";
  return reject(context, "has a path, which this short form cannot take", hint);
}

const matching = {
  port: port.optional().describe("Its port"),
  ports: oneOrMore(port).optional().describe("Its ports"),
  methods: oneOrMore(method).optional().describe("The HTTP methods; by default, all"),
  paths: oneOrMore(pathPattern).optional().describe("The paths; by default, all"),
};

function portsOf(given: { port?: number | undefined; ports?: number[] | undefined }): number[] {
  const all = [...(given.port === undefined ? [] : [given.port]), ...(given.ports ?? [])];
  return [...new Set(all)].sort((a, b) => a - b);
}

const root = pathPattern.transform((given, context) => {
  if (/^(\/(?!\.\.?(\/|$))[\w.~-]+)*\/?$/.test(given)) return given.replace(/\/?$/, "/");
  return reject(context, "is not a plain path", "Write one such as /cache/.");
});

const runStore: z.ZodType<RunStore> = z.strictObject({
  scope: z.literal("run").describe("Each run gets a folder of its own"),
  root: root.default("/").describe("The path under which the folders lie"),
  secret: z.string().optional().describe("The secret with which teardown signs in"),
});

const storeForm = (): z.ZodType => z.union([z.enum(["read-only", "run"]), runStore]);

const store = z.unknown().transform((input, context): Rule["store"] => {
  if (input === "read-only") return input;
  const hint = "Write read-only, run, or {scope: run, root: /PATH/, secret: NAME}.";
  // A union would hide what is wrong with the long form behind "invalid input".
  const checked = check(runStore, input === "run" ? { scope: input } : input, () => "");
  if (checked.ok) return checked.value;
  for (const { message, path } of checked.problems) reject(context, message, hint, path);
  return z.NEVER;
});

const allowFields = z.strictObject({
  host: hostPattern.describe("A name, *.NAME or an IP address"),
  ...matching,
  protocol: z.enum(["http", "tcp", "tls"]).optional().describe("http is inspected; others are not"),
  via: service.optional().describe("Where this internal service really is"),
  ca: pathText.optional().describe("The only authorities to trust for it"),
  addresses: oneOrMore(range).optional().describe("Private ranges that it may resolve to"),
  undecodable: z.enum(["refuse", "pass"]).optional().describe("For a body that is not decoded"),
  store: writtenAs(storeForm, store).optional().describe("Marks a cache or artifact store"),
  setupOnly: z.boolean().optional().describe("Withdraws the rule after the setup command"),
});

export const allowRule: z.ZodType<Rule> = shorthand(
  expand,
  allowFields.transform((given, context): Rule => {
    const { port: _, ...rule } = given;
    const ports = portsOf(given);
    const { protocol = "http" } = rule;
    const needless = (["methods", "paths", "ca", "undecodable", "store"] as const).find(
      (key) => protocol !== "http" && rule[key] !== undefined,
    );
    if (needless) {
      const message = `cannot be enforced, since protocol ${protocol} is not inspected`;
      return reject(context, message, "Remove one of the two.", [needless]);
    }
    if (protocol !== "http" && rule.via?.scheme) {
      return reject(context, `protocol ${protocol} has no scheme`, "Write HOST:PORT.", ["via"]);
    }
    if (protocol === "tcp" && ports.length === 0) {
      return reject(context, "names no port", "Give a tcp rule its port.");
    }
    if (typeof rule.store === "object" && rule.host.startsWith("*")) {
      return reject(context, "a store is one host", "Give its whole name.", ["host"]);
    }
    const usual = protocol === "tls" ? [443] : WEB_PORTS;
    return { ...rule, ports: ports.length > 0 ? ports : [...usual] };
  }),
);

export const denyRule: z.ZodType<Match> = shorthand(
  expand,
  z
    .strictObject({
      host: z
        .string()
        .transform((given, context) => {
          const parsed = hostPattern.safeParse(given);
          if (given === "*" || parsed.success) return parsed.data ?? given;
          return reject(context, "is not a host", 'Give a name, "*.NAME", an address or "*".');
        })
        .describe("A name, *.NAME, an IP address or *"),
      ...matching,
    })
    .transform((given): Match => {
      const { port: _, ...rule } = given;
      const ports = portsOf(given);
      return { ...rule, ports: ports.length > 0 ? ports : undefined };
    }),
);
