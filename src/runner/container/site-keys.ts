import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, relative } from "node:path";
import { text } from "node:stream/consumers";
import { FumehoodError } from "../../errors/error.ts";
import type { Host } from "../../host/host.ts";
import { isWithin } from "../../host/system-folders.ts";
import { SITE_MARKER } from "../../store/site-marker.ts";

/** The hosts of a site on one machine have their `$TMPDIR` in its folder, and no key is in there. */
export function isInSiteFolder(path: string): boolean {
  if (existsSync(join(path, SITE_MARKER))) return true;
  return path !== "/" && path !== tmpdir() && isInSiteFolder(dirname(path));
}

/** Where the site folders beneath `source` would appear, if it were shown at `target`. */
export async function siteFoldersIn(source: string, target: string, host: Host): Promise<string[]> {
  const find = spawn(host.program("find"), [source, "-name", SITE_MARKER, "-printf", "%h\\0"], {
    stdio: ["ignore", "pipe", "ignore"],
    env: {},
  });
  // It fails for a folder that it cannot read, and the workload cannot read that one either.
  const [listing] = await Promise.all([text(find.stdout), once(find, "close")]);
  if (find.signalCode) {
    const detail = `the search of ${source} for a site's keys was ended by ${find.signalCode}`;
    throw new FumehoodError("harness-fault", detail, { hint: "Try again." });
  }
  const folders = listing.split("\0").slice(0, -1);
  if (folders.some((it) => it === source || it.includes("\uFFFD"))) {
    throw new FumehoodError("refused", `${source} has a site's keys where they cannot be hidden`, {
      hint: "Move the site's folder elsewhere.",
    });
  }
  return folders
    .filter((it) => !folders.some((other) => other !== it && isWithin(it, other)))
    .map((it) => join(target, relative(source, it)));
}
