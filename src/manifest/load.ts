import { checkDocument, type DocumentFormat, type Source } from "./document.ts";
import {
  GENERAL_HINT,
  fileLayer,
  isProse,
  isText,
  objectLayer,
  soughtAt,
  type Layer,
} from "./layer.ts";
import { mergeLayers } from "./merge.ts";
import { check, refusal, type Checked, type Locate } from "./problems.ts";
import type { Manifest, ManifestInput } from "./schema.ts";

export const MANIFEST_FORMAT: DocumentFormat<Layer> = {
  schema: fileLayer,
  code: "bad-manifest",
  hint: GENERAL_HINT,
  verbatim: isText,
  prose: isProse,
  sought: soughtAt,
};

type CheckedLayer = Source & { checked: Checked<Layer> };

const locate: Locate = () => "command line";

/** Reads a manifest file, if there is one, and lays the command line's settings over it. */
export async function loadManifest(
  file: string | undefined,
  overrides: ManifestInput,
  cwd: string,
): Promise<Manifest> {
  const sources: CheckedLayer[] = [];
  if (file !== undefined) sources.push(await checkDocument(file, MANIFEST_FORMAT, cwd));
  sources.push({ directory: cwd, locate, checked: check(objectLayer, overrides, locate) });
  return mergeChecked(sources);
}

/** Refuses with the problems of all the layers together. */
export function mergeChecked(sources: readonly CheckedLayer[]): Manifest {
  const problems = sources.flatMap(({ checked }) => (checked.ok ? [] : checked.problems));
  if (problems.length > 0) throw refusal("bad-manifest", problems, GENERAL_HINT);
  return mergeLayers(
    sources.flatMap(({ checked, ...source }) =>
      checked.ok ? { ...source, value: checked.value } : [],
    ),
  );
}
