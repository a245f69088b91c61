import { unescape } from "node:querystring";
import type { Secret } from "../../../contracts/gateway.ts";
import type { Header } from "../../http/request.ts";

// A host that is trusted with a secret also serves other people's accounts. So a request to it may
// sign in with the run's own secret, and with nothing else.

/** The last is GitLab's. */
const REPLACED_IN = ["authorization", "x-api-key", "api-key", "private-token"];

const CREDENTIAL_HEADER =
  /(?:^|[-_])(?:auth|authorization|authentication|(?:api|access|auth)?(?:token|key)|secret|password|credentials?|signature|jwt)(?:$|[-_])/i;
const HARMLESS_HEADER =
  /^(?:sec-websocket-key|npm-auth-type)$|idempotency|[cx]srf|^x-amz-server-side-encryption/i;

/** Matched against a name in lower case, without its punctuation. */
const CREDENTIAL_PARAMETER =
  /^(?:key|auth|authorization|token|jwt|sig|pwd|passwd)$|(?:api|access|app|auth|subscription|secret)key(?:id)?$|(?:access|api|auth|bearer|id|job|oauth|private|refresh|security|session)token$|(?:secret|password|credentials?|signature)$/;

/** Servers take a token as either half of Basic credentials, so the other half must be no token. */
const PLAIN_USER = /^(?:[\w.-]{0,24}|[\w.+-]{1,64}@[\w.-]{1,128})$/;
const PLAIN_PASSWORD = /^(?:x?|x-oauth-basic|api_token)$/i;

/** The look behind keeps the search linear in a long run of "=". */
const PADDING = /(?<!=)=+$/;

export interface Sender {
  secrets: readonly Secret[];
  /** Whether the host set this `name=value` itself. */
  ownsCookie(pair: string): boolean;
}

/** Names the first field that carries a credential other than one of the host's placeholders. */
export function foreignInHeaders(headers: Header[], sender: Sender): string | null {
  for (const [key, value] of headers) {
    const name = key.toLowerCase();
    if (name === "cookie") {
      const pairs = value.split(";").filter((pair) => pair.trim() !== "");
      if (!pairs.every((pair) => sender.ownsCookie(pair))) return "a cookie that it did not set";
    } else if (name === "sec-websocket-protocol") {
      // Browsers cannot set headers on a WebSocket, so some services take a key here.
      if (/key|token|bearer|auth/i.test(value)) return `the header ${name}`;
    } else if (CREDENTIAL_HEADER.test(name) && !HARMLESS_HEADER.test(name)) {
      const empty = /^(?:bearer)?$/i.test(value);
      if (!empty && withRealValue(value, sender.secrets) === null) return `the header ${name}`;
    }
  }
  return null;
}

/** As `foreignInHeaders`, for a query or a form. */
export function foreignInParameters(text: string, secrets: readonly Secret[]): string | null {
  if (!text.includes("=")) return null;
  for (const parameter of text.split(/[&;?]/)) {
    const [, key = "", value = ""] = /^([\w.%+[\] -]{1,200})=(.+)$/s.exec(parameter) ?? [];
    if (!isCredentialName(key)) continue;
    if (!secrets.some(({ placeholder }) => placeholder === value)) return `the parameter ${key}`;
  }
  return null;
}

/** The name of a parameter or a field, which may have percent escapes. */
export function isCredentialName(name: string): boolean {
  const letters = unescape(name)
    .toLowerCase()
    .replace(/[^a-z]/g, "");
  return CREDENTIAL_PARAMETER.test(letters);
}

export function replacePlaceholders(headers: Header[], secrets: readonly Secret[]): Header[] {
  return headers.map(([name, value]) => [
    name,
    (REPLACED_IN.includes(name.toLowerCase()) && withRealValue(value, secrets)) || value,
  ]);
}

/** Null unless the field is a placeholder and nothing more, but for a scheme or a user's name. */
function withRealValue(field: string, secrets: readonly Secret[]): string | null {
  const realOf = (text: string): string | undefined =>
    secrets.find(({ placeholder }) => placeholder === text)?.value;
  const [, scheme = "", token = ""] = /^([a-z][\w-]{0,19} +)?(\S+)$/i.exec(field) ?? [];
  const real = realOf(token);
  if (real !== undefined) return scheme + real;
  if (scheme.trim().toLowerCase() !== "basic") return null;

  const decoded = Buffer.from(token, "base64").toString("latin1");
  const [, user = "", password = ""] = /^([^:]*):(.*)$/s.exec(decoded) ?? [];
  // Node's decoder skips what is not base64, where a server's might read another credential.
  if (btoa(decoded).replace(PADDING, "") !== token.replace(PADDING, "")) return null;
  const [realUser, realPassword] = [realOf(user), realOf(password)];
  const isOwn = realUser
    ? realPassword !== undefined || PLAIN_PASSWORD.test(password)
    : realPassword !== undefined && PLAIN_USER.test(user);
  return isOwn ? scheme + btoa(`${realUser ?? user}:${realPassword ?? password}`) : null;
}
