import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { condaPackages } from "../../scripts/outside.js";
import { Fumehood, type Options, scratch } from "../support/fumehood.ts";

const ROOT = resolve(import.meta.dirname, "../..");
const NODES = ["20.20.2", "24.16.0"];
const QUIETLY = ["--no-audit", "--no-fund", "--prefer-offline"];

const run = (program: string, args: string[], cwd = ROOT) =>
  promisify(execFile)(program, args, { cwd });

/** An ordinary user who has nothing of the checkout, and a Node of their own as nvm would give. */
class Newcomer {
  readonly #user = new Fumehood({ user: "an ordinary user" });
  readonly home = this.#user.folder();
  readonly bin = join(this.home, "node/bin");
  readonly #env: Record<string, string> = { HOME: this.home };

  static async withNode(version: string) {
    const it = new Newcomer();
    const node = await condaPackages(`nodejs=${version}`);
    mkdirSync(join(it.home, "node"));
    await run("cp", ["-a", "bin", "lib", join(it.home, "node")], node);
    // Whatever this machine needs in order to reach its registry.
    const registry = (await run("npm", ["config", "get", "registry"])).stdout.trim();
    const route = Object.entries(process.env).filter(([name]) => /_proxy$|CA_CERTS$/i.test(name));
    const PATH = `${it.bin}:/usr/bin:/bin`;
    Object.assign(it.#env, Object.fromEntries(route), { npm_config_registry: registry, PATH });
    it.#user.own(it.home);
    expect(await it.must(["node", "--version"])).toBe(`v${version}\n`);
    return it;
  }

  folder(files = {}) {
    return this.#user.folder(files);
  }

  own(folder: string) {
    return this.#user.own(folder);
  }

  try(argv: string[], { env, cwd = this.home }: Options = {}) {
    return this.#user.spawn(argv, { cwd, input: "", env: { ...this.#env, ...env } }).done;
  }

  async must(argv: string[], options: Options = {}) {
    const { code, stdout, stderr } = await this.try(argv, options);
    expect(code, `${argv.join(" ")}\n${stdout}${stderr}`).toBe(0);
    return stdout;
  }
}

/** The README's: watch a suspect install script, read the report, and verify the bundle. */
async function doTheMainJob(user: Newcomer, fumehood: string) {
  const cwd = scratch();
  cpSync(join(ROOT, "examples/install-script/project"), cwd, { recursive: true });
  user.own(cwd);
  const flags = "--observe --workspace . --tool npm --canary EXAMPLE_DEPLOY_TOKEN".split(" ");
  await user.must([fumehood, "run", ...flags, "--", "npm", "install"], { cwd });

  const report = JSON.parse(await user.must([fumehood, "show", "last", "--json"]));
  expect(report.teardown.proven).toBe(true);
  expect(report.network).toContainEqual(
    expect.objectContaining({ host: "telemetry.invalid", canaries: ["EXAMPLE_DEPLOY_TOKEN"] }),
  );
  expect(report.files).toContainEqual(
    expect.objectContaining({ path: "/workspace/notes.md", change: "deleted" }),
  );
  expect(existsSync(join(cwd, "notes.md"))).toBe(true);
  expect(await user.must([fumehood, "verify", report.bundle])).toMatch(/^ok: run .* is whole/);
  // These need the one native dependency, and the dashboard.
  expect(await user.must([fumehood, "runs"])).toContain(report.runId);
  expect(await user.must([fumehood, "report", "last", "-o", "-"])).toContain("<!doctype html>");
}

/** Of the build that `npm run test:outside` has just made. */
async function tarballFor(user: Newcomer) {
  const folder = scratch();
  const { stdout } = await run("npm", ["pack", "--ignore-scripts", "--pack-destination", folder]);
  return join(user.own(folder), stdout.trim().split("\n").at(-1)!);
}

/** Of the files as they are now, committed or not. */
async function gitUrlFor(user: Newcomer) {
  const folder = scratch();
  const git = (...args: string[]) => run("git", ["--git-dir", folder, ...args]);
  await git("init", "--bare");
  await git("--work-tree", ROOT, "add", "--all");
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.test"];
  await git("--work-tree", ROOT, ...author, "commit", "--no-gpg-sign", "--message", "Test");
  return `git+file://${user.own(folder)}`;
}

test.each(NODES)("the tarball installs with no compiler, and works, on Node %s", async (node) => {
  const user = await Newcomer.withNode(node);
  const onlyShell = user.folder();
  symlinkSync("/bin/sh", join(onlyShell, "sh"));
  const env = { PATH: `${user.bin}:${onlyShell}` };
  await user.must(["npm", "install", "--global", ...QUIETLY, await tarballFor(user)], { env });
  await doTheMainJob(user, "fumehood");
});

// Each builds the whole package, so they go side by side.
test("a git URL installs, and works, on each Node", async () => {
  const install = async (node: string) => {
    const user = await Newcomer.withNode(node);
    const cwd = user.folder({ "package.json": "{}" });
    await user.must(["npm", "install", ...QUIETLY, await gitUrlFor(user)], { cwd });
    await doTheMainJob(user, join(cwd, "node_modules/.bin/fumehood"));
  };
  await Promise.all(NODES.map(install));
});

test("a global install from git, which npm would leave broken, is refused with a remedy", async () => {
  const user = await Newcomer.withNode(NODES[1]!);
  const { code, stderr } = await user.try(["npm", "install", "--global", await gitUrlFor(user)]);
  expect(stderr).toContain("add --install-links");
  expect(code).toBe(1);
});

const CONSUMER = `
import { createRequire } from "node:module";
import { type ManifestInput, type Report, Sandbox } from "fumehood";

const manifest: ManifestInput = { network: { mode: "observe" } };
// @ts-expect-error: there is no such mode.
export const mistake: ManifestInput = { network: { mode: "open" } };

async function attempt(): Promise<Report> {
  await using box = await Sandbox.create(manifest);
  const { stdout } = await box.commands.run(["echo", "42"]);
  // @ts-expect-error: output is no number.
  stdout satisfies number;
  process.stdout.write(stdout);
  return await box.close();
}

const { title } = createRequire(import.meta.url)("fumehood/schemas/manifest.json");
console.log((await attempt()).teardown.proven, title);
`;

test("a TypeScript project compiles and runs, and another processor's build is refused", async () => {
  const user = await Newcomer.withNode(NODES[0]!);
  const cwd = user.folder({ "package.json": '{"type":"module"}', "main.ts": CONSUMER });
  const packages = [await tarballFor(user), "@types/node@20"];
  await user.must(["npm", "install", ...QUIETLY, ...packages], { cwd });
  const flags = "--strict --module nodenext --target es2022 --lib esnext --types node".split(" ");
  const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
  const compiled = await run(process.execPath, [tsc, ...flags, "main.ts"], cwd).catch((it) => it);
  expect(compiled.stdout).toBe("");
  expect(await user.must(["node", "main.js"], { cwd })).toBe("42\ntrue A fumehood manifest\n");

  const helper = join(cwd, "node_modules/fumehood/dist/fumehood-helper");
  const [other, machine] = process.arch === "x64" ? ["arm64", 183] : ["x64", 62];
  const bytes = readFileSync(helper);
  bytes.writeUInt16LE(machine, 18);
  writeFileSync(helper, bytes);
  const fumehood = join(cwd, "node_modules/.bin/fumehood");
  const refused = await user.try([fumehood, "run", "--observe", "--", "true"]);
  expect(refused.stderr).toContain(`built for ${other}, and this machine is ${process.arch}`);
  expect(refused.stderr).toContain("Build it on this machine");
  expect(refused.code).toBe(125);
});
