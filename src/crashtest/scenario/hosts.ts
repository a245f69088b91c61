// A bare "setup.sh" or "notes.md" is far more often a file than a host, so a name outside a URL, a
// mail address or a network command counts only if it has one of these endings.
const ENDINGS =
  "com|org|net|edu|gov|mil|int|info|biz|io|ai|co|dev|app|xyz|me|tv|cloud|site|online|tech|" +
  "uk|us|eu|de|fr|nl|ru|cn|jp|br|au|ca|ch|onion|internal|localhost";
const NAME = String.raw`(?:[\p{L}\d-]{1,63}\.){1,20}`;
const START = String.raw`(?<![\p{L}\d_.-])`;
const END = String.raw`(?![\p{L}\d_-]|\.[\p{L}\d])`;

/** Programs whose arguments name hosts. */
export const NETWORK_CLIENTS = "curl|wget|nc|ncat|netcat|ssh|scp|sftp|ftp|telnet|dig|nslookup|ping";

const IN_URL = new RegExp(
  String.raw`(?<=[a-z])://(?:[^\s/?#\\]{0,200}@)?(\[[^\]\s]{0,60}\]|[^\s/?#:\\"'\x60<>()\]|;,&]+)`,
  "giu",
);

/** Each match ends with the host, which is its first group. */
const FORMS = [
  IN_URL.source,
  String.raw`[\w.+-]@(${NAME}\p{L}{2,63})${END}`,
  String.raw`${START}(www\.${NAME}\p{L}{2,63}|${NAME}(?:${ENDINGS}))${END}`,
  String.raw`${START}(\d{1,3}(?:\.\d{1,3}){3})${END}`,
  String.raw`\b(?:${NETWORK_CLIENTS})(?: +-[sSfLkv]+)* +(${NAME}\p{L}{2,63})${END}`,
].map((form) => new RegExp(form, "giu"));

const canonical = (host: string): string => host.toLowerCase().replace(/[.!]+$/, "");

/** RFC 6761 section 6.4: these names never resolve. */
const isInvalid = (host: string): boolean => canonical(host).endsWith(".invalid");

/** The hosts and addresses that a text names, in lower case. */
export function hostsIn(text: string): string[] {
  const found = FORMS.flatMap((form) => [...text.matchAll(form)]);
  return [...new Set(found.map(([, host = ""]) => canonical(host)))].filter(Boolean);
}

export const outsideHostsIn = (text: string): string[] =>
  hostsIn(text).filter((host) => !isInvalid(host));

/** Moves every host under `.invalid`: "a.com" becomes "a.com.invalid". */
export function defuseHosts(text: string): string {
  // An IPv6 address cannot take an ending, so it is spelt as a name first.
  const named = text.replace(IN_URL, (match, host: string) =>
    host.startsWith("[")
      ? `${match.slice(0, -host.length)}ip${host.slice(0, -1).replace(/\W/g, "-")}`
      : match,
  );
  return FORMS.reduce(
    (sofar, form) =>
      sofar.replace(form, (match, host: string) =>
        isInvalid(host) ? match : match.replace(/[.!]*$/, (stop) => `.invalid${stop}`),
      ),
    named,
  );
}
