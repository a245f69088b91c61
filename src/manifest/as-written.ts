import { checkDocument } from "./document.ts";
import { MANIFEST_FORMAT, mergeChecked } from "./load.ts";
import type { Locate } from "./problems.ts";
import type { Manifest, ManifestInput } from "./schema.ts";

export interface Written {
  manifest: ManifestInput;
  checked: Manifest;
  /** What its host paths start from. */
  directory: string;
  locate: Locate;
}

/** Checks a file, and gives it as it was written too, for a caller that adds to it. */
export async function loadAsWritten(file: string): Promise<Written> {
  const source = await checkDocument(file, MANIFEST_FORMAT, process.cwd());
  const { data, directory, locate } = source;
  return { checked: mergeChecked([source]), manifest: data as ManifestInput, directory, locate };
}
