import { loadOperator, type Operator } from "../../control/operator/operator.ts";
import { quarantinedRuns } from "../../control/quarantine.ts";
import { FumehoodError } from "../../errors/error.ts";
import { loadOrCreateSealKey } from "../../evidence/keys.ts";
import { formatSize, parseDuration, parseSize } from "../../manifest/units.ts";
import { Archive } from "../../store/archive/archive.ts";
import { backendsOf } from "../../store/backends.ts";
import { custodies } from "../../store/inventory.ts";
import { prune as pruneHome } from "../../store/prune.ts";
import type { Context } from "../context.ts";
import { parseFlag } from "../parse-flag.ts";
import { plural, print } from "../terminal.ts";

interface Flags {
  olderThan?: string;
  keep?: string;
  maxSize?: string;
  dryRun?: true;
}

const parseCount = (text: string): number | null => (/^\d+$/.test(text) ? Number(text) : null);

export async function prune(context: Context, flags: Flags): Promise<number> {
  const given = {
    olderThanMs: parseFlag("--older-than", flags.olderThan, parseDuration, "30d"),
    keep: parseFlag("--keep", flags.keep, parseCount, "100"),
    maxBytes: parseFlag("--max-size", flags.maxSize, parseSize, "10GiB"),
  };
  const home = await context.settledHome();
  const retention = Object.values(given).some((rule) => rule !== undefined)
    ? given
    : await policyRetention(context);
  const { archive } = await backendsOf(home);
  // A run that is live now may be sealed before the pruning begins.
  const live = archive ? [...custodies(home).keys()] : [];
  const unarchived = archive ? await new Archive(home, archive).waiting() : [];
  const spare = new Set([
    ...quarantinedRuns(home).map(({ runId }) => runId),
    ...live,
    ...unarchived,
  ]);
  const key = await loadOrCreateSealKey(home.keys);
  const { pruned, kept } = await pruneHome(home, key, retention, { dryRun: flags.dryRun, spare });
  const size = formatSize(pruned.reduce((sum, { bytes }) => sum + bytes, 0));
  for (const { runId } of pruned) print(runId);
  const [verb, other] = flags.dryRun ? ["Would delete", "keep"] : ["Deleted", "kept"];
  print(`${verb} ${plural(pruned.length, "bundle")} (${size}), and ${other} ${kept}.`);
  if (unarchived.length > 0) {
    print(
      `Spared ${unarchived.length} that the archive lacks. Send them with: fumehood archive push`,
    );
  }
  return 0;
}

async function policyRetention({ home, installation }: Context): Promise<Operator["retention"]> {
  const { retention, unreadable: [problem] = [] } = await loadOperator(home, installation.version);
  if (!problem) return retention;
  throw new FumehoodError("bad-policy", problem.detail, {
    hint: "Mend the policy, or give the rule as a flag. Nothing was deleted.",
  });
}
