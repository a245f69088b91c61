import { execFile } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { DIST } from "../support/fumehood.ts";

const node = (...args: string[]) => promisify(execFile)(process.execPath, args);

/** A folder with one of the launchers, and a script whose compiled code is another script's. */
function beside(launcher: string, script: string, body: string): string {
  const folder = mkdtempSync(join(tmpdir(), "fumehood-launch-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  copyFileSync(join(DIST, launcher), join(folder, launcher));
  copyFileSync(join(DIST, "gateway.cache"), join(folder, script.replace(/\.c?js$/, ".cache")));
  writeFileSync(join(folder, script), `(function (require) { ${body} })`);
  return folder;
}

test("the gateway's heap keeps its limit once the flag for it is cleared", async () => {
  const limit = 'console.log(require("node:v8").getHeapStatistics().heap_size_limit)';
  const folder = beside("gateway-launch.cjs", "main.cjs", limit);
  const launch = [join(folder, "gateway-launch.cjs"), join(folder, "main.cjs")];
  const [launched, plain, unlimited] = await Promise.all([
    node("--max-old-space-size=100", ...launch),
    node("--max-old-space-size=100", "-e", limit),
    node(...launch),
  ]);
  expect(launched.stdout).toBe(plain.stdout);
  expect(launched.stdout).not.toBe(unlimited.stdout);
});

test.each([
  ["waits for ever", "new Promise(() => undefined)", 125],
  ["ends", "Promise.resolve()", 0],
])("a command that %s has the right exit code", async (_, result, code) => {
  const folder = beside("fumehood.cjs", "quick.js", `return { main: () => ${result} }`);
  const ended = await node(join(folder, "fumehood.cjs"), "run").catch((error: unknown) => error);
  expect({ code: 0, ...(ended as object) }).toMatchObject({ code });
});
