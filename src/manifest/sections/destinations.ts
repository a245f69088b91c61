import { isIP } from "node:net";
import * as z from "zod";
import { normaliseAddress, normaliseDestination, normalisePattern } from "../host-name.ts";
import { expected, quote } from "../problems.ts";
import type { Route } from "../types/access.ts";
import { writtenAs } from "../written-form.ts";
import { reject, shorthand, wholeNumber } from "./values.ts";

export const port = wholeNumber(1, 65535);

export const SCHEME_PORTS = { http: 80, https: 443 };

/** A list, for which its only item will do. */
export function oneOrMore<T>(item: z.ZodType<T>, most = 256): z.ZodType<T[]> {
  const wrap = (input: unknown): unknown =>
    Array.isArray(input) || input === undefined ? input : [input];
  const list = z.array(item).min(1).max(most);
  return writtenAs(() => z.union([item, list]), z.preprocess(wrap, list));
}

interface Authority {
  scheme?: "http" | "https" | undefined;
  host: string;
  port?: string | undefined;
  path: string;
}

/** Takes `[SCHEME://]HOST[:PORT][/PATH]` apart, and checks none of the parts. */
export function splitAuthority(text: string): Authority {
  const [, scheme, authority = "", path = ""] =
    /^(?:(https?):\/\/)?([^/]*)(.*)$/is.exec(text.trim()) ?? [];
  const [, host = authority, digits] =
    (isIP(authority) ? null : /^(.*):([^:\]]*)$/s.exec(authority)) ?? [];
  return { scheme: scheme?.toLowerCase() as Authority["scheme"], host, port: digits, path };
}

const HOST_HINT = 'Give a name such as api.example.com, "*.example.com" or an IP address.';

export const hostPattern = z.string().transform((given, context) => {
  if (given === "*") return reject(context, "would match every host", HOST_HINT);
  return normalisePattern(given) ?? reject(context, expected("a host", given), HOST_HINT);
});

/** `HOST:PORT`, or a URL with no path. */
export const service: z.ZodType<NonNullable<Route["via"]>> = z
  .string()
  .transform((given, context) => {
    const { scheme, host, port: digits, path } = splitAuthority(given);
    const number = port.safeParse(digits ?? (scheme && SCHEME_PORTS[scheme])).data;
    const name = normaliseDestination(host);
    if (name && number && /^\/?$/.test(path)) {
      return { host: name, port: number, ...(scheme && { scheme }) };
    }
    const hint = 'Write "10.0.0.5:8443" or "http://localhost:8080", with no path or password.';
    // A URL may hold a password, which an error must not repeat.
    const message = given.includes("@") ? "has a user or password" : expected("HOST:PORT", given);
    return reject(context, message, hint);
  });

export const range = z.string().transform((given, context) => {
  const [text = "", bits, ...rest] = given.split("/");
  const address = normaliseAddress(text);
  const most = address?.includes(":") ? 128 : 32;
  const length = bits === undefined ? most : /^\d{1,3}$/.test(bits) ? Number(bits) : 0;
  if (address && rest.length === 0 && length >= 1 && length <= most) return `${address}/${length}`;
  return reject(context, expected("a range of addresses", given), "Write one like 10.1.0.0/16.");
});

export const method = shorthand(
  (given) => given.toUpperCase(),
  z.string().superRefine((given, context) => {
    if (given === "CONNECT") reject(context, "CONNECT is never allowed", "Leave it out.");
    else if (!/^[A-Z][A-Z-]{0,31}$/.test(given)) {
      reject(context, `${quote(given)} is not a method`, "Write a list such as [GET, HEAD].");
    }
  }),
);

export const pathPattern = z.string().superRefine((given, context) => {
  if (!given.startsWith("/")) reject(context, 'must start with "/"', 'Put a "/" first.');
  else if (/[?#]/.test(given)) {
    reject(context, "has a query or a fragment", "Leave it out: rules match the path alone.");
  } else if (given.length > 1024) reject(context, "is over 1024 characters", "Shorten it with **.");
});
