// What the benchmarks that stand beside another program share.
import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { npmPackages } from "../scripts/outside.js";
import { median } from "./rig.js";

const SRT = "@anthropic-ai/sandbox-runtime";
export const SRT_VERSION = "0.0.84";

export const run = promisify(execFile);

/** How many milliseconds `work` takes. */
export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** Takes the contenders in turn, so that a change in the machine's mood hits them all. */
export async function race(contenders, rounds) {
  const times = contenders.map(() => []);
  for (let round = -2; round < rounds; round++) {
    for (const [index, contender] of contenders.entries()) {
      const ms = await timed(contender);
      if (round >= 0) times[index].push(ms);
    }
  }
  return times.map(median);
}

/**
 * Gives `work` the folder of Anthropic's sandbox-runtime (srt) and a scratch folder. For each
 * command srt's library searches the working folder, so that is an empty one: the fair case.
 */
export async function withSrt(work) {
  const srt = join(await npmPackages(`${SRT}@${SRT_VERSION}`), "node_modules", SRT);
  const folder = mkdtempSync(join(tmpdir(), "fumehood-bench-"));
  const origin = process.cwd();
  process.chdir(mkdtempSync(join(folder, "empty-")));
  try {
    return await work(srt, folder);
  } finally {
    process.chdir(origin);
    rmSync(folder, { recursive: true, force: true });
  }
}

/** Gives `work` a function that runs `true` through srt's library, which always uses a shell. */
export async function withSrtLibrary(srt, work) {
  const { SandboxManager } = await import(join(srt, "dist/index.js"));
  await SandboxManager.initialize({
    network: { allowedDomains: [], deniedDomains: [] },
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
  });
  // srt starts bash, which reads ~/.bashrc if its input is a socket. That can take 200 ms.
  const env = { PATH: process.env.PATH, HOME: process.cwd() };
  try {
    return await work(async () =>
      run("/bin/sh", ["-c", await SandboxManager.wrapWithSandbox("true")], { env }),
    );
  } finally {
    await SandboxManager.reset();
  }
}
