import { pipeline, Readable } from "node:stream";
import { FumehoodError } from "../../errors/error.ts";
import { codingNamed } from "../http/decoder.ts";
import { valuesOf } from "../http/request.ts";
import type { Context } from "./context.ts";
import type { Escort } from "./escort.ts";
import { codingsOf, endToEnd, forwardedTrailers, without } from "./headers.ts";
import { Inflow } from "./inflow.ts";
import type { Incoming, Response, ResponseHead } from "./message.ts";
import { maskHeaders, maskText, Scrubber } from "./secrets/scrubber.ts";
import { compressesMessages } from "./secrets/sign-in.ts";

const unreadable = (why: string): Error => new FumehoodError("not-running", why);

/** Carries one response to the workload as it comes. It rejects if the response was not whole. */
export class Download {
  /** Set once the workload has been sent a head. */
  responded = false;
  received = 0;
  readonly #context: Context;
  readonly #host: string;
  readonly #incoming: Incoming;
  readonly #escort: Escort;

  constructor(context: Context, host: string, incoming: Incoming, escort: Escort) {
    this.#context = context;
    this.#host = host;
    this.#incoming = incoming;
    this.#escort = escort;
  }

  /** The head as the workload may see it. */
  headOf({ status, statusText, headers }: Response): ResponseHead {
    // Alt-Svc would send the client to another port or to QUIC, which no rule allows.
    const passed = endToEnd(headers, ["alt-svc"]);
    const { vault } = this.#context;
    const { forms } = vault.of(this.#host);
    if (forms.length === 0) return { status, statusText, headers: passed };
    for (const field of valuesOf({ headers }, "set-cookie"))
      vault.cookies.remember(this.#host, field);
    // A masked name or number would no longer be valid, and HTTP/2 lowers a name's case.
    const isTelling = (name: string): boolean =>
      forms.some(
        (form) => name.length >= form.length && name.includes(form.toString().toLowerCase()),
      );
    return {
      status,
      statusText: statusText && maskText(statusText, forms),
      headers: maskHeaders(without(passed, "accept-ranges"), forms).filter(
        ([name]) => !isTelling(name.toLowerCase()),
      ),
    };
  }

  async relay(response: Response): Promise<void> {
    const { watcher, reviewer } = this.#escort;
    const { status } = response;
    const forms = (): readonly Buffer[] => this.#context.vault.of(this.#host).forms;
    const scrubber = forms().length > 0 ? new Scrubber(forms) : undefined;
    if (status < 200 || status > 599) throw unreadable(`it answered with the status ${status}`);
    if (scrubber && status === 206) throw unreadable("it sent a range, which cannot be scrubbed");
    if (scrubber && compressesMessages(response.headers))
      throw unreadable("it compresses its messages, which cannot be scrubbed");

    const head = this.headOf(response);
    const bodiless = this.#incoming.head.method === "HEAD" || status === 204 || status === 304;
    const codings = (scrubber ?? watcher ?? reviewer) && !bodiless ? codingsOf(response) : [];
    if (codings.length > 0)
      head.headers = without(head.headers, "content-encoding", "content-length");
    const { body, release } = await this.#decode(response.body, codings);
    const read = async (): Promise<Buffer | null> => {
      const chunk = (await body?.read()) ?? "end";
      if (chunk === "broken") throw unreadable("its response was cut short or corrupt");
      if (chunk === "end") return null;
      this.received += chunk.length;
      return scrubber?.push(chunk) ?? chunk;
    };

    try {
      const start = reviewer && (await readStart(read, reviewer.bytes));
      if (start) await reviewer.review(status, start.subarray(0, reviewer.bytes));
      watcher?.head(head);
      const hasBody = body !== null && !bodiless;
      this.#incoming.respond(head, !hasBody ? "none" : (start ?? body.ready) ? "now" : "later");
      this.responded = true;
      for (let chunk = start ?? (await read()); chunk;) {
        // The last bytes and the end leave in one write, if the end has been read by then.
        const next = body === response.body && response.arrived?.() ? await read() : undefined;
        await this.#write(chunk);
        chunk = next === undefined ? await read() : next;
      }
      if (!hasBody) return;
      if (scrubber) await this.#write(scrubber.end());
      const trailers = forwardedTrailers(response.trailers());
      this.#incoming.end(
        scrubber && trailers.length > 0 ? maskHeaders(trailers, forms()) : trailers,
      );
    } finally {
      release();
    }
  }

  async #write(chunk: Buffer): Promise<void> {
    if (chunk.length === 0) return;
    const written = this.#incoming.write(chunk);
    this.#escort.watcher?.data(chunk);
    await written;
  }

  async #decode(
    body: Inflow | null,
    names: string[],
  ): Promise<{ body: Inflow | null; release: () => void }> {
    const first = body && names.length > 0 ? await body.read() : "end";
    if (!body || typeof first === "string") return { body, release: () => undefined };
    const coding = names.length === 1 ? codingNamed(names.join()) : undefined;
    if (!coding) throw unreadable("its response is in a coding that cannot be scrubbed");
    const { decoders } = this.#context.run.budgets;
    if (!decoders.take(coding.bytes)) throw unreadable("too much is being decoded at once");

    const source = async function* (): AsyncGenerator<Buffer> {
      for (let next: Buffer | string = first; next !== "end"; next = await body.read()) {
        if (typeof next === "string") throw unreadable("its response was cut short");
        yield next;
      }
    };
    const decoder = coding.create(first);
    // A failure destroys the decoder, which its reader takes for a break.
    pipeline(Readable.from(source(), { objectMode: false }), decoder, () => undefined);
    const release = (): void => {
      decoder.destroy();
      decoders.give(coding.bytes);
    };
    return { body: new Inflow(decoder), release };
  }
}

async function readStart(read: () => Promise<Buffer | null>, bytes: number): Promise<Buffer> {
  const pieces: Buffer[] = [];
  for (let size = 0; size < bytes;) {
    const piece = await read();
    if (!piece) break;
    pieces.push(piece);
    size += piece.length;
  }
  return Buffer.concat(pieces);
}
