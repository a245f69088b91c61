import { randomInt } from "node:crypto";
import { accessSync, constants, readFileSync } from "node:fs";
import { release } from "node:os";
import { join } from "node:path";
import { FumehoodError } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { requireHelper } from "./helper-check.ts";
import { ifVisible } from "./processes.ts";
import { userNamespaceBan } from "./user-namespaces.ts";

// Never the user's PATH: it may name the workspace, and these programs run outside the sandbox.
const SYSTEM_PATH = ["/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/local/sbin", "/usr/local/bin"];

const PACKAGES = {
  bwrap: "bubblewrap",
  ip: "iproute2",
  nft: "nftables",
  find: "findutils",
  xargs: "findutils",
  cp: "coreutils",
  tar: "tar",
  chmod: "coreutils",
  chown: "coreutils",
  "qemu-system-x86_64": "qemu-system-x86",
  "qemu-img": "qemu-utils",
  sqfstar: "squashfs-tools",
  mke2fs: "e2fsprogs",
};

export type SystemProgram = keyof typeof PACKAGES;

/** Process limits count per user namespace since this version, and network cookies exist. */
const OLDEST_KERNEL = [5, 14] as const;

/** No account manager hands out ids in this range (see systemd's UIDS-GIDS). */
const UNUSED_IDS = { first: 0x7000_0000, end: 0x7ffe_0000 };

export function isExecutable(path: string): boolean {
  return ifVisible(() => accessSync(path, constants.X_OK) ?? true) ?? false;
}

export function findSystemProgram(name: string): string | undefined {
  return SYSTEM_PATH.map((folder) => join(folder, name)).find(isExecutable);
}

export function kernelIsAtLeast(major: number, minor: number): boolean {
  const [ours = 0, ourMinor = 0] = release().split(/\D/).map(Number);
  return ours > major || (ours === major && ourMinor >= minor);
}

/**
 * Picks the host id for a run that root starts, from the text of /proc/self/uid_map. Null means
 * that this "root" is an ordinary user outside, and 0 that there is no other id to be had.
 */
export function chooseUnprivilegedId(uidMap: string): number | null {
  const ranges = uidMap
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/).map(Number))
    .map(([inside = 0, outside = 0, count = 0]) => ({ inside, outside, end: inside + count }));
  const has = (id: number): boolean => ranges.some(({ inside, end }) => inside <= id && id < end);
  const fresh = randomInt(UNUSED_IDS.first, UNUSED_IDS.end);
  const id = [fresh, 65534].find(has);
  return id ?? (ranges.some(({ outside }) => outside === 0) ? 0 : null);
}

/** The machine, as one run uses it. */
export class Host {
  readonly helper: string;
  /** The uid and gid that a run started by root drops to. Null if there is nothing to drop. */
  readonly unprivilegedId: number | null;

  constructor(helper: string) {
    this.helper = helper;
    this.unprivilegedId =
      process.platform === "linux" && process.geteuid?.() === 0
        ? chooseUnprivilegedId(readFileSync("/proc/self/uid_map", "latin1"))
        : null;
  }

  program(name: SystemProgram): string {
    const path = findSystemProgram(name);
    if (path) return path;
    throw new FumehoodError("unsupported-host", `${name} is not installed`, {
      hint: `Install it with: sudo apt-get install ${PACKAGES[name]}`,
    });
  }

  /** What can be told without making anything. */
  inspect(): Check[] {
    const ban = userNamespaceBan();
    const rootOnly = this.unprivilegedId === 0;
    return [
      check("kernel", kernelIsAtLeast(...OLDEST_KERNEL), `Linux ${release()}`, {
        hint: `Use Linux ${OLDEST_KERNEL.join(".")} or later.`,
      }),
      attempt("native helper", () => requireHelper(this.helper)),
      check("user namespaces", !ban, "not turned off", ban ?? {}),
      check("unprivileged id", !rootOnly, "the workload will not be root on the host", {
        detail: "this user namespace maps no id but root",
        hint: "Run fumehood as an ordinary user, or outside this user namespace.",
      }),
    ];
  }

  inspectProgram(name: SystemProgram): Check {
    return attempt(name, () => this.program(name));
  }
}

function check(name: string, ok: boolean, detail: string, failure: Partial<Check>): Check {
  return { name, ok, detail, ...(ok ? {} : failure) };
}

/** A check that passes with what `inspect` returns, and fails with what it throws. */
export function attempt(name: string, inspect: () => string): Check {
  try {
    return { name, ok: true, detail: inspect() };
  } catch (error) {
    return failedCheck(name, error);
  }
}

export function failedCheck(name: string, error: unknown): Check {
  const hint = error instanceof FumehoodError ? error.hint : undefined;
  const detail = error instanceof Error ? error.message : String(error);
  return { name, ok: false, detail, ...(hint === undefined ? {} : { hint }) };
}
