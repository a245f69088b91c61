import type { Daemon, DaemonOptions } from "../../deployment/site/daemon.ts";
import { startMacRunner } from "../../deployment/site/mac-runner.ts";
import { startRouter } from "../../deployment/site/router.ts";
import { startRunner } from "../../deployment/site/runner.ts";
import { requireRole } from "../../site/role.ts";
import type { Context } from "../context.ts";
import { Interruption } from "../signals.ts";
import { complain, print } from "../terminal.ts";

export function router(context: Context): Promise<number> {
  return untilStopped(context, "router", startRouter);
}

export function runner(context: Context): Promise<number> {
  const { attach } = requireRole(context.home.path, "runner");
  return untilStopped(context, "runner", attach === "bridged" ? startMacRunner : startRunner);
}

async function untilStopped(
  { home, installation }: Context,
  role: string,
  start: (options: DaemonOptions) => Promise<Daemon>,
): Promise<number> {
  using stop = new Interruption();
  const daemon = await start({ home, installation, log: complain });
  const firewall =
    start === startMacRunner ? "It loads no firewall" : "Its firewall stays when it stops";
  print(`The ${role} is ready. ${firewall}.`);
  await stop.happened;
  await daemon.close();
  return 0;
}
