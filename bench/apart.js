// Each suite has a process of its own. So a failure costs only its rows, no peer is slowed by being
// forked from a process that an earlier suite has made large, and no suite counts another's memory.
import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** The rows from a suite's `measure` or `table`, or null if it failed. */
export async function rowsOf(suite, method, options) {
  const began = performance.now();
  const argv = [suite, method, JSON.stringify(options)];
  // JSON would turn a figure that is not a number into null.
  const child = fork(join(import.meta.dirname, "child.js"), argv, { serialization: "advanced" });
  let rows = null;
  child.on("message", (measured) => (rows = measured));
  await once(child, "close");
  console.error(`${suite} took ${Math.round((performance.now() - began) / 1000)} s`);
  return rows;
}
