import { join } from "node:path";
import { mayExist, misnamed } from "../../manifest/misnamed.ts";
import type { Home } from "../../store/home.ts";

export const MACHINE_POLICY = "/etc/fumehood/policy.yaml";

export interface PolicyFile {
  path: string;
  /** The name that it should have. A policy under a near miss is refused, never overlooked. */
  properPath: string;
}

/** The policy files that exist, the machine's first. */
export function findPolicyFiles(home: Home, machinePolicy: string): PolicyFile[] {
  return [...new Set([machinePolicy, join(home.path, "policy.yaml")])].flatMap((properPath) => {
    const path = mayExist(properPath) ? properPath : misnamed(properPath);
    return path === undefined ? [] : { path, properPath };
  });
}
