import { join } from "node:path";

// Every command asks whether its home belongs to a site, so this file stays light.

/** The folder that makes a home one of a site's. */
export function siteFolder(home: string): string {
  return join(home, "site");
}

export function siteFile(home: string, name: keyof typeof FILES): string {
  return join(siteFolder(home), FILES[name]);
}

const FILES = {
  role: "role.json",
  authority: "authority.pem",
  /** The private key and its certificate in one file, so that both change in one rename. */
  identity: "identity.pem",
  revocations: "revocations.json",
};
