import type { Definition } from "./definition.ts";
import { PORT } from "./serve.ts";

const FOLDER = "the site's folder, as given to `site init`";

export const defineSite: Definition = (program, context, finish) => {
  const roles = (): Promise<typeof import("../commands/roles.ts")> =>
    import("../commands/roles.ts");
  const commands = (): Promise<typeof import("../commands/site.ts")> =>
    import("../commands/site.ts");

  program
    .command("control")
    .description("be a site's control: watch its hosts, finish orphaned runs, serve the dashboard")
    .option(...PORT)
    .action(async (flags) =>
      finish(await (await import("../commands/control.ts")).control(context, flags)),
    );
  program
    .command("router")
    .description("be a site's router: the only way out of its runners")
    .action(async () => finish(await (await roles()).router(context)));
  program
    .command("runner")
    .description("be one of a site's runners; its firewall shuts out all but the router")
    .action(async () => finish(await (await roles()).runner(context)));

  const site = program
    .command("site")
    .description("put control, router and runners on separate hosts");
  site
    .command("init")
    .description("make each host's keys, configuration and systemd unit from FOLDER/site.yaml")
    .argument("[folder]", "an example is written there if it has no site.yaml", "site")
    .action(async (folder) => finish(await (await commands()).init(folder)));
  site
    .command("up")
    .description("start a whole site on this machine, with Temporal and PostgreSQL, to try it out")
    .argument("[folder]", "a new folder, or one that this command made", "trial-site")
    .option("--runners <n>", "(default: 3)")
    .option("--workers <n>", "(default: 2)")
    .option(...PORT)
    .action(async (folder, flags) =>
      finish(await (await import("../commands/site-up.ts")).up(context, folder, flags)),
    );
  site
    .command("status")
    .description("show the router's checks and each runner's state; exits 1 if any needs attention")
    .option("--json", "print them as JSON")
    .action(async (flags) => finish(await (await commands()).status(context, flags)));
  site
    .command("rotate")
    .description("have hosts make new keys, with no restart and no run lost")
    .argument("<folder>", FOLDER)
    .argument("[hosts...]", "control, router or a runner's name; default: all")
    .action(async (folder, hosts) =>
      finish(await (await commands()).rotate(context, folder, hosts)),
    );
  site
    .command("revoke")
    .description("revoke a host's key, which ends its lines and contains their runs")
    .argument("<folder>", FOLDER)
    .argument("<host>", "control, router or a runner's name")
    .action(async (folder, host) => finish(await (await commands()).revoke(context, folder, host)));
  site
    .command("cut")
    .description("the emergency cut, from control or on the router; it lasts until `site restore`")
    .argument("[runners...]")
    .option("--all", "every runner")
    .action(async (runners, flags) =>
      finish(await (await commands()).cut(context, runners, flags, true)),
    );
  site
    .command("restore")
    .description("end the emergency cut")
    .argument("[runners...]")
    .option("--all", "every runner")
    .action(async (runners, flags) =>
      finish(await (await commands()).cut(context, runners, flags, false)),
    );
};
