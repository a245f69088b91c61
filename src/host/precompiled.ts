import { readFileSync } from "node:fs";
import { Script } from "node:vm";

/**
 * Runs a script that scripts/build.js has compiled ahead of time, and gives its exports. V8 ignores
 * the compiled code if another Node, or other flags, made it, and then compiles the script itself.
 */
export function runPrecompiled(filename: string, require: NodeJS.Require): unknown {
  const cachedData = readFileSync(cacheOf(filename));
  const script = new Script(readFileSync(filename, "utf8"), { filename, cachedData });
  return (script.runInThisContext() as (require: NodeJS.Require) => unknown)(require);
}

/** Where a script's compiled code lies. */
export function cacheOf(script: string): string {
  return script.replace(/\.c?js$/, ".cache");
}
