import { dirname } from "node:path";
import * as z from "zod";
import { readDocument } from "../manifest/document.ts";
import { resolveOnHost } from "../manifest/places.ts";
import type { Path } from "../manifest/problems.ts";
import { pathText, saying, text, wholeNumber } from "../manifest/sections/values.ts";

const HINT = "See docs/fleet.md for each key and what it takes.";

interface Tls {
  ca?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
}

export interface TemporalSettings {
  address: string;
  namespace: string;
  taskQueue: string;
  /** False is plain text. */
  tls: Tls | false;
  apiKeyFile?: string | undefined;
}

export interface PostgresSettings {
  /** A name, an address, or the folder of a Unix socket. */
  host: string;
  port: number;
  database: string;
  schema: string;
  user: string;
  passwordFile?: string | undefined;
  tls: Tls | false;
}

export interface ArchiveSettings {
  /** The bucket's URL, with any prefix, and no slash at the end. */
  url: string;
  bucketIn: "path" | "host";
  region: string;
  accessKeyId: string;
  secretKeyFile: string;
}

export interface Backends {
  version: 1 | "1";
  temporal?: TemporalSettings | undefined;
  postgres?: PostgresSettings | undefined;
  archive?: ArchiveSettings | undefined;
}

const isOnThisMachine = (host: string): boolean =>
  /^(\/.*|localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/.test(host);

function isBucketUrl(written: string): boolean {
  if (!URL.canParse(written)) return false;
  const { protocol, hostname, username, password, search, hash, pathname } = new URL(written);
  const isSafe = protocol === "https:" || (protocol === "http:" && isOnThisMachine(hostname));
  return isSafe && !(username || password || search || hash) && /^[\w./-]*$/.test(pathname);
}

export function backendsSchema(directory: string): z.ZodType<Backends> {
  const word = text.pipe(z.string().min(1));
  const file = pathText.transform((path) => resolveOnHost(path, directory));
  const files = z
    .strictObject({ ca: file, cert: file, key: file })
    .partial()
    .refine(
      ({ cert, key }) => !cert === !key,
      saying("has only one of cert and key", "Give both, or neither."),
    );
  const tls = z
    .union([z.boolean(), files])
    .transform((it) => (it === true ? {} : it))
    .optional();
  /** Plain text over a network must be asked for. */
  const defaultTls = (host: string): Tls | false => !isOnThisMachine(host) && {};

  const temporal = z
    .strictObject({
      address: word.refine(
        (it) => /^([\w.-]+|\[[\da-f:]+\]):\d{1,5}$/i.test(it),
        saying("is not HOST:PORT", "Write it as in temporal.example.com:7233."),
      ),
      namespace: word.default("default"),
      taskQueue: word.default("fumehood"),
      tls,
      apiKeyFile: file.optional(),
    })
    .transform((it) => ({ ...it, tls: it.tls ?? defaultTls(it.address.replace(/:\d+$/, "")) }));

  const postgres = z
    .strictObject({
      host: word,
      port: wholeNumber(1, 65_535).default(5432),
      database: word.default("fumehood"),
      schema: word
        .refine(
          (it) => /^[a-z_][a-z\d_]{0,62}$/.test(it),
          saying("is not a plain name", "Use small letters, digits and _."),
        )
        .default("fumehood"),
      user: word.default("fumehood"),
      passwordFile: file.optional(),
      tls,
    })
    .transform((it) => ({ ...it, tls: it.tls ?? defaultTls(it.host) }));

  const archive = z
    .strictObject({
      url: word
        .refine(
          isBucketUrl,
          saying(
            "is not a bucket's https URL",
            "Write it as in https://s3.example.com/BUCKET/PREFIX. Plain http is for loopback only.",
          ),
        )
        .transform((it) => it.replace(/\/+$/, "")),
      bucketIn: z.enum(["path", "host"]).default("path"),
      region: word.default("us-east-1"),
      accessKeyId: word,
      secretKeyFile: file,
    })
    .refine(
      ({ url, bucketIn }) => bucketIn === "host" || /\/\/.+\/./.test(url),
      saying("names no bucket", "Add /BUCKET to the url, or set bucketIn: host."),
    );

  return z.strictObject({
    version: z.literal([1, "1"]),
    temporal: temporal.optional(),
    postgres: postgres.optional(),
    archive: archive.optional(),
  });
}

export async function loadBackends(file: string): Promise<Backends> {
  const directory = dirname(file);
  // A key's id may be all digits, and more of them than a number holds.
  const verbatim = ([, key]: Path): boolean => key !== undefined && key !== "tls" && key !== "port";
  const format = {
    schema: backendsSchema(directory),
    code: "bad-policy",
    hint: HINT,
    verbatim,
  } as const;
  return (await readDocument(file, format, directory)).value;
}
