import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { writeAtomically } from "../control/operator/stored.ts";
import { OWNER_ONLY } from "../store/home.ts";
import { SITE_MARKER } from "../store/site-marker.ts";
import { loadSiteConfig } from "./config.ts";
import { siteFile, siteFolder } from "./layout.ts";
import { SiteAuthority } from "./pki/authority.ts";
import { encodeRole, nameOf, rolesOf } from "./role.ts";
import { unitFor, workerUnit } from "./units.ts";

export const CONFIG_FILE = "site.yaml";

export interface Made {
  host: string;
  home: string;
  /** False if the host already had its key, which is then neither read nor changed. */
  isNew: boolean;
}

/** Where a site's folder has the home of "control", "router" or a runner. */
export function homeIn(folder: string, host: string): string {
  return join(folder, host === "control" || host === "router" ? host : `runners/${host}`);
}

/**
 * Writes a home for each host of the folder's site.yaml. It can be repeated after a change: a new
 * host gets a key, and one that is no longer listed is revoked.
 */
export async function initSite(folder: string): Promise<{ made: Made[]; revoked: string[] }> {
  const roles = rolesOf(await loadSiteConfig(join(folder, CONFIG_FILE)));
  const authority = await SiteAuthority.open(folder, { create: true });
  await writeFile(join(folder, SITE_MARKER), "");
  const known = authority.hosts;
  const revoked = known.filter((host) => !roles.map(nameOf).includes(host));
  for (const host of revoked) await authority.withdraw(host, "revoked");

  const { revocations } = authority;
  const made: Made[] = [];
  for (const role of roles) {
    const host = nameOf(role);
    const [home, isNew] = [homeIn(folder, host), !known.includes(host)];
    await mkdir(siteFolder(home), { recursive: true, mode: OWNER_ONLY.folder });
    const files = {
      [siteFile(home, "role")]: encodeRole(role),
      [siteFile(home, "authority")]: authority.certificate,
      [siteFile(home, "revocations")]: revocations,
      [join(siteFolder(home), `fumehood-${role.role}.service`)]: unitFor(role.role),
      ...(host === "control" && {
        [join(siteFolder(home), "fumehood-worker@.service")]: workerUnit(),
      }),
      ...(isNew && { [siteFile(home, "identity")]: await authority.newIdentity(host) }),
    };
    await Promise.all(Object.entries(files).map(([file, text]) => writeAtomically(file, text)));
    made.push({ host, home, isNew });
  }
  return { made, revoked };
}
