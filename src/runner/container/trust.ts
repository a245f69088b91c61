import { existsSync, readdirSync, readFileSync, realpathSync } from "node:fs";
import { join, relative } from "node:path";
import { ifVisible } from "../../host/processes.ts";
import { isWithin } from "../../host/system-folders.ts";
import { javaKeyStore } from "../java-key-store.ts";
import { searchPath } from "./host-image.ts";
import type { Entry } from "./layout.ts";

export const BUNDLE = "/etc/ssl/certs/ca-certificates.crt";
export const LOCAL_ROOTS = "/etc/ssl/certs/local-roots.pem";
export const JAVA_STORE = "/etc/ssl/certs/java/cacerts";
const JDK_PARENTS = ["/usr/lib/jvm", "/usr/java", "/usr/local", "/opt", "/opt/java"];
export const JDK_SECURITY = ["lib/security", "jre/lib/security", "lib/jvm/lib/security"];

/**
 * For clients that carry their own roots. Every sandbox has these, whatever its network, as many
 * company machines do, so they say nothing of being watched.
 */
export const TRUST_VARIABLES = {
  SSL_CERT_FILE: BUNDLE,
  REQUESTS_CA_BUNDLE: BUNDLE,
  NODE_EXTRA_CA_CERTS: LOCAL_ROOTS,
};

/** Where, inside, the JDKs among `shown` keep their trust stores. */
function javaStores(shown: readonly Entry[]): string[] {
  const folders = shown.flatMap((entry) => (entry.kind === "folder" ? [entry] : []));
  const homes = [
    ...folders.flatMap(({ source, lent }) => (lent ? [source] : [])),
    ...searchPath()
      .filter((folder) => existsSync(`${folder}/java`))
      .map((folder) => join(realpathSync.native(`${folder}/java`), "../..")),
    ...JDK_PARENTS.filter(existsSync).flatMap((parent) =>
      (ifVisible(() => readdirSync(parent)) ?? []).map((name) => `${parent}/${name}`),
    ),
  ];
  const stores = [...new Set(homes)]
    .flatMap((home) => JDK_SECURITY.map((folder) => `${home}/${folder}`))
    .filter((folder) => existsSync(`${folder}/cacerts`))
    .map((folder) => `${realpathSync.native(folder)}/cacerts`)
    .flatMap((store) =>
      folders
        .filter(({ source }) => isWithin(store, source))
        .map(({ source, target }) => join(target, relative(source, store))),
    );
  return [...new Set([JAVA_STORE, ...stores])];
}

/** Adds the run's authority to the trust stores of the clients among `shown`. */
export function trustFiles(authority: string | null, shown: readonly Entry[]): Entry[] {
  const local: Entry = { kind: "text", target: LOCAL_ROOTS, content: authority ?? "" };
  if (authority === null) return [local];
  const bundle = `${ifVisible(() => readFileSync(BUNDLE, "latin1")) ?? ""}${authority}`;
  // The option that names another store makes every JVM print a line, so its own is replaced.
  const store = javaKeyStore(bundle);
  return [
    local,
    { kind: "text", target: BUNDLE, content: bundle },
    ...javaStores(shown).map((target): Entry => ({ kind: "text", target, content: store })),
  ];
}
