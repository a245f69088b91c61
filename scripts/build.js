// Builds the native helper, the bundled entry points, the dashboard, the types and the schemas.
//   node scripts/build.js [--sanitize] [--no-types] [--no-web] [FOLDER]
import { execFile } from "node:child_process";
import { chmodSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs, promisify } from "node:util";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { build } from "esbuild";
import { notices } from "./build-notices.js";
import { dashboard } from "./build-web.js";

const root = resolve(import.meta.dirname, "..");
const { values, positionals } = parseArgs({
  options: {
    sanitize: { type: "boolean" },
    "no-types": { type: "boolean" },
    "no-web": { type: "boolean" },
  },
  allowPositionals: true,
});
const dist = resolve(positionals[0] ?? join(root, "dist"));
const draft = `${dist}.${process.pid}`;
const borrowed = notices();
const run = (program, args) => promisify(execFile)(program, args, { cwd: root });

function helper() {
  const sources = readdirSync(join(root, "native")).filter((name) => name.endsWith(".c"));
  // Static, so that it needs nothing from a sandbox's image. The sanitizers cannot be.
  const flavour = values.sanitize
    ? ["-O1", "-g", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    : ["-O2", "-s", "-U_FORTIFY_SOURCE", "-D_FORTIFY_SOURCE=2", "-fPIE", "-static-pie"];
  return run(process.env.CC ?? "cc", [
    ...["-std=gnu11", "-Wall", "-Wextra", "-Wno-unused-parameter", "-fstack-protector-strong"],
    ...flavour,
    ...["-o", join(draft, "fumehood-helper"), ...sources.map((name) => join("native", name))],
  ]);
}

function bundles() {
  const shared = {
    absWorkingDir: root,
    outdir: draft,
    bundle: true,
    platform: "node",
    target: "node20.19",
    minifyWhitespace: true,
    minifySyntax: true,
    logLevel: "warning",
    plugins: [borrowed.plugin],
  };
  // Some dependencies are CommonJS, and call require for Node's own modules.
  const require =
    'import { createRequire as requireFrom } from "node:module";' +
    "const require = requireFrom(import.meta.url);";
  /** In the form that src/host/precompiled.ts runs. */
  const precompiled = async (name, source, options = {}) => {
    await build({
      ...shared,
      entryPoints: [source],
      outdir: undefined,
      outfile: join(draft, name),
      format: "cjs",
      supported: { "dynamic-import": false },
      banner: { js: '(function (require) { "use strict"; const module = { exports: {} };' },
      footer: { js: "return module.exports; })" },
      ...options,
    });
    precompile(join(draft, name));
  };
  // Scripts know the command by this name. The one that is installed starts sooner.
  writeFileSync(join(draft, "fumehood.js"), '#!/usr/bin/env node\nimport "./fumehood.cjs";\n');
  return Promise.all([
    build({
      ...shared,
      entryPoints: {
        commands: "src/cli/main.ts",
        index: "src/sdk/index.ts",
        control: "src/sdk/control-main.ts",
        memory: "src/crashtest/memory/main.ts",
        "tart-keeper": "src/runner/tart/keeper-main.ts",
        "selftest-lab": "src/selftest/lab/main.ts",
      },
      format: "esm",
      splitting: true,
      external: ["libsql"],
      banner: { js: require },
    }),
    // All of its code is loaded at every start, and most runs have no YAML to read.
    precompiled("quick.js", "src/cli/quick.ts", {
      alias: { yaml: "./yaml.cjs" },
      external: ["./yaml.cjs"],
    }),
    precompiled("gateway.cjs", "src/gateway/main.ts"),
    precompiled("gateway-allow.cjs", "src/gateway/main-allow.ts"),
    // A fleet's worker bundles this again, with the SDK that is installed.
    build({
      ...shared,
      entryPoints: { workflows: "src/fleet/workflows.ts" },
      format: "cjs",
      outExtension: { ".js": ".cjs" },
      external: ["@temporalio/workflow"],
    }),
    // One file each.
    build({
      ...shared,
      entryPoints: {
        fumehood: "src/cli/launch.ts",
        "gateway-launch": "src/gateway/launch.ts",
        vm: "src/runner/vm/runner.ts",
        daytona: "src/runner/daytona/driver.ts",
        site: "src/deployment/site/control.ts",
        // Apart, so that a run on the host's image does not pay for it.
        "stored-image": "src/runner/container/stored-image.ts",
        "selftest-client": "src/selftest/client/main.ts",
        yaml: "yaml",
      },
      format: "cjs",
      outExtension: { ".js": ".cjs" },
    }),
  ]);
}

/** V8 compiles a function at its first call, and caches only what it has compiled. */
function precompile(file) {
  setFlagsFromString("--no-lazy");
  const script = new Script(readFileSync(file, "utf8"));
  // The cache is taken only under the flags that it was written with.
  setFlagsFromString("--lazy");
  writeFileSync(file.replace(/\.c?js$/, ".cache"), script.createCachedData());
}

function types() {
  if (values["no-types"]) return undefined;
  const tsc = join(root, "node_modules/typescript/bin/tsc");
  const flags = ["--emitDeclarationOnly", "--noCheck", "--outDir", join(draft, "types")];
  return run(process.execPath, [tsc, "-p", "tsconfig.types.json", ...flags]);
}

function schemas() {
  if (values["no-types"]) return undefined;
  const folder = join(draft, "schemas");
  return run(process.execPath, [join(draft, "fumehood.js"), "schema", "--all", folder]);
}

// A run that root starts drops to another id, which must be able to read these.
process.umask(0o022);
mkdirSync(draft, { recursive: true });
try {
  const web = dashboard(draft, { refresh: !values["no-web"] });
  const results = await Promise.allSettled([helper(), bundles().then(schemas), types(), web]);
  for (const result of results) if (result.status === "rejected") throw result.reason;
  borrowed.write(draft);
  for (const name of ["fumehood.js", "fumehood.cjs"]) chmodSync(join(draft, name), 0o755);
  rmSync(dist, { recursive: true, force: true });
  renameSync(draft, dist);
} finally {
  rmSync(draft, { recursive: true, force: true });
}
