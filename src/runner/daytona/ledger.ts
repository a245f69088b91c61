import { readFileSync } from "node:fs";
import { open, rename } from "node:fs/promises";
import { dirname } from "node:path";
import * as z from "zod";
import { FumehoodError } from "../../errors/error.ts";
import { syncPath } from "../../evidence/durable.ts";
import type { Check } from "../../evidence/events.ts";
import { sha256 } from "../../evidence/record.ts";
import { failedCheck } from "../../host/host.ts";
import { MINUTE } from "../../manifest/units.ts";
import { Account, type Env, PATIENCE } from "./account.ts";

const Entry = z.object({
  version: z.literal(1),
  runId: z.string(),
  url: z.string(),
  keyDigest: z.string(),
  /** Null until Daytona has answered the request. */
  id: z.string().nullable(),
  /** Milliseconds since 1970. */
  askedAt: z.number(),
  ttlMinutes: z.number(),
});

export type Booking = Omit<z.infer<typeof Entry>, "version" | "url" | "keyDigest">;

/** First comes before the request. It is synced, since the sandbox would outlive a power cut. */
export async function enter(file: string, { url, key }: Account, booking: Booking): Promise<void> {
  await using draft = await open(`${file}.new`, "w", 0o600);
  await draft.writeFile(JSON.stringify({ version: 1, url, keyDigest: sha256(key), ...booking }));
  await draft.sync();
  await rename(`${file}.new`, file);
  await syncPath(dirname(file));
}

/** Deletes the sandbox of a run whose owner has gone, or whose quarantine an operator is lifting. */
export async function destroyEntered(
  file: string,
  { env, home, isQuarantined }: { env: Env; home: string; isQuarantined: boolean },
): Promise<string> {
  const entry = Entry.parse(JSON.parse(readFileSync(file, "utf8")));
  const { runId, url, keyDigest, id, askedAt, ttlMinutes } = entry;
  const account = await Account.open(env, home);
  // To another account, every sandbox of this one is missing.
  const isOwn = sha256(account.key) === keyDigest;
  const dueAt = askedAt + PATIENCE.createMs;
  const hasExpired = Date.now() > dueAt + ttlMinutes * MINUTE;
  if (account.url !== url || !(isOwn || hasExpired)) {
    throw new FumehoodError("refused", `its sandbox was made at ${url}, and not with this key`, {
      hint: "Set $DAYTONA_API_URL and $DAYTONA_API_KEY as the run had them.",
    });
  }
  // Nothing proves that a request is dead. Only an operator may take an overdue one for that.
  const unanswered = isQuarantined && Date.now() > dueAt ? {} : { askedAt };
  const said = await account.destroy(runId, id === null ? unanswered : { id });
  return isOwn ? said : "its time limit at Daytona has passed, which this key cannot confirm";
}

export function checkOf(destroying: Promise<string>): Promise<Check> {
  const name = "Daytona's sandbox";
  return destroying.then(
    (detail) => ({ name, ok: true, detail }),
    (error: unknown) => failedCheck(name, error),
  );
}
