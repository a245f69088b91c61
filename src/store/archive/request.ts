import { setTimeout as sleep } from "node:timers/promises";
import { AwsV4Signer } from "aws4fetch";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import { sha256 } from "../../evidence/record.ts";
import { MINUTE } from "../../manifest/units.ts";
import { type ArchiveSettings, readCredential } from "../backends.ts";

/** For all the tries of one request together. */
const REQUEST_MS = 30 * MINUTE;
/** Before each try after the first. Most faults are a closed connection, which needs no wait. */
const PAUSES_MS = [0, 500, 2000];
/** Besides a server's own failures, these are the answers after which S3 asks for another try. */
const PASSING = { statuses: [408, 429], codes: ["RequestTimeout", "ConditionalRequestConflict"] };
const NOT_IMPLEMENTED = 501;
/** Fetch gives this fault no code. */
const REDIRECTED = "unexpected redirect";

export type Chunks = AsyncIterable<Uint8Array>;

/** It must be safe to send twice, since a try whose answer was lost may have taken effect. */
export interface Request<T> {
  method: "GET" | "PUT";
  url: string;
  headers?: Record<string, string>;
  /** Called for each try. */
  body?: () => Chunks;
  /** A status that is an answer, and no failure. */
  expect?: number;
  /** Reads a success, and is called anew if its body breaks off. */
  read(body: Chunks): Promise<T>;
}

/** A failure that the next try may not meet. */
class Passing extends FumehoodError {}

/** Signs and sends a request until it has an answer. Null stands for the status in `expect`. */
export async function send<T>(
  request: Request<T>,
  settings: ArchiveSettings,
  stop?: AbortSignal,
): Promise<T | null> {
  // Node 20 may collect an `AbortSignal.timeout` that only `AbortSignal.any` refers to.
  const overdue = new AbortController();
  const timer = setTimeout(() => overdue.abort(new Error("it took too long")), REQUEST_MS);
  const signal = AbortSignal.any([overdue.signal, stop ?? []].flat());
  try {
    for (const pause of PAUSES_MS) {
      try {
        return await sendOnce(request, settings, signal);
      } catch (error) {
        if (!(error instanceof Passing)) throw error;
        await sleep(pause, undefined, { signal }).catch(() => Promise.reject(error));
      }
    }
    return await sendOnce(request, settings, signal);
  } finally {
    clearTimeout(timer);
  }
}

async function sendOnce<T>(
  request: Request<T>,
  { accessKeyId, secretKeyFile, region }: ArchiveSettings,
  signal: AbortSignal,
): Promise<T | null> {
  const { method, url } = request;
  const { headers } = await new AwsV4Signer({
    ...{ method, url, accessKeyId, region, service: "s3" },
    headers: { "x-amz-content-sha256": sha256(""), ...request.headers },
    secretAccessKey: await readCredential(secretKeyFile),
  }).sign();
  const failure = (why: string, passes: boolean, cause?: unknown): FumehoodError =>
    new (passes ? Passing : FumehoodError)("file-failed", `${method} ${url} failed: ${why}`, {
      cause,
      hint: passes
        ? "Check `archive.url` in backends.yaml and that its server is up, then try again."
        : "Check `archive` in backends.yaml, and that the key may put, get and list there.",
    });
  const broken = (error: unknown): never => {
    const why = messageOf((error as Error).cause ?? error);
    throw failure(why, why !== REDIRECTED, error);
  };

  const options = { method, headers, body: request.body?.(), signal };
  // A redirect would take the signature and the evidence elsewhere. With any setting but "error",
  // fetch also keeps a copy of the whole upload in memory.
  const reply = await fetch(url, { ...options, duplex: "half", redirect: "error" }).catch(broken);
  if (reply.ok) return request.read(chunksIn(reply, broken));
  const code = /<Code>(\w{1,64})<\/Code>/.exec(await reply.text().catch(() => ""))?.[1] ?? "";
  const { status } = reply;
  if (status === request.expect) return null;
  const hasFailed = status >= 500 && status !== NOT_IMPLEMENTED;
  const passes = hasFailed || PASSING.statuses.includes(status) || PASSING.codes.includes(code);
  throw failure(`${status} ${code}`.trim(), passes);
}

/** Only the connection's faults reach `broken`, and not those of whoever takes the chunks. */
async function* chunksIn(reply: Response, broken: (error: unknown) => never): Chunks {
  try {
    yield* reply.body ?? [];
  } catch (error) {
    broken(error);
  }
}
