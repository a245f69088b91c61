// Installs what is missing, and builds what has changed. It imports only Node's own modules, since
// it runs before `npm ci`.
//   node scripts/setup.js [--vm] [--tests] [--bench] [--browser]
//   node scripts/setup.js --prepare    is npm's own step before it packs, or installs from git
import { spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { missingPackages } from "./system-packages.js";

// Not import.meta.dirname: a Node that is too old must get as far as being told so.
const root = resolve(fileURLToPath(import.meta.url), "../..");
const say = (message) => console.error(`setup: ${message}`);

class SetupError extends Error {}

function succeeds(argv, options = {}) {
  const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
  const stdio = ["inherit", process.stderr, process.stderr];
  return spawnSync(argv[0], argv.slice(1), { cwd: root, env, stdio, ...options }).status === 0;
}

function must(argv) {
  if (!succeeds(argv)) throw new SetupError(`\`${argv.join(" ")}\` failed`);
}

function checkPlatform() {
  if (process.platform !== "linux") {
    throw new SetupError(
      "fumehood needs Linux. On macOS, start a Linux machine from the Lima configuration, " +
        "which is untested:\n  limactl start --name fumehood lima/fumehood.yaml",
    );
  }
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 19) || major === 21 || (major === 22 && minor < 12)) {
    throw new SetupError(
      `Node ${process.versions.node} is too old. Use 20.19, or 22.12 or later: https://nodejs.org/en/download`,
    );
  }
}

/** What to put before apt-get, or null if this user has no way to run it. */
function privilege() {
  if (process.getuid() === 0) return [];
  const quietly = { stdio: "ignore" };
  const canAsk = process.stdin.isTTY && succeeds(["sudo", "--version"], quietly);
  return canAsk || succeeds(["sudo", "-n", "true"], quietly) ? ["sudo"] : null;
}

const APT_INSTALL = ["apt-get", "install", "-y", "--no-install-recommends"];
const hasApt = () => existsSync("/usr/bin/apt-get");

function howToInstall(missing) {
  if (!hasApt()) return `Install your system's equivalents of Debian's: ${missing.join(" ")}`;
  const install = [...APT_INSTALL, ...missing].join(" ");
  return `Run this, then try again:\n  sudo apt-get update && sudo ${install}`;
}

function systemPackages() {
  const asked = ["vm", "tests", "bench", "browser"].filter((name) =>
    process.argv.includes(`--${name}`),
  );
  const missing = missingPackages(["run", "build", ...asked]);
  if (missing.length === 0) return;
  say(`installing system packages: ${missing.join(" ")}`);
  const prefix = hasApt() ? privilege() : null;
  // A repository that cannot be reached need not matter, so only the install has to succeed.
  if (prefix) succeeds([...prefix, "apt-get", "update", "-qq"]);
  if (prefix && succeeds([...prefix, ...APT_INSTALL, ...missing, "-qq"])) return;
  throw new SetupError(`they could not be installed. ${howToInstall(missing)}`);
}

function digestOf(paths) {
  const hash = createHash("sha256");
  const add = (path) => hash.update(path).update(readFileSync(join(root, path)));
  for (const path of paths) {
    if (path.includes(".")) add(path);
    else {
      const entries = readdirSync(join(root, path), { recursive: true }).map(String).sort();
      for (const entry of entries)
        if (/(?<!\.test)\.(tsx?|c|h|css|html|svg)$/.test(entry)) add(join(path, entry));
    }
  }
  return hash.digest("hex");
}

/** Runs `argv` unless the stamp shows that it was last run on the same inputs. */
function whenChanged(inputs, stamp, what, argv) {
  const digest = digestOf(inputs);
  const file = join(root, stamp);
  if (existsSync(file) && readFileSync(file, "utf8") === digest) return;
  say(what);
  must(argv);
  writeFileSync(file, digest);
}

function npmPackages() {
  // No dependency needs its install script, and `prepare` must not build before this script does.
  whenChanged(["package-lock.json"], "node_modules/.stamp", "installing npm packages", [
    ...["npm", "ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"],
    // `npm install --global` hands its settings down to `prepare`.
    ...["--global=false", "--location=project", "--prefix", root],
  ]);
}

function build() {
  const scripts = ["build", "build-web", "build-notices"].map((name) => `scripts/${name}.js`);
  whenChanged(
    ["src", "native", "web", ...scripts, "package.json", "package-lock.json"],
    "dist/.stamp",
    "building the native helper, the bundles and the dashboard",
    [process.execPath, "scripts/build.js"],
  );
}

function setUp() {
  checkPlatform();
  systemPackages();
  npmPackages();
  build();
}

/** npm would link the command to its passing clone, delete that, and report success. */
function refuseDanglingLink() {
  const { _PACOTE_NO_PREPARE_: fromGit, npm_config_install_links: copies } = process.env;
  if (!fromGit || process.env.npm_config_global !== "true" || copies === "true") return;
  throw new SetupError("to install a git URL with --global, add --install-links.");
}

/** Nobody expects an npm install to change the system, so this only names what is missing. */
function prepare() {
  // A bare `npm ci` in a clone asks for the packages alone.
  if (process.env.npm_command === "ci") return;
  checkPlatform();
  refuseDanglingLink();
  const missing = missingPackages(["build"]);
  if (missing.length > 0) {
    throw new SetupError(`building fumehood needs a C compiler. ${howToInstall(missing)}`);
  }
  if (!existsSync(join(root, "node_modules/esbuild"))) npmPackages();
  build();
}

try {
  if (process.argv.includes("--prepare")) prepare();
  else setUp();
} catch (error) {
  if (!(error instanceof SetupError)) throw error;
  say(error.message);
  process.exitCode = 1;
}
