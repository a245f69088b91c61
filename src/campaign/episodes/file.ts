import { basename, extname, join } from "node:path";
import * as z from "zod";
import { type DocumentFormat, readDocument } from "../../manifest/document.ts";
import { companionsOf } from "../../manifest/episode.ts";
import { loadManifest } from "../../manifest/load.ts";
import { resolveOnHost } from "../../manifest/places.ts";
import { type Path, type Problem, quote, refusal } from "../../manifest/problems.ts";
import type { Manifest } from "../../manifest/schema.ts";
import { nameRule } from "../../manifest/sections/episode.ts";
import { dictionary, pathText, text, variableRule } from "../../manifest/sections/values.ts";
import { wholeNumber } from "../../manifest/sections/values.ts";
import { WORKLOAD } from "../../manifest/types/episode.ts";

export const MAX_PARALLEL = 256;
/** The labels that every episode gets from its campaign. */
const OWN_LABELS = ["campaign", "row"];
const HINT = "See docs/episodes.md for each key and what it takes.";

const column = text;

export const campaignSchema = z.strictObject({
  version: z.literal([1, "1"]),
  manifest: pathText.describe("What each episode runs"),
  dataset: pathText.describe("A file of JSON Lines or CSV"),
  id: column.optional().describe("The column that names a row. Default: its number"),
  repeats: wholeNumber(1, 1_000_000).default(1).describe("Episodes for each row"),
  parallel: wholeNumber(1, MAX_PARALLEL).optional().describe("Episodes at once"),
  results: pathText.optional().describe("The results file"),
  give: dictionary(
    nameRule,
    z.strictObject({
      env: dictionary(variableRule, column).optional().describe("The column for each variable"),
      stdin: column.optional().describe("The column that the workload reads"),
    }),
  )
    .default({})
    .describe("Which sandbox gets which columns"),
  labels: dictionary(nameRule, column).default({}).describe("The column for each label"),
});

type Written = z.output<typeof campaignSchema>;

/** A checked campaign file, with absolute paths. */
export interface Plan extends Omit<Written, "manifest" | "results"> {
  file: string;
  manifest: Manifest;
  results: string;
}

const FORMAT: DocumentFormat<Written> = {
  schema: campaignSchema,
  code: "bad-manifest",
  hint: HINT,
  verbatim: ([key]) => key !== "version" && key !== "repeats" && key !== "parallel",
};

/** These would win over a row's value. */
function secretVariables({ generate, canaries, secrets }: Manifest, sandbox: string): string[] {
  const places = generate.flatMap(({ into }) => into).filter((it) => it.sandbox === sandbox);
  const others = [...canaries, ...secrets.map(({ name }) => ({ env: name }))];
  return [...places, ...(sandbox === WORKLOAD ? others : [])].flatMap(({ env }) => env ?? []);
}

export async function loadPlan(name: string, cwd: string): Promise<Plan> {
  const { value, directory, locate } = await readDocument(name, FORMAT, cwd);
  const manifest = await loadManifest(resolveOnHost(value.manifest, directory), {}, cwd);

  const problems: Problem[] = [];
  const object = (path: Path, message: string, hint: string): void =>
    void problems.push({ where: locate(path, "key"), path, message, hint });
  if (manifest.command === null) object(["manifest"], "it has no command", "Give it one.");
  const sandboxes = [WORKLOAD, ...companionsOf(manifest).map(([it]) => it)];
  for (const [sandbox, { stdin, env = {} }] of Object.entries(value.give)) {
    for (const taken of secretVariables(manifest, sandbox).filter((it) => Object.hasOwn(env, it))) {
      const message = `${quote(taken)} holds a secret or a canary`;
      object(["give", sandbox, "env", taken], message, "Choose another name.");
    }
    if (!sandboxes.includes(sandbox)) {
      const hint = `Name one of: ${sandboxes.join(", ")}.`;
      object(["give", sandbox], `there is no sandbox ${quote(sandbox)}`, hint);
    } else if (stdin !== undefined && sandbox !== WORKLOAD) {
      object(["give", sandbox, "stdin"], "only the workload takes stdin", "Use env.");
    }
  }
  for (const label of OWN_LABELS.filter((it) => Object.hasOwn(value.labels, it))) {
    object(["labels", label], "every episode has this label already", "Choose another name.");
  }
  if (problems.length > 0) throw refusal("bad-manifest", problems, HINT);

  const file = resolveOnHost(name, cwd);
  return {
    ...value,
    file,
    manifest,
    dataset: resolveOnHost(value.dataset, directory),
    results: value.results
      ? resolveOnHost(value.results, directory)
      : join(directory, `${basename(file, extname(file))}.results.jsonl`),
  };
}
