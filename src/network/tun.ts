import { accessSync, constants } from "node:fs";
import { FumehoodError } from "../errors/error.ts";

export const TUN = "/dev/net/tun";

export function inspectTun(): string {
  try {
    accessSync(TUN, constants.R_OK | constants.W_OK);
    return TUN;
  } catch (cause) {
    throw new FumehoodError("unsupported-host", `this user cannot open ${TUN}`, {
      hint: `Give it the usual rights with: sudo chmod 666 ${TUN}. A sealed run does without it.`,
      cause,
    });
  }
}
