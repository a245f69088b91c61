import { createHash } from "node:crypto";

const MAX_COOKIES = 4096;

/** Knows which cookies a secret's hosts have set in this run. It keeps only their digests. */
export class CookieJar {
  readonly #known = new Set<string>();

  /** Takes the value of one Set-Cookie field (RFC 6265, section 5.2). */
  remember(host: string, field: string): void {
    const [pair = "", ...attributes] = field.split(";");
    const domain = attributes
      .map((attribute) => /^\s*domain\s*=\s*\.?(\S+)\s*$/i.exec(attribute)?.[1]?.toLowerCase())
      .findLast(Boolean);
    const key = keyOf(domain && `.${host}`.endsWith(`.${domain}`) ? `.${domain}` : host, pair);
    this.#known.delete(key);
    this.#known.add(key);
    const [oldest = ""] = this.#known;
    if (this.#known.size > MAX_COOKIES) this.#known.delete(oldest);
  }

  /** Takes one `name=value`. */
  has(host: string, pair: string): boolean {
    const labels = host.split(".");
    const scopes = [host, ...labels.map((_, index) => `.${labels.slice(index).join(".")}`)];
    return scopes.some((scope) => this.#known.has(keyOf(scope, pair)));
  }
}

function keyOf(scope: string, pair: string): string {
  // Without the look behind, each space of a long run would start a search through the rest.
  const tidy = pair.trim().replace(/(?<!\s)\s*=\s*/, "=");
  return createHash("sha256").update(`${scope} ${tidy}`).digest("base64");
}
