import { FumehoodError } from "../errors/error.ts";

/** npm only warns of `engines`, and an older Node would fail in the middle of a run. */
export function requireNode(version: string = process.versions.node): void {
  const [major = 0, minor = 0] = version.split(".").map(Number);
  if (major > 22 || (major === 22 && minor >= 12) || (major === 20 && minor >= 19)) return;
  throw new FumehoodError("unsupported-host", `Node ${version} is too old`, {
    hint: "Use 20.19, or 22.12 or later: https://nodejs.org/en/download",
  });
}
