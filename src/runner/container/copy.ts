import { spawn } from "node:child_process";
import { once } from "node:events";
import { lstat, readdir } from "node:fs/promises";
import { createInterface } from "node:readline";
import { FumehoodError } from "../../errors/error.ts";
import type { Host } from "../../host/host.ts";
import { escapeText } from "../../policy/escape.ts";
import { SITE_MARKER } from "../../store/site-marker.ts";

const PAGE_BYTES = 4096;

export interface Survey {
  entries: number;
  /** The files' lengths, holes included. */
  apparentBytes: number;
  /** About what a copy takes in memory. */
  allocatedBytes: number;
  /** Each "uid:gid" that owns something. */
  owners: Set<string>;
  /** False if there is a device, or something that this user cannot read. */
  copyable: boolean;
  /** True if a site's folder of keys lies in it. */
  hasSite: boolean;
}

/** Measures a folder without following a link or opening a file. */
export async function survey(folder: string, host: Host): Promise<Survey> {
  const readable = ["(", "-type", "l", "-o", "-readable", ")", "-printf", "r", "-o", "-true"];
  const marker = ["(", "-name", SITE_MARKER, "-printf", String.raw`site\n`, "-o", "-true", ")"];
  const format = [...marker, "(", ...readable, ")", "-printf", String.raw`%y %U:%G %s %b\n`];
  const find = spawn(host.program("find"), [folder, ...format], {
    stdio: ["ignore", "pipe", "ignore"],
    env: {},
  });
  const result = {
    entries: 0,
    apparentBytes: 0,
    allocatedBytes: 0,
    copyable: true,
    hasSite: false,
  };
  const owners = new Set<string>();
  createInterface(find.stdout).on("line", (line) => {
    if (line === "site") return void (result.hasSite = true);
    const [type = "", owner = "", size, blocks] = line.split(" ");
    owners.add(owner);
    result.entries += 1;
    result.copyable &&= /^r[^bc]$/.test(type);
    if (type !== "rf") return;
    result.apparentBytes += Number(size);
    result.allocatedBytes += Math.ceil((Number(blocks) * 512) / PAGE_BYTES) * PAGE_BYTES;
  });
  const [code] = await once(find, "close");
  return { ...result, owners, copyable: result.copyable && code === 0 };
}

async function run(argv: [string, ...string[]], input: Buffer): Promise<void> {
  const child = spawn(argv[0], argv.slice(1), { stdio: ["pipe", "ignore", "pipe"], env: {} });
  let complaint = "";
  child.stderr.on("data", (chunk: Buffer) => (complaint ||= chunk.toString().trim()));
  child.stdin.on("error", (error) => (complaint ||= error.message)).end(input);
  const [code] = await once(child, "close");
  if (code === 0) return;
  throw new FumehoodError(
    "refused",
    `cannot copy into the sandbox: ${escapeText(complaint, 500)}`,
    {
      hint: "Make the file readable, or move it out of the folder.",
    },
  );
}

/** Copies a folder's contents beneath those that `target` has already, which win. */
export async function copyUnder(source: Buffer, target: string, host: Host): Promise<void> {
  const planted = await readdir(target);
  const fresh: Buffer[] = [];
  for (const name of await readdir(source, "buffer")) {
    const from = Buffer.concat([source, Buffer.from("/"), name]);
    const clash = planted.find((it) => name.equals(Buffer.from(it)));
    if (clash === undefined) {
      fresh.push(from, Buffer.of(0));
      continue;
    }
    const [theirs, ours] = await Promise.all([lstat(from), lstat(`${target}/${clash}`)]);
    if (theirs.isDirectory() && ours.isDirectory()) {
      await copyUnder(from, `${target}/${clash}`, host);
    }
  }
  if (fresh.length === 0) return;
  // A name need not be UTF-8, which Node's arguments must be.
  const cp = [host.program("cp"), "-RP", "--preserve=mode,timestamps,links", "--sparse=always"];
  await run([host.program("xargs"), "-0", ...cp, "-t", target, "--"], Buffer.concat(fresh));
}

/** Gives a tree to the workload's id, if that is not this process's own. */
export async function handOver(path: string, host: Host): Promise<void> {
  const id = host.unprivilegedId;
  if (id !== null) await run([host.program("chown"), "-RhP", `+${id}:+${id}`, path], Buffer.of());
}
