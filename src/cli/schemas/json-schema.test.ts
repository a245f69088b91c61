import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { EXAMPLE } from "../../site/example.ts";
import { type Format, FORMAT_NAMES } from "./formats.ts";
import { jsonSchemaOf } from "./json-schema.ts";

const ROOT = resolve(import.meta.dirname, "../../..");
const read = (file: string) => readFileSync(join(ROOT, file), "utf8");

const ajv = new Ajv({ allowUnionTypes: true, formats: { date: true, "date-time": true } });
for (const format of FORMAT_NAMES) ajv.addSchema(jsonSchemaOf(format), format);
const faults = (format: Format, yaml: string) =>
  ajv.validate(format, parse(yaml)) ? "" : ajv.errorsText();

/** The whole files in a page of the manual. */
function filesIn(page: string) {
  return [...read(page).matchAll(/```yaml\n(version: 1\n.*?)```/gs)].map(([, yaml]) => yaml!);
}

const MANIFEST_PAGES = [
  "manifest",
  "network",
  "model-access",
  "repositories",
  "images",
  "episodes",
];
const scenarios = readdirSync(join(ROOT, "scenarios")).filter((name) => name.endsWith(".yaml"));
const SAMPLES: Record<Format, string[]> = {
  manifest: [
    ...MANIFEST_PAGES.flatMap((page) => filesIn(`docs/${page}.md`)),
    ...["coding-agent/fumehood", "episode/episode", "own-agent/agent"].map((name) =>
      read(`examples/${name}.yaml`),
    ),
    "{version: 1, modelAccess: {preset: openai, keyFromEnv: false}, artifacts: out, env: {A: 1}}",
  ],
  campaign: [read("examples/episode/campaign.yaml")],
  scenario: scenarios.map((name) => read(`scenarios/${name}`)),
  policy: filesIn("docs/operator-policy.md"),
  site: [EXAMPLE],
  backends: filesIn("docs/fleet.md"),
};

test.each(FORMAT_NAMES)("the schema takes each %s of the manual and the examples", (format) => {
  expect(SAMPLES[format]).not.toHaveLength(0);
  for (const yaml of SAMPLES[format]) expect(faults(format, yaml), yaml).toBe("");
});

test.each<[Format, string, string]>([
  ["manifest", "{command: ls}", "required property 'version'"],
  ["manifest", "{version: 1, comand: ls}", "additional properties"],
  ["manifest", "{version: 1, network: {allow: [{host: a.test, port: 0}]}}", "must be >= 1"],
  ["manifest", "{version: 1, services: {db: {command: x, ports: [1], prots: 1}}}", "additional"],
  ["manifest", "{version: 1, tripwires: [canry]}", "allowed values"],
  ["campaign", "{version: 1, manifest: m, dataset: d, give: {check: {in: a}}}", "additional"],
  ["policy", "{version: 1, retention: {olderThan: 30}}", "must be string"],
])("the %s %s is marked", (format, yaml, fault) => {
  expect(faults(format, yaml)).toContain(fault);
});

/** Where a schema takes anything at all, since a transform hides its input. */
function blanks(node: unknown, path: string): string[] {
  if (typeof node !== "object" || node === null || path.endsWith(".default")) return [];
  const keys = Object.keys(node).filter((key) => key !== "description" && key !== "default");
  if (keys.length === 0 && !path.endsWith(".properties")) return [path];
  return Object.entries(node).flatMap(([key, value]) => blanks(value, `${path}.${key}`));
}

// A scenario's tools take any arguments.
test.each(FORMAT_NAMES.filter((it) => it !== "scenario"))(
  "every value of a %s has a form (mend it with writtenAs)",
  (format) => expect(blanks(jsonSchemaOf(format), format)).toEqual([]),
);

test("a key keeps its description", () => {
  expect(jsonSchemaOf("campaign").properties).toMatchObject({
    repeats: { description: "Episodes for each row" },
  });
});
