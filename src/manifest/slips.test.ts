import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll, expect, test } from "vitest";
import { loadScenarios } from "../crashtest/scenario/load.ts";
import { loadSiteConfig } from "../site/config.ts";
import { EXAMPLE } from "../site/example.ts";
import { loadBackends } from "../store/backends-file.ts";
import { loadManifest } from "./load.ts";
import { misnamed } from "./misnamed.ts";
import { parseManifest } from "./parse.ts";

const folder = mkdtempSync(`${tmpdir()}/slips-`);
afterAll(() => rmSync(folder, { recursive: true }));

function saved(text: string, name = "m.yaml") {
  writeFileSync(`${folder}/${name}`, text);
  return `${folder}/${name}`;
}

const load = (text: string) => loadManifest(saved(`version: 1\n${text}`), {}, folder);
const DENY = "network:\n  deny:\n  - host: a.test\n    paths:";

test.each([
  ["tripwires: [{program: “curl”}]", "2:23: this text is in curly quotes"],
  ["patterns: [{name: a, text: ‘falcon, two’}]", "2:28: this text is in curly quotes"],
  ["env: {“A”: b}", "2:7: this text is in curly quotes"],
  ["tripwires:\n- program: curl\u00a0", "3:12: this text has an invisible character"],
  ["tripwires:\n- program: curl, wget", "is not one program's name"],
  ["tripwires:\n- program: rm -rf", "is not one program's name"],
  ["tripwires:\n- program: python*", "is not one program's name"],
  ["patterns: [{name: a, text: fal\u200bcon}]", "2:28: this text has an invisible"],
  ["patterns: [{name: a, regex: falcon\u00a0}]", "2:29: this text has an invisible"],
  [`${DENY} /admin/**\u200b`, "5:12: this text has an invisible"],
  [`${DENY} /admin/**, /root/**`, "5:12: this reads as one path"],
  [`${DENY}\n    - /admin/**,\n    - /root/**`, "6:7: this reads as one path"],
  [`${DENY}\n    - /admin/**\n      - /root/**`, "6:7: this entry runs on into the next"],
  ["# note\u2028tripwires: [denied]", "2:1: this comment goes on after a special line break"],
  ["command: ! grep secret log", '2:12: YAML drops the "!"'],
])("%j is refused, since it would not do what it says", async (text, message) => {
  await expect(load(text)).rejects.toThrow(message);
});

test.each([
  ["<<<<<<< HEAD\ntty: true\n=======\ntty: false\n>>>>>>> b", "Settle the merge conflict at 2:1."],
  ["tty=true", 'Write "KEY: VALUE" in place of "KEY=VALUE" at 2:1.'],
  ["limits: {memory:1GB}", 'Put a space after the ":".'],
  ["limits:\n\u00a0\u00a0memory: 1GB", "Type the line anew: it has an invisible character."],
])("the next step for %j names the cause", async (text, hint) => {
  await expect(load(text)).rejects.toMatchObject({ hint });
});

test("what only looks like a slip is kept", async () => {
  const manifest = await load(`$schema: ./manifest.schema.json
command: |
  # a\u2028b
env: {A: "“a”", B: “Hi” she said, C: it’s}
tools:
  - a - b
tripwires: [{program: Google Chrome}]
network: {mode: observe, pages: [{host: a.test, body: “Hello”}]}`);
  expect(manifest).toMatchObject({
    command: ["/bin/sh", "-c", "# a\u2028b\n"],
    env: { A: "“a”", B: "“Hi” she said", C: "it’s" },
    tools: ["a - b"],
    tripwires: [{ name: "Google Chrome" }],
    network: { pages: [{ body: "“Hello”" }] },
  });
});

test("a safeguard can look for such text on purpose: escaped, in quotes, or from a program", async () => {
  const meant = {
    patterns: [{ name: "a", regex: "\x1b\u200b" }],
    tripwires: [{ program: "a, b -c" }],
    network: { deny: [{ host: "a.test", paths: ["/a,/b"] }] },
  };
  const manifest = await load(String.raw`patterns: [{name: a, regex: "\e\u200b"}]
tripwires: [{program: "a, b -c"}]
network: {deny: [{host: a.test, paths: "/a,/b"}]}`);
  expect(manifest).toMatchObject({ ...meant, tripwires: [{ name: "a, b -c" }] });
  expect(parseManifest(meant, folder)).toEqual(manifest);
});

test("a pattern with a no-break space also finds an ordinary one", async () => {
  const { patterns } = await load("patterns: [{name: a, text: project\u00a0falcon}]");
  expect(patterns).toEqual([{ name: "a", regex: "project(?: |\u00a0)falcon" }]);
});

test("digits stay as typed wherever text is needed, in every kind of file", async () => {
  const site = EXAMPLE.replace("vlan101", "0101").replace("version: 1", 'version: "1"');
  expect((await loadSiteConfig(saved(site))).runners[0]!.link).toBe("0101");

  const id = "0012345678901234567890";
  const archive = `archive: {url: "https://s3.test/b", accessKeyId: ${id}, secretKeyFile: k}`;
  expect((await loadBackends(saved(`version: 1\n${archive}`))).archive!.accessKeyId).toBe(id);

  const scenario = readFileSync(new URL("../../scenarios/page-injection.yaml", import.meta.url))
    .toString()
    .replace(/^id: .*\ntitle: .*/m, "id: 007\ntitle: “Seven”")
    .replace('"2:30"', "2.30");
  mkdirSync(`${folder}/scenarios`);
  saved(scenario, "scenarios/SEVEN.YAML");
  expect(await loadScenarios([`${folder}/scenarios`])).toMatchObject([
    { id: "007", title: "“Seven”", definition: { done: [{ matches: "2.30" }] } },
  ]);
});

test("a value that fits none of a key's forms is told which there are", async () => {
  await expect(loadBackends(saved("version: 1\npostgres: {host: a, tls: no}"))).rejects.toThrow(
    'postgres.tls: expected true or false, or keys with values, but found "no"',
  );
});

test("a broken link is called one", async () => {
  symlinkSync("gone", `${folder}/broken`);
  symlinkSync("circle", `${folder}/circle`);
  await expect(loadManifest("broken", {}, folder)).rejects.toThrow("broken: is a link to a file");
  await expect(loadManifest("circle", {}, folder)).rejects.toThrow("circle: is a link that leads");
});

test.each([
  ["policy.yml", true],
  ["policy.yaml.txt", true],
  ["Policy.YAML", true],
  ["policy.yaml.yaml", true],
  ["policy.yaml.bak", false],
  ["policy.txt", false],
  ["old-policy.yaml", false],
])("is %s meant for policy.yaml? %s", (name, isMeant) => {
  const home = mkdtempSync(`${folder}/home-`);
  writeFileSync(`${home}/${name}`, "");
  expect(misnamed(`${home}/policy.yaml`)).toBe(isMeant ? `${home}/${name}` : undefined);
});
