import * as z from "zod";
import { normaliseDestination } from "../host-name.ts";
import { withoutUndefined } from "../defined.ts";
import { resolveOnHost } from "../places.ts";
import { expected } from "../problems.ts";
import type { IssuerSpec, Keepable, Place, Repository } from "../types/repository.ts";
import { HOUR, MINUTE, parseDuration, SECOND } from "../units.ts";
import { textOrNumber, writtenAs } from "../written-form.ts";
import { oneOrMore, port, range, service, splitAuthority } from "./destinations.ts";
import { variableName } from "./secrets.ts";
import { pathText, reject, text, wholeNumber } from "./values.ts";

export { impliedByRepository } from "./repository-rules.ts";

const KEEPABLE = ["branches", "tags", "pullRequests", "issues", "comments", "releases"] as const;

/** A path becomes part of a rule, so it may hold no wildcard, escape or dot segment. */
const PLAIN_PATH = /^(\/(?!\.+(\/|$))[\w.-]{1,255}){0,24}$/;

const place = z.string().transform((given, context): Place => {
  const hint = "Write one such as https://github.com/acme/widgets. For plain HTTP, add `via`.";
  // A URL may hold a token, which an error must not repeat.
  if (/[@?]/.test(given)) return reject(context, "has a user, a password or a query", hint);
  const parts = splitAuthority(given);
  const host = normaliseDestination(parts.host);
  const number = port.safeParse(parts.port ?? 443).data;
  const path = parts.path.replace(/(\.git)?\/?$/, "");
  if (parts.scheme !== "http" && host && number && PLAIN_PATH.test(path)) {
    return { host, port: number, path };
  }
  return reject(context, expected("an https URL", given), hint);
});

const SOURCE_HINT = "Write {file: PATH} or {fromEnv: VARIABLE}. A manifest never holds the value.";

/** People paste the secret itself here, so an error never repeats what was given. */
const source = z.preprocess(
  (input, context) =>
    typeof input === "object"
      ? input
      : reject(context, "must name a file or variable", SOURCE_HINT),
  z
    .strictObject({
      file: pathText.optional().describe("A file of the host that the sandbox does not see"),
      fromEnv: variableName.optional().describe("A variable of the host"),
    })
    .transform(({ file, fromEnv }, context) => {
      if (file && /PRIVATE KEY|^glpat-/.test(file)) {
        return reject(context, "is the secret itself", SOURCE_HINT, ["file"]);
      }
      if (file && !fromEnv) return { file };
      if (fromEnv && !file) return { fromEnv };
      return reject(context, "needs one of file and fromEnv", SOURCE_HINT);
    }),
);

const app = text.refine((given) => /^[\w.]{1,40}$/.test(given), {
  error: "is not an App's id",
  params: { hint: "Give the App ID from the App's settings page." },
});

const level = z.enum(["read", "write"]).optional();

const lease = z.unknown().transform((input, context) => {
  const ms = typeof input === "string" || typeof input === "number" ? parseDuration(input) : null;
  if (ms !== null && ms >= SECOND && ms <= HOUR) return ms;
  const hint = 'Write a duration such as "15m". A longer run renews its lease.';
  return reject(context, expected("a duration from 1s to 1h", input), hint);
});

const keep = writtenAs(
  () => z.union([z.boolean(), z.enum(KEEPABLE), z.array(z.enum(KEEPABLE))]),
  z.preprocess(
    (input) => (input === true ? KEEPABLE : input === false ? [] : [input].flat()),
    z.array(z.enum(KEEPABLE)),
  ),
);

