import { stat } from "node:fs/promises";
import { errnoOf, messageOf } from "../errors/error.ts";
import { readText } from "../manifest/read-bytes.ts";
import type { SecretSource } from "../manifest/types/repository.ts";
import { Refused } from "./forge.ts";

const MAX_BYTES = 64 * 1024;

export function describeSource(source: SecretSource): string {
  return "file" in source ? `the file ${source.file}` : `the variable ${source.fromEnv}`;
}

/** Reads the App's key or the personal token. It is never written anywhere. */
export async function readSecret(source: SecretSource): Promise<string> {
  const refusal = (problem: string, hint: string): Refused =>
    new Refused("issuer", `${describeSource(source)} ${problem}`, hint);
  if ("fromEnv" in source) {
    const value = process.env[source.fromEnv]?.trim();
    if (value) return value;
    throw refusal("is not set", `Export ${source.fromEnv}, then try again.`);
  }
  const hint = "Name a file that holds the secret alone. Its path is relative to the manifest.";
  const unreadable = (error: unknown): never => {
    throw refusal(`cannot be read (${errnoOf(error) ?? messageOf(error)})`, hint);
  };
  const found = await stat(source.file).catch(unreadable);
  if (!found.isFile() || found.size > MAX_BYTES)
    throw refusal("is no file of 64 KiB or less", hint);
  const value = (await readText(source.file).catch(unreadable)).trim();
  if (value) return value;
  throw refusal("is empty", hint);
}
