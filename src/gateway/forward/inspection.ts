import { decodeOnce } from "../../policy/network/paths.ts";
import { Decoder } from "../http/decoder.ts";
import { authorityOf, tokensOf, valuesOf, type Header, type RequestHead } from "../http/request.ts";
import type { Context } from "./context.ts";
import type { Origin } from "./origin.ts";
import { Findings, type Scan } from "./detector.ts";
import { asLines, codingsOf } from "./headers.ts";
import { BodyCheck } from "./secrets/body.ts";

/** The search finds these inside a gRPC message by itself. */
const GRPC_CODINGS = ["identity", "gzip", "deflate"];

/** Searches every part of one request. */
export class Inspection {
  readonly findings: Findings;
  readonly headBytes: number;
  readonly #context: Context;
  readonly #decoder: Decoder | undefined;
  readonly #oddMessages: boolean;
  readonly #checks: BodyCheck[] = [];
  readonly #newCheck: () => BodyCheck | undefined;
  #raw: Scan | undefined;
  #decoded: Scan | undefined;

  /** With `forModel`, the guard judges the body's fields, and its text may hold anything. */
  constructor(context: Context, origin: Origin, head: RequestHead, forModel = false) {
    const { run, detector, vault } = context;
    this.#context = context;
    this.#newCheck = () => {
      const { secrets } = vault.of(origin.to.host);
      return forModel || secrets.length === 0 ? undefined : new BodyCheck(head, secrets);
    };
    this.findings = new Findings(origin.findings);
    this.headBytes = this.fields(head.headers, `${head.method} ${head.target}\r\n`);
    const authority = authorityOf(head);
    // The connection's own name has been searched already.
    if (authority.replace(/:\d{1,5}$/, "") !== origin.name)
      detector.findInName(authority, this.findings);

    this.#oddMessages = tokensOf(head, "grpc-encoding").some((it) => !GRPC_CODINGS.includes(it));
    const codings = codingsOf(head);
    if (codings.length === 0) return;
    this.#decoder = new Decoder(run, codings, (bytes) =>
      (this.#decoded ??= this.#scan()).push(bytes),
    );
  }

  /** True if the body is in a content coding, so that its own bytes show nothing. */
  get coded(): boolean {
    return this.#decoder !== undefined;
  }

  /** Why part of the body was not searched, if so. */
  get failure(): string | undefined {
    if (this.#oddMessages) return "its coding is not supported";
    const unfinished = (this.#decoder ? this.#decoded : this.#raw)?.isIncomplete();
    return this.#decoder?.failure ?? (unfinished ? "it holds too much compressed data" : undefined);
  }

  /** Names a field of the body that would sign in to another account at a secret's host. */
  get foreign(): string | undefined {
    return this.#checks.find(({ foreign }) => foreign)?.foreign ?? undefined;
  }

  /** Searches fields, and what their escapes and Basic credentials stand for. Returns the size. */
  fields(headers: Header[], before = ""): number {
    let text = before + asLines(headers);
    if (/%[0-9a-f]{2}/i.test(text)) text += decodeOnce(text);
    for (const value of valuesOf({ headers }, "authorization")) {
      if (/^basic /i.test(value)) text += Buffer.from(value.slice(6), "base64").toString("latin1");
    }
    this.#context.detector.find(Buffer.from(text, "latin1"), this.findings);
    return text.length;
  }

  async push(chunk: Buffer): Promise<void> {
    (this.#raw ??= this.#scan()).push(chunk);
    await this.#decoder?.push(chunk);
  }

  /** Must be called whatever happens, since a decoder holds a share of the run's budget. */
  async end(): Promise<void> {
    await this.#decoder?.end();
    this.#raw?.end();
    this.#decoded?.end();
  }

  #scan(): Scan {
    const [scan, check] = [this.#context.detector.scan(this.findings), this.#newCheck()];
    if (!check) return scan;
    this.#checks.push(check);
    return {
      push(bytes) {
        for (const reader of [scan, check]) reader.push(bytes);
      },
      end() {
        for (const reader of [scan, check]) reader.end();
      },
      isIncomplete: () => scan.isIncomplete(),
    };
  }
}