const fields = z.strictObject({
  url: place.describe("Its https URL"),
  id: wholeNumber(1, Number.MAX_SAFE_INTEGER).describe("The forge's number for it"),
  github: z
    .strictObject({ app: app.describe("The App's id"), key: source.describe("Its private key") })
    .optional()
    .describe("The GitHub App that issues tokens"),
  gitlab: z
    .strictObject({ token: source.describe("A maintainer's personal token") })
    .optional()
    .describe("The GitLab account that issues tokens"),
  permissions: z
    .strictObject({
      contents: level.describe("Git and releases"),
      issues: level.describe("Issues and their comments"),
      pullRequests: level.describe("Pull or merge requests and their comments"),
    })
    .default({ contents: "read" })
    .describe("All that the run may do there"),
  lease: writtenAs(textOrNumber, lease)
    .default(15 * MINUTE)
    .describe("How long one token lives"),
  renewals: wholeNumber(0, 100_000).optional().describe("How often the lease may be renewed"),
  keep: keep.default([]).describe("What teardown leaves of the things that the run made"),
  api: place.optional().describe("The API's base URL"),
  via: service.optional().describe("Where the forge really is"),
  ca: pathText.optional().describe("The only authorities to trust for it"),
  addresses: oneOrMore(range).optional().describe("Private ranges that it may resolve to"),
});

function usualApi({ host, port: number }: Place, forge: IssuerSpec["forge"]): Place {
  if (forge === "gitlab") return { host, port: number, path: "/api/v4" };
  const isCloud = host === "github.com" || host.endsWith(".ghe.com");
  return { host: isCloud ? `api.${host}` : host, port: number, path: isCloud ? "" : "/api/v3" };
}

/** A pull request closes with its branch, and a release needs its tag. */
function withNeeds(kept: readonly Keepable[]): Keepable[] {
  const needs: Partial<Record<Keepable, Keepable>> = { pullRequests: "branches", releases: "tags" };
  return KEEPABLE.filter((kind) => kept.some((it) => it === kind || needs[it] === kind));
}

export const repository = fields.transform((given, context): Repository => {
  const { url, github, gitlab, via, ca, addresses } = given;
  const issuer: IssuerSpec | undefined = github
    ? { forge: "github", app: github.app, secret: github.key }
    : gitlab && { forge: "gitlab", secret: gitlab.token };
  if (!issuer || (github && gitlab)) {
    const hint = "Add github: {app: ID, key: {file: PATH}}, or gitlab: {token: {fromEnv: NAME}}.";
    return reject(context, "needs one of github and gitlab", hint);
  }
  const permissions = withoutUndefined(given.permissions);
  // GitHub takes no permissions to mean all that the App has.
  if (Object.keys(permissions).length === 0) {
    return reject(context, "grants nothing", "Write {contents: read}.", ["permissions"]);
  }

  const api = given.api ?? usualApi(url, issuer.forge);
  // GitLab can be installed below a path, which then leads both URLs.
  const root = gitlab ? api.path.replace(/\/api\/v4$/, "") : "";
  const name = url.path.startsWith(`${root}/`) ? url.path.slice(root.length + 1) : "";
  const depth = name.split("/").length;
  if (github ? depth !== 2 : depth < 2 || name.includes("/-/")) {
    return reject(context, "is not a repository's URL", "End it with /OWNER/NAME.", ["url"]);
  }
  return {
    id: given.id,
    name,
    git: { ...url, path: root },
    api,
    issuer,
    permissions,
    lease: given.lease,
    renewals: given.renewals ?? null,
    keep: withNeeds(given.keep),
    route: withoutUndefined({ via, ca, addresses }),
  };
});

/** A later layer replaces the whole section, so that no key or permission outlives its URL. */
export function mergeRepository(
  layers: { value: z.output<typeof repository>; directory: string }[],
): Repository | null {
  const last = layers.at(-1);
  if (!last) return null;
  const { issuer, route } = last.value;
  const onHost = (path: string): string => resolveOnHost(path, last.directory);
  const secret = "file" in issuer.secret ? { file: onHost(issuer.secret.file) } : issuer.secret;
  return {
    ...last.value,
    issuer: { ...issuer, secret },
    route: withoutUndefined({ ...route, ca: route.ca && onHost(route.ca) }),
  };
}
