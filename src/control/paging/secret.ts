import { FumehoodError, messageOf } from "../../errors/error.ts";
import { readText } from "../../manifest/read-bytes.ts";

const PIPE_PATIENCE_MS = 1000;

export type SecretSource = { fromEnv: string } | { fromFile: string };

/** Where a secret is kept. This, and never the secret, is what a message may show. */
export function placeOf(source: SecretSource): string {
  return "fromEnv" in source ? `$${source.fromEnv}` : source.fromFile;
}

/** Read at each use, so that a file can be replaced while a run goes on. */
export async function readSecret(source: SecretSource, what: string): Promise<string> {
  const missing = (why: string): FumehoodError =>
    new FumehoodError("bad-policy", `no ${what} in ${placeOf(source)}: ${why}`, {
      hint:
        "fromEnv" in source
          ? `Set ${source.fromEnv} wherever fumehood starts, or use fromFile in the policy.`
          : `Write the ${what} to ${source.fromFile}, readable by you alone.`,
    });
  let text: string | undefined;
  try {
    text =
      "fromEnv" in source
        ? process.env[source.fromEnv]
        : await readText(source.fromFile, PIPE_PATIENCE_MS);
  } catch (error) {
    throw missing(messageOf(error));
  }
  const secret = text?.trim();
  if (secret === undefined) throw missing("it is not set");
  if (secret === "") throw missing("it is empty");
  if (/\s/.test(secret)) throw missing("it holds more than one word");
  return secret;
}
