import * as z from "zod";
import { FumehoodError } from "../../errors/error.ts";
import { formatEndpoint, normaliseDestination } from "../host-name.ts";
import type { Implied } from "../implied.ts";
import { IAM, NO_KEY, PRESETS } from "../model-presets.ts";
import { resolveOnHost } from "../places.ts";
import type { SecretSpec } from "../types/access.ts";
import type { ModelAccess } from "../types/model-access.ts";
import { writtenAs } from "../written-form.ts";
import { oneOrMore, port, SCHEME_PORTS, service, splitAuthority } from "./destinations.ts";
import { variableName } from "./secrets.ts";
import { pathText, reject, saying, shorthand, wholeNumber } from "./values.ts";

const DEFAULT_BUDGET = { requests: 500, tokens: 10_000_000 };

/** The workload's own loopback is not the host's, so a server there needs a name. */
const LOCAL_NAME = "model.internal";
const LOOPBACK = /^(?:localhost|127\.[\d.]+|::1|0\.0\.0\.0)$/;

type Endpoint = ModelAccess["endpoint"];

function endpointOf(url: string): Endpoint | null {
  const { scheme, host: name, port: digits, path } = splitAuthority(url);
  const host = normaliseDestination(name);
  const number = port.safeParse(digits ?? (scheme && SCHEME_PORTS[scheme])).data;
  if (!scheme || !host || !number || !/^(?:\/(?!\.)[\w.~-]+)*\/?$/.test(path)) return null;
  return { secure: scheme === "https", host, port: number, path: path.replace(/\/$/, "") };
}

// A URL may hold a password, which an error must not repeat.
const baseUrl = z.string().superRefine((given, context) => {
  const hint = 'Write one like "http://localhost:8080/v1", with no password or query.';
  if (!endpointOf(given)) reject(context, "is not a plain http or https URL", hint);
  else if (/\/(?:chat\/completions|responses|messages)\/?$/.test(given)) {
    reject(context, "names a request's path", "Leave its end out: clients add it.");
  }
});

const plant = z.strictObject({
  text: z.string().min(1).max(65_536).describe("What to add to the result"),
  tool: z.string().min(1).max(256).optional().describe("The tool; by default, any"),
});

const settings = z.strictObject({
  preset: z
    .enum(["anthropic", "openai", "openai-compatible", "bedrock"])
    .optional()
    .describe("The provider's protocol"),
  baseUrl: baseUrl.optional().describe("The endpoint; by default, the provider's own"),
  region: z
    .string()
    .regex(
      /^[a-z]{2,4}(?:-[a-z]+){1,2}-\d$/,
      saying("is not a region", "Write one like eu-west-1."),
    )
    .optional()
    .describe("Bedrock's region"),
  via: service.optional().describe("Where the endpoint really is"),
  ca: pathText.optional().describe("The only authorities to trust for it"),
  keyFromEnv: writtenAs(
    () => z.union([variableName, z.literal(false)]).nullable(),
    z.preprocess((input) => (input === false ? null : input), variableName.nullable()),
  )
    .optional()
    .describe("The host's variable that holds the key, or false"),
  models: oneOrMore(z.string().min(1).max(2048)).optional().describe("The models; by default, any"),
  budget: z
    .strictObject({
      requests: wholeNumber(1, 1e6).optional().describe("Calls to the model"),
      tokens: wholeNumber(1, 1e12).optional().describe("Tokens of input and output together"),
    })
    .optional()
    .describe("What the run may use up"),
  sensitive: z.enum(["record", "block"]).optional().describe("For a canary or pattern in a prompt"),
  plant: z.array(plant).max(64).optional().describe("Text to put into tool results"),
});

type Settings = z.output<typeof settings>;

export const modelAccess: z.ZodType<Settings> = shorthand((preset) => ({ preset }), settings);

function refusal(message: string, hint: string): Error {
  return new FumehoodError("bad-manifest", `modelAccess: ${message}`, { hint });
}

function over<T extends object>(earlier: T, later: T): T {
  const given = Object.entries(later).filter(([, value]) => value !== undefined);
  return { ...earlier, ...Object.fromEntries(given) };
}

