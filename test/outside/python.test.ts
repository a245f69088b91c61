import { execFile } from "node:child_process";
import { join, resolve } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { DIST, scratch } from "../support/fumehood.ts";
import { makeImage, programs, startRegistry } from "../support/images.ts";
import { pythonRequirements } from "../../scripts/outside.js";
import { guestHome } from "../support/vm.ts";

const PROJECT = resolve(import.meta.dirname, "../../python");
let environment: string;

/** Resolves with the output, and fails with it. */
async function python(argv: string[], env: Record<string, string> = {}) {
  const [program, ...args] = argv;
  const options = {
    cwd: PROJECT,
    env: { ...process.env, FUMEHOOD_BIN: join(DIST, "fumehood.js"), ...env },
  };
  return promisify(execFile)(join(environment, "bin", program!), args, options).then(
    ({ stdout }) => stdout,
    (error) => Promise.reject(new Error(`${error.stdout}\n${error.stderr}`)),
  );
}

const pytest = (args: string[], env: Record<string, string>) =>
  python(["pytest", "-q", "-p", "no:cacheprovider", ...args], { XDG_DATA_HOME: scratch(), ...env });

beforeAll(async () => {
  environment = await pythonRequirements(join(PROJECT, "requirements-dev.txt"));
  // As a user installs it, so that Inspect has to find it by its entry point.
  await python(["pip", "install", "--no-deps", "--no-build-isolation", "--no-index", "."]);
});

// Of the 54 tests for each driver, 50 are Inspect's.
test("Inspect's self_check passes in full on the VM driver", async () => {
  const said = await pytest(["tests/test_self_check.py", "-k", "vm"], {
    FUMEHOOD_HOME: await guestHome(),
  });
  expect(said).toMatch(/^54 passed, 54 deselected/m);
});

// One process, since each takes seconds to import Inspect.
test("self_check in a container but for a second user, the client, Compose and whole evaluations", async () => {
  const registry = await startRegistry();
  onTestFinished(() => registry.stop());
  const layer = programs("sh", "bash", "cat", "mkdir", "perl");
  const serve = `socket(S, 2, 1, 0); bind(S, pack("S n x12", 2, 8080)); listen(S, 9);
    while (accept(C, S)) { syswrite(C, $ENV{FLAG}); close(C) }`;
  const startup = [
    "user=1000",
    "workingdir=/workspace/served",
    "entrypoint=perl",
    "cmd=-e",
    `cmd=${serve}`,
  ];
  const image = makeImage(
    join(scratch(), "oci"),
    "1",
    [layer],
    startup.map((it) => `--config.${it}`),
  );
  const { reference } = registry.push(image, "task:1");
  const env = { FUMEHOOD_HOME: scratch(), TEST_IMAGE: reference };
  expect(await pytest(["-k", "not [vm]"], env)).toMatch(
    /^\d+ passed, 54 deselected, 3 xfailed in/m,
  );
});

test("it is linted, formatted and strictly typed", async () => {
  const folders = [".", "../examples/inspect"];
  const settings = ["--no-cache", "--config", "pyproject.toml", ...folders];
  expect(await python(["ruff", "check", ...settings])).toContain("All checks passed");
  expect(await python(["ruff", "format", "--check", ...settings])).toContain("already formatted");
  expect(await python(["mypy", "--cache-dir", join(environment, "mypy")])).toContain("Success");
});
