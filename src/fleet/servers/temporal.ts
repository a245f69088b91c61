import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { OWNER_ONLY } from "../../store/home.ts";
import { LOOPBACK } from "./ports.ts";
import type { ServicePlan } from "./service.ts";

/** Temporal's own server for one machine, on loopback, with its state in `folder`. */
export async function temporalIn(
  folder: string,
  program: string,
  port: number,
): Promise<ServicePlan> {
  await mkdir(folder, { recursive: true, mode: OWNER_ONLY.folder });
  return {
    name: "temporal",
    argv: [
      ...[program, "server", "start-dev", "--headless", "--ip", LOOPBACK, "--port", `${port}`],
      ...["--db-filename", join(folder, "temporal.sqlite")],
      ...["--disable-config-file", "--disable-config-env"],
      // It would otherwise ask its makers for news of releases.
      ...["--dynamic-config-value", "frontend.enableServerVersionCheck=false"],
    ],
    env: { PATH: process.env["PATH"], HOME: folder },
    log: `${folder}.log`,
    isReady: (said) => new RegExp(`Server: +\\S+:${port}`).test(said),
  };
}