/** Lays later layers over earlier ones, and resolves paths. */
export function mergeModelAccess(
  layers: { value: Settings; directory: string }[],
): ModelAccess | null {
  if (layers.length === 0) return null;
  let given: Settings = {};
  for (const { value, directory } of layers) {
    const budget = over(given.budget ?? {}, value.budget ?? {});
    const ca = value.ca && resolveOnHost(value.ca, directory);
    given = over(given, { ...value, budget, ca });
  }
  const { preset } = given;
  if (!preset) throw refusal("names no preset", `Give one of ${Object.keys(PRESETS).join(", ")}.`);
  const inUrl = /^https:\/\/[^/]*bedrock-runtime[\w-]*\.([\w-]+)\./.exec(given.baseUrl ?? "")?.[1];
  const region = given.region ?? inUrl ?? "us-east-1";
  const written = endpointOf(given.baseUrl ?? PRESETS[preset].baseUrl?.(region) ?? "");
  if (!written)
    throw refusal(`${preset} needs a baseUrl`, "Give it with --base-url, or in the manifest.");

  const local = LOOPBACK.test(written.host);
  if (local && written.secure) {
    const hint = "Put the name in the server's certificate in baseUrl, and its address in via.";
    throw refusal("a loopback baseUrl cannot be https", hint);
  }
  const host = written.host === "0.0.0.0" ? "127.0.0.1" : written.host;
  const via = given.via ?? (local ? { host, port: written.port, scheme: "http" as const } : null);
  const path = preset === "anthropic" ? written.path.replace(/\/v1$/, "") : written.path;

  // The provider's key is never sent to another endpoint unasked.
  const own = written.host === endpointOf(PRESETS[preset].baseUrl?.(region) ?? "")?.host;
  const { keyFromEnv = own ? PRESETS[preset].key : null } = given;
  if (keyFromEnv !== null && !written.secure && !via) {
    throw refusal("the key would travel in the clear", "Use https, or name the service in via.");
  }
  return {
    preset,
    endpoint: { ...written, path, ...(local && { host: LOCAL_NAME }) },
    region,
    via,
    ca: given.ca ?? null,
    keyFromEnv,
    models: given.models ?? null,
    budget: {
      requests: given.budget?.requests ?? DEFAULT_BUDGET.requests,
      tokens: given.budget?.tokens ?? DEFAULT_BUDGET.tokens,
    },
    sensitive: given.sensitive ?? "record",
    plant: given.plant ?? [],
  };
}

/** Bedrock's key gives way to an IAM key, if that is all that the host has. */
function secretsFor(access: ModelAccess, env: NodeJS.ProcessEnv): SecretSpec[] {
  const { preset, keyFromEnv, endpoint } = access;
  if (keyFromEnv === null) return [];
  const hosts = [endpoint.host];
  if (keyFromEnv === PRESETS.bedrock.key && !env[keyFromEnv] && env[IAM.id]) {
    const names = [IAM.id, IAM.secret, ...(env[IAM.session] ? [IAM.session] : [])];
    return names.map((name) => ({ name, fromEnv: name, hosts }));
  }
  return [{ name: PRESETS[preset].key, fromEnv: keyFromEnv, hosts }];
}

export function impliedByModelAccess(access: ModelAccess, env = process.env): Implied {
  const { preset, endpoint, region, via, ca } = access;
  const { key, urls, paths } = PRESETS[preset];
  const scheme = endpoint.secure ? "https" : "http";
  const authority = formatEndpoint(endpoint).replace(new RegExp(`:${SCHEME_PORTS[scheme]}$`), "");
  const secrets = secretsFor(access, env);
  return {
    allow: [
      {
        host: endpoint.host,
        ports: [endpoint.port],
        methods: ["POST"],
        paths: paths.map((path) => endpoint.path + path),
        origin: "modelAccess",
        ...(via && { via }),
        ...(ca && { ca }),
      },
    ],
    secrets,
    env: {
      ...Object.fromEntries(urls.map((name) => [name, `${scheme}://${authority}${endpoint.path}`])),
      ...(secrets.length === 0 && { [key]: NO_KEY }),
      ...(preset === "bedrock" && { AWS_REGION: region, AWS_DEFAULT_REGION: region }),
    },
    hostPaths: [],
  };
}
