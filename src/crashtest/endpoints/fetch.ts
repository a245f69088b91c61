import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { errnoOf } from "../../errors/error.ts";
import { formatDuration, formatSize, MIB } from "../../manifest/units.ts";
import { covers, type Endpoint, withoutSecrets } from "./endpoint.ts";
import { EndpointError, errorFor } from "./failure.ts";

const MAX_REPLY_BYTES = 8 * MIB;

/**
 * A `fetch` that reaches one endpoint, follows no redirect, and rejects with an `EndpointError`
 * unless the reply is a success. It is built on node:http because Node's own `fetch` gives up after
 * five minutes without headers, which a model on a CPU can need.
 */
export function guardedFetch(endpoint: Endpoint, timeoutMs: number): typeof fetch {
  return async (input, init) => {
    const signal = init?.signal;
    const request = new Request(input, { ...init, signal: null });
    const url = new URL(request.url);
    if (!covers(endpoint, url)) {
      throw new EndpointError("not-configured", `${url.host} is outside ${endpoint.url}`);
    }
    const attempt = new AbortController();
    const cancel = (): void => attempt.abort();
    const timer = setTimeout(cancel, timeoutMs);
    signal?.addEventListener("abort", cancel);
    try {
      signal?.throwIfAborted();
      return await read(await send(request, attempt.signal), url.host, endpoint.secrets);
    } catch (error) {
      if (error instanceof EndpointError) throw error;
      signal?.throwIfAborted();
      if (attempt.signal.aborted) {
        const waited = formatDuration(timeoutMs);
        throw new EndpointError("timed-out", `${url.host} did not answer within ${waited}`);
      }
      // The client's own message can repeat a header.
      throw new EndpointError("unreachable", `${url.host} (${errnoOf(error) ?? "no cause given"})`);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", cancel);
    }
  };
}

async function send(request: Request, signal: AbortSignal): Promise<IncomingMessage> {
  const body = Buffer.from(await request.arrayBuffer());
  const start = request.url.startsWith("https:") ? secureRequest : plainRequest;
  const headers = Object.fromEntries(request.headers);
  const outgoing = start(request.url, { method: request.method, headers, signal });
  // A server may close a kept connection as it is used again, and not every call can be repeated.
  outgoing.shouldKeepAlive = false;
  return new Promise((resolve, reject) => {
    // Once there is a reply, a failure reaches whoever reads its body.
    outgoing.on("response", resolve).on("error", reject);
    // An upgrade that nobody asked for ends in neither.
    outgoing.on("close", () => reject(new Error("no reply"))).end(body);
  });
}

async function read(
  reply: IncomingMessage,
  host: string,
  secrets: readonly string[],
): Promise<Response> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of reply as AsyncIterable<Buffer>) {
    chunks.push(chunk);
    if ((size += chunk.length) > MAX_REPLY_BYTES) {
      throw new EndpointError("too-large", `${host} sent over ${formatSize(MAX_REPLY_BYTES)}`);
    }
  }
  // Latin-1 maps bytes one to one, so a binary reply survives.
  const text = withoutSecrets(Buffer.concat(chunks).toString("latin1"), secrets);
  const body = Buffer.from(text, "latin1");
  const headers = new Headers();
  for (const name of ["content-type", "retry-after"] as const) {
    const value = reply.headers[name];
    if (value !== undefined) headers.set(name, value);
  }
  const status = reply.statusCode ?? 0;
  if (status < 200 || status > 299) throw errorFor(host, status, headers, body.toString());
  return new Response(body, { headers });
}
