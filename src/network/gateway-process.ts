import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Enclosure } from "../host/enclosure.ts";
import { cacheOf } from "../host/precompiled.ts";
import { isWithin, systemFolders } from "../host/system-folders.ts";
import { FIRST_CHANNEL } from "../host/warden.ts";
import { TCP_PORT, UDP_PORT } from "./plan.ts";

const HEAP_MIB = 512;
const [LAUNCHER, SCRIPT] = ["/gateway/launch.cjs", "/gateway/main.cjs"];

/** The gateway's channels: to control, for its evidence, and to the uplink. */
export const GATEWAY_CHANNELS = 3;

/** On the stage, which the gateway does not see and only the run's own user can reach. */
export const UPLINK_SOCKET = "uplink";

/** In a run with services: where the gateway takes connections to them, and a porter its callers. */
export const SWITCHBOARD_SOCKET = "switchboard";
export const PORTER_SOCKET = "porter";

/** Whether a sandbox can call the run's services, and whether it is one itself. */
export type ServiceRole = "caller" | "service" | undefined;

export interface GatewayFiles {
  helper: string;
  script: string;
}

export interface Staged {
  /** Bubblewrap's arguments for the whole file system. */
  mounts: string[];
  uplinkListener: number;
  role: ServiceRole;
  /** The further descriptors of that role. */
  forServices: number[];
}

/**
 * Puts on the stage the few files that the gateway runs from, which may lie where its unprivileged
 * id cannot go.
 */
export async function stageGateway(
  enclosure: Enclosure,
  files: GatewayFiles,
  role: ServiceRole,
): Promise<Staged> {
  const sources = new Map([
    ["/gateway/bin/node", process.execPath],
    ["/gateway/helper", files.helper],
    [LAUNCHER, join(files.script, "../gateway-launch.cjs")],
    [SCRIPT, files.script],
    [cacheOf(SCRIPT), cacheOf(files.script)],
  ]);
  // Some builds of Node keep shared libraries beside them.
  const libraries = join(process.execPath, "../../lib");
  if (!isWithin(libraries, "/usr/lib")) {
    const loaded = readFileSync("/proc/self/maps", "utf8").includes(` ${libraries}/lib`);
    if (loaded) sources.set("/gateway/lib", libraries);
  }

  const binds = [...sources].map(async ([target, source], index) => {
    const place = `${enclosure.stage}/${index}`;
    if (source === libraries) mkdirSync(place);
    else writeFileSync(place, "");
    await enclosure.bind(source, String(index));
    return ["--ro-bind", String(index), target];
  });
  const mounts = [
    ...systemFolders().flatMap(({ path, linkTo }) =>
      linkTo === null ? ["--ro-bind", path, path] : ["--symlink", linkTo, path],
    ),
    ...["--ro-bind-try", "/etc/ld.so.cache", "/etc/ld.so.cache"],
    ...(await Promise.all(binds)).flat(),
    ...["--proc", "/proc", "--remount-ro", "/", "--chdir", "/"],
  ];
  const listen = (name: string): Promise<number> =>
    enclosure.warden.request("listen", "unix", name);
  const forServices = [
    ...(role ? [FIRST_CHANNEL + GATEWAY_CHANNELS, await listen(SWITCHBOARD_SOCKET)] : []),
    ...(role === "service" ? [await listen(PORTER_SOCKET)] : []),
  ];
  return { mounts, uplinkListener: await listen(UPLINK_SOCKET), role, forServices };
}

/** Starts the gateway in the warden's present network namespace. */
export async function startGateway(
  enclosure: Enclosure,
  { mounts, uplinkListener, role, forServices }: Staged,
): Promise<void> {
  const { warden } = enclosure;
  const listeners = await Promise.all([
    warden.request("listen", "udp", UDP_PORT),
    warden.request("listen", "tcp", TCP_PORT),
  ]);
  const node = ["/gateway/bin/node", `--max-old-space-size=${HEAP_MIB}`, LAUNCHER, SCRIPT];
  await enclosure.confine(
    // Without a time zone, Node's first date has ICU open every file under /usr/share/zoneinfo.
    [...mounts, "--setenv", "TZ", "UTC"],
    ["/gateway/helper", role === "service" ? "porter" : "gateway", ...node],
    [
      FIRST_CHANNEL,
      FIRST_CHANNEL + 1,
      ...listeners,
      FIRST_CHANNEL + 2,
      uplinkListener,
      ...forServices,
    ],
  );
}
