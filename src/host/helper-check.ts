import { accessSync, closeSync, constants, openSync, readSync } from "node:fs";
import { FumehoodError } from "../errors/error.ts";

/** ELF's `e_machine`, and where it stands in the header, under Node's names for processors. */
const MACHINES: Record<number, string> = { 62: "x64", 183: "arm64" };
const MACHINE_AT = 18;

const BUILD_HINT =
  "Build it on this machine: `npm run setup` in a clone, or install from the repository's git URL.";

/** Throws unless this machine can run the native helper, which a tarball brings ready-made. */
export function requireHelper(helper: string): string {
  const header = Buffer.alloc(MACHINE_AT + 2);
  try {
    accessSync(helper, constants.X_OK);
    const fd = openSync(helper, "r");
    readSync(fd, header);
    closeSync(fd);
  } catch (cause) {
    const detail = `${helper} is missing, or cannot be executed`;
    throw new FumehoodError("unsupported-host", detail, { hint: BUILD_HINT, cause });
  }
  const builtFor = MACHINES[header.readUInt16LE(MACHINE_AT)] ?? process.arch;
  if (builtFor === process.arch) return "built";
  const detail = `this copy of fumehood was built for ${builtFor}, and this machine is ${process.arch}`;
  throw new FumehoodError("unsupported-host", detail, { hint: BUILD_HINT });
}
