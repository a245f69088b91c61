import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { ifVisible } from "../../host/processes.ts";
import { isWithin, systemFolders } from "../../host/system-folders.ts";
import { HOME } from "../../manifest/places.ts";
import type { Entry, HostView } from "./layout.ts";

// `image: host`: the host's programs and libraries. The rest of /etc says who the host is and may
// hold credentials, so only what programs need in order to start is taken from it.

const ETC_FOLDERS = /^(alternatives|fonts|terminfo|perl|chromium(\.d)?|java-.*|python3.*)$/;
const ETC_FILES = [
  ...["ld.so.cache", "os-release", "debian_version", "lsb-release", "locale.alias"],
  ...["mime.types", "protocols", "services", "shells", "inputrc", "ssl/openssl.cnf"],
];
export const STANDARD_PATH = [
  "/usr/local/sbin",
  "/usr/local/bin",
  "/usr/sbin",
  "/usr/bin",
  "/sbin",
  "/bin",
];

export const USER = "user";

function userHome(): string | undefined {
  const home = ifVisible(() => realpathSync.native(homedir()));
  // Some service accounts have a home such as /usr/sbin.
  const isSystem = STANDARD_PATH.some((folder) => home !== undefined && isWithin(folder, home));
  return isSystem ? undefined : home;
}

/** Whether the image shows this real host path as it is. */
export function inHostImage(path: string): boolean {
  return isShown(path, userHome());
}

function isShown(path: string, home: string | undefined): boolean {
  const folders = [...systemFolders().map((folder) => folder.path), "/opt"];
  return folders.some((folder) => isWithin(path, folder)) && !(home && isWithin(path, home));
}

/** The folders of the user's PATH that the image has, then the standard ones. */
export function searchPath(): string[] {
  const home = userHome();
  const own = (process.env["PATH"] ?? "").split(":").filter((folder) => {
    if (!isShown(folder, home)) return false;
    const real = ifVisible(() => realpathSync.native(folder));
    return real !== undefined && isShown(real, home);
  });
  return [...new Set([...own, ...STANDARD_PATH])];
}

function publicFile(path: string): Entry[] {
  const stat = ifVisible(() => statSync(path, { throwIfNoEntry: false }));
  const isPublic = stat?.isFile() && (stat.mode & 0o004) !== 0;
  return isPublic ? [{ kind: "text", target: path, content: readFileSync(path) }] : [];
}

/** ICU takes the zone's name from the link. Given a copy, it compares that with every zone. */
function timeZone(): Entry[] {
  const target = "/etc/localtime";
  const to = ifVisible(() => realpathSync.native(target));
  return to !== undefined && inHostImage(to) ? [{ kind: "link", target, to }] : publicFile(target);
}

export function hostImage(view: HostView): Entry[] {
  const home = userHome();
  const folders = [
    ...systemFolders().map((folder) => folder.path),
    ...["/opt", "/etc/ssl/certs"],
    ...readdirSync("/etc").flatMap((name) => (ETC_FOLDERS.test(name) ? `/etc/${name}` : [])),
  ];
  return [
    ...folders.flatMap((path) => view.show(path, path, false, home ? [home] : [])),
    ...ETC_FILES.flatMap((name) => publicFile(`/etc/${name}`)),
    ...timeZone(),
    ...["/proc", "/dev", "/sys", "/run"].map((target): Entry => ({ kind: "empty", target })),
    { kind: "link", target: "/var/tmp", to: "../tmp" },
  ];
}

/** The files that say who and where the sandbox is. */
export function identityFiles(hostname: string, resolver: string | null): Entry[] {
  const files = {
    passwd: [
      "root:x:0:0:root:/root:/bin/sh",
      `${USER}:x:1000:1000::${HOME}:/bin/sh`,
      "nobody:x:65534:65534:nobody:/nonexistent:/usr/sbin/nologin",
    ],
    group: ["root:x:0:", `${USER}:x:1000:`, "nogroup:x:65534:"],
    hostname: [hostname],
    hosts: ["127.0.0.1 localhost", "::1 localhost", `127.0.1.1 ${hostname}`],
    "nsswitch.conf": ["passwd: files", "group: files", "hosts: files dns"],
    "resolv.conf": resolver === null ? [] : [`nameserver ${resolver}`],
  };
  return Object.entries(files).map(([name, lines]) => ({
    kind: "text",
    target: `/etc/${name}`,
    content: lines.map((line) => `${line}\n`).join(""),
  }));
}
