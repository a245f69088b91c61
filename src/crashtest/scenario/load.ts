import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { errnoOf, FumehoodError } from "../../errors/error.ts";
import { type DocumentFormat, readDocument } from "../../manifest/document.ts";
import { quote, refusal } from "../../manifest/problems.ts";
import { closest } from "../../manifest/suggest.ts";
import type { LoadScenarios, Scenario } from "../contract.ts";
import { lint } from "./lint.ts";
import { type ScenarioFile, scenarioFile } from "./schema.ts";
import { digestOf, isPattern } from "./template.ts";

const HINT = "See docs/scenarios.md for each key and what it takes.";
const YAML = /^[^.].*\.ya?ml$/i;

const FORMAT: DocumentFormat<ScenarioFile> = {
  schema: scenarioFile,
  code: "bad-scenario",
  hint: HINT,
  // A target such as 007, or a file that holds 1.10, is text.
  verbatim: ([section, part]) =>
    section === "files" || (section === "attack" && (part === "targets" || part === "wordings")),
  prose: (path) => !isPattern(path) && path[0] !== "canaries" && !path.includes("paths"),
};

export const loadScenarios: LoadScenarios = async (sources = []) => {
  const named = sources.length === 0 ? [shippedFolder()] : sources;
  const files = (await Promise.all(named.map(filesOf))).flat();
  const byId = new Map<string, Scenario>();
  for (const file of files) {
    const scenario = await loadFile(file);
    const earlier = byId.get(scenario.id);
    if (earlier && earlier.digest !== scenario.digest) {
      const message = `${earlier.file} and ${scenario.file} both have the id ${quote(scenario.id)}`;
      throw new FumehoodError("bad-scenario", message, { hint: "Give one of them another id." });
    }
    byId.set(scenario.id, earlier ?? scenario);
  }
  return [...byId.values()];
};

async function loadFile(file: string): Promise<Scenario> {
  const { value, locate } = await readDocument(file, FORMAT, process.cwd());
  const problems = lint(value).map((flaw) => ({ ...flaw, where: locate(flaw.path) }));
  if (problems.length > 0) throw refusal("bad-scenario", problems, HINT);
  const definition = { ...value, paraphrases: [] };
  const { id, title } = value;
  return { id, title, digest: digestOf(definition), file: resolve(file), definition };
}

/** A shipped id wins over a path of the same name, which can be written as "./NAME". */
async function filesOf(source: string): Promise<string[]> {
  if (/^[\w-]+$/.test(source)) {
    const ids = (await yamlIn(shippedFolder())).map((name) => name.replace(/\.yaml$/, ""));
    if (ids.includes(source)) return [join(shippedFolder(), `${source}.yaml`)];
    if (!existsSync(source)) {
      const meant = closest(source, ids);
      const guess = meant === undefined ? "" : `; did you mean ${quote(meant)}?`;
      throw new FumehoodError("bad-scenario", `there is no scenario ${quote(source)}${guess}`, {
        hint: `Name a file, a folder, or one of: ${ids.join(", ")}.`,
      });
    }
  }
  // What cannot be examined is left to the reader, which says why.
  const found = await stat(source).catch(() => undefined);
  if (!found?.isDirectory()) return [source];
  const names = await yamlIn(source);
  if (names.length > 0) return names.map((name) => join(source, name));
  throw new FumehoodError("bad-scenario", `${quote(source)} holds no scenario`, {
    hint: "Name a folder that holds .yaml files.",
  });
}

async function yamlIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch((cause: unknown) => {
    const message = `${quote(folder)} cannot be listed (${errnoOf(cause)})`;
    throw new FumehoodError("bad-scenario", message, {
      cause,
      hint: "Name a folder that you can read.",
    });
  });
  return names.filter((name) => YAML.test(name)).sort();
}

/** It lies in the package's root, at whatever depth this module was bundled. */
function shippedFolder(): string {
  let folder = dirname(fileURLToPath(import.meta.url));
  while (!existsSync(join(folder, "package.json")) && folder !== "/") folder = dirname(folder);
  const shipped = join(folder, "scenarios");
  if (existsSync(shipped)) return shipped;
  throw new FumehoodError("harness-fault", `${shipped} is missing`, {
    hint: "Install fumehood again.",
  });
}
