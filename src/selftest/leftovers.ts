import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import { FumehoodError } from "../errors/error.ts";
import { readLedger } from "../host/ledger.ts";
import { reclaim } from "../host/reclaim.ts";

/** A cgroup is the one thing of a run that outlives its killed owner. The ledgers are in `folder`. */
export async function removeCgroups(folder: string, helper: string): Promise<void> {
  const cgroups = (await readdir(folder, { recursive: true }))
    .filter((path) => basename(path) === "runner.jsonl")
    .flatMap((path) => readLedger(join(folder, path)))
    .filter(({ kind }) => kind === "cgroup");
  const left = (await reclaim(cgroups, helper)).filter(({ ok }) => !ok);
  if (left.length === 0) return;
  throw new FumehoodError("harness-fault", left.map(({ detail }) => detail).join("; "), {
    hint: `Remove that cgroup, and then ${folder}.`,
  });
}
