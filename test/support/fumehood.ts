import { execFileSync, spawn, spawnSync } from "node:child_process";
import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished } from "vitest";
import type { Report } from "../../src/evidence/report.ts";

// These tests use the built product, as a user does. `npm test` builds it first.

export const DIST = resolve(import.meta.dirname, "../../dist");

const IS_ROOT = process.getuid?.() === 0;
const NOBODY = { uid: 65534, gid: 65534 };

export type User = "root" | "an ordinary user";

/** Whom these tests can act as. Root stands in for an ordinary user by becoming `nobody`. */
export const USERS: User[] = IS_ROOT ? ["root", "an ordinary user"] : ["an ordinary user"];

export interface Options {
  input?: string | Uint8Array;
  env?: Record<string, string>;
  cwd?: string;
  /** A command to start it through, such as `unshare`. */
  through?: string[];
}

export type Files = Record<string, string | Uint8Array>;

/** Node's own removal stops at a folder with no rights, and at a path that is too long. */
function remove(folder: string) {
  if (spawnSync("rm", ["-rf", folder]).status === 0) return;
  execFileSync("chmod", ["-R", "u+rwX", folder]);
  execFileSync("rm", ["-rf", folder]);
}

/** A folder that is removed when the test ends. A file that starts with `#!` is executable. */
export function scratch(files: Files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "fumehood-test-"));
  onTestFinished(() => remove(folder));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
    if (typeof content === "string" && content.startsWith("#!"))
      chmodSync(join(folder, name), 0o755);
  }
  return folder;
}

/** Polls until `look` gives something. The test's own time limit bounds the wait. */
export async function until<T>(look: () => T | Promise<T>): Promise<NonNullable<T>> {
  for (let attempt = 0; attempt < 5000; attempt++) {
    const found = await look();
    if (found) return found;
    await sleep(20);
  }
  throw new Error("it never happened");
}

/** The command line, with a home of its own for one test. */
export class Fumehood {
  readonly home: string;
  readonly dist: string;
  readonly node: string = process.execPath;
  /** For `spawn`: empty unless root is standing in for an ordinary user. */
  readonly ids: Partial<typeof NOBODY>;
  readonly #env: Record<string, string | undefined>;

  constructor({ user = USERS[0], dist = DIST }: { user?: User; dist?: string } = {}) {
    const drops = IS_ROOT && user !== "root";
    this.ids = drops ? NOBODY : {};
    this.home = this.folder();
    this.dist = dist;
    this.#env = { PATH: process.env.PATH, HOME: process.env.HOME, FUMEHOOD_HOME: this.home };
    if (!drops) return;
    // The checkout, and Node itself, may lie under a folder that only root can enter.
    const copy = this.folder({ "package.json": '{"type":"module"}' });
    cpSync(dist, (this.dist = join(copy, "dist")), { recursive: true });
    if (spawnSync("test", ["-x", this.node], NOBODY).status !== 0) {
      cpSync(process.execPath, (this.node = join(copy, "bin/node")));
      this.#env.PATH = `${dirname(this.node)}:${process.env.PATH}`;
    }
    this.#env.HOME = this.folder();
  }

  /** Gives a tree to this user. */
  own(folder: string) {
    const { uid, gid } = this.ids;
    if (uid !== undefined) execFileSync("chown", ["-Rh", `${uid}:${gid}`, folder]);
    return folder;
  }

  /** A scratch folder of this user's. */
  folder(files: Files = {}) {
    return this.own(scratch(files));
  }

  /** As `manifest`, where this user can read it. */
  manifest(fields: object) {
    const flags = manifest(fields);
    this.own(dirname(flags[1]!));
    return flags;
  }

  /** Starts the CLI. Its stdin stays open unless `input` is given. */
  start(args: string[], options: Options = {}) {
    return this.spawn([this.node, join(this.dist, "fumehood.js"), ...args], options);
  }

  /** Starts any program on the host, as this user and with this home. */
  spawn(argv: string[], { input, env, cwd, through = [] }: Options = {}) {
    const [program, ...args] = [...through, ...argv];
    const child = spawn(program!, args, {
      ...this.ids,
      cwd: cwd ?? (this.ids.uid === undefined ? undefined : this.#env.HOME),
      env: { ...this.#env, ...env },
    });
    const [out, err]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on("data", (chunk) => out.push(chunk));
    child.stderr.on("data", (chunk) => err.push(chunk));
    // Without a listener, a program that cannot be started never closes.
    child.on("error", ({ message }) => err.push(Buffer.from(message)));
    child.stdin.on("error", () => child.stdin.destroy());
    if (input !== undefined) child.stdin.end(input);
    const done = new Promise<number | null>((resolve) => child.on("close", resolve)).then(
      (code) => ({
        code,
        bytes: Buffer.concat(out),
        stdout: Buffer.concat(out).toString(),
        stderr: Buffer.concat(err).toString(),
      }),
    );
    onTestFinished(async () => {
      child.kill("SIGCONT");
      child.kill("SIGTERM");
      await done;
    });
    const printed = (text: string) => until(() => Buffer.concat(out).includes(text));
    return { child, done, printed };
  }

  cli(args: string[], options: Options = {}) {
    return this.start(args, { input: "", ...options }).done;
  }

  /** `fumehood run`, with its report. */
  async run(args: string[], options: Options = {}) {
    const file = join(this.folder(), "report.json");
    const result = await this.cli(["run", "--report", file, ...args], options);
    return { ...result, report: JSON.parse(readFileSync(file, "utf8")) as Report };
  }

  /** `fumehood run` of a shell script. */
  sh(script: string, flags: string[] = [], options: Options = {}) {
    return this.run([...flags, "--", "sh", "-c", script], options);
  }

  /** Starts a Node program in which `Sandbox` is the SDK's. */
  program(source: string, options: Options = {}) {
    const head = `import { Sandbox } from ${JSON.stringify(join(this.dist, "index.js"))};`;
    return this.spawn([this.node, "--input-type=module", "-e", `${head}\n${source}`], options);
  }

  async show(run: string) {
    return JSON.parse((await this.cli(["show", run, "--json"])).stdout) as Report;
  }
}

/** Writes a manifest, and gives the flags that name it. */
export function manifest(fields: object) {
  return ["-f", join(scratch({ "m.json": JSON.stringify({ version: 1, ...fields }) }), "m.json")];
}
