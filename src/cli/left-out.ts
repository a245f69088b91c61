import { isLoss, type Skipped } from "../evidence/changes.ts";
import type { Redaction } from "../evidence/redaction.ts";
import { EXIT } from "./exit-codes.ts";
import { complain } from "./terminal.ts";

/** Says what a patch or an export lacks. Only the loss of a file's content is a failure. */
export function reportLeftOut(result: {
  redacted: readonly Redaction[];
  skipped: readonly Skipped[];
}): number {
  const { redacted, skipped } = result;
  for (const [index, { path, names }] of redacted.entries()) {
    const hint = index === redacted.length - 1 ? "Pass --raw for the exact bytes." : undefined;
    complain(`redacted in ${JSON.stringify(path)}: ${names.join(", ")}`, hint);
  }
  for (const { path, why } of skipped) complain(`left out ${JSON.stringify(path)}: ${why}`);
  return skipped.some(isLoss) ? EXIT.failed : 0;
}
