import { exportFiles } from "../../evidence/export.ts";
import type { Context } from "../context.ts";
import { reportLeftOut } from "../left-out.ts";
import { plural, print } from "../terminal.ts";

export async function exportRun(
  context: Context,
  name: string,
  folder: string,
  flags: { raw?: true },
): Promise<number> {
  const bundle = await context.sealedBundle(name);
  const { written, ...leftOut } = await exportFiles(bundle, folder, flags);
  print(
    `Wrote ${plural(written, "file")} to ${folder}. The workload made them: read before you run.`,
  );
  return reportLeftOut(leftOut);
}
