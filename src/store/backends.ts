import { lstatSync } from "node:fs";
import { join } from "node:path";
import { FumehoodError, messageOf } from "../errors/error.ts";
import { misnamed } from "../manifest/misnamed.ts";
import { readText } from "../manifest/read-bytes.ts";
import type { Backends } from "./backends-file.ts";
import type { Home } from "./home.ts";

export type { ArchiveSettings, PostgresSettings, TemporalSettings } from "./backends-file.ts";

export function backendsFile(home: Home): string {
  return join(home.path, "backends.yaml");
}

/** The servers that a home uses. Most use none, and then load no parser either. */
export async function backendsOf(home: Home): Promise<Omit<Backends, "version">> {
  const file = backendsFile(home);
  if (lstatSync(file, { throwIfNoEntry: false }))
    return (await import("./backends-file.ts")).loadBackends(file);
  const nearMiss = misnamed(file);
  if (nearMiss === undefined) return {};
  throw new FumehoodError("bad-policy", `${nearMiss} is not read`, {
    hint: `Rename it to ${file}.`,
  });
}

/** A password, key or certificate. It is read at each connection, so that it can be replaced. */
export async function readCredential(file: string): Promise<string> {
  try {
    const text = (await readText(file)).trim();
    if (text === "") throw new Error("is empty");
    return text;
  } catch (cause) {
    throw new FumehoodError("bad-policy", `${file}: ${messageOf(cause)}`, {
      cause,
      hint: "backends.yaml names this file. Write it, readable by you alone.",
    });
  }
}

export interface TlsMaterial {
  ca: string | undefined;
  cert: string | undefined;
  key: string | undefined;
}

export async function readTls(files: Partial<TlsMaterial>): Promise<TlsMaterial> {
  const read = async (file?: string): Promise<string | undefined> => file && readCredential(file);
  return { ca: await read(files.ca), cert: await read(files.cert), key: await read(files.key) };
}
