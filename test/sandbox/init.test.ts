import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { Fumehood } from "../support/fumehood.ts";

test("init writes a manifest that runs, fits its schema, and holds advice that works", async () => {
  const fumehood = new Fumehood();
  const cwd = fumehood.folder({ "my app/main.py": "" });
  const { stdout } = await fumehood.cli(["init", "my app"], { cwd });
  expect(stdout).toContain("fumehood run -f 'my app/fumehood.yaml'");

  const file = join(cwd, "my app/fumehood.yaml");
  const run = await fumehood.run(["-f", file]);
  expect(run.stdout).toContain("main.py");
  expect(run.code).toBe(0);

  const text = readFileSync(file, "utf8");
  const [, named] = /^# yaml-language-server: \$schema=(.+)$/m.exec(text)!;
  const schema = JSON.parse(readFileSync(join(file, "..", named!), "utf8"));
  expect(new Ajv({ allowUnionTypes: true }).validate(schema, parse(text))).toBe(true);

  writeFileSync(file, text.replace("mode: observe", "mode: allow").replace(/^#(?=  |\w)/gm, ""));
  const explained = await fumehood.cli([
    "policy",
    "explain",
    "-f",
    file,
    "https://api.example.com",
  ]);
  expect(explained).toMatchObject({ code: 0, stdout: expect.stringContaining("API_KEY") });
});

test.each(["fumehood.yaml", "fumehood.schema.json"])(
  "init writes nothing where %s is taken, even by a link that leads nowhere",
  async (name) => {
    const fumehood = new Fumehood();
    const cwd = fumehood.folder();
    symlinkSync("elsewhere", join(cwd, name));
    const { code, stderr } = await fumehood.cli(["init"], { cwd });
    expect(stderr).toContain(`${name} exists, so nothing was written`);
    expect(code).toBe(1);
    expect(readdirSync(cwd)).toEqual([name]);
  },
);
