import type { Definition } from "./definition.ts";

const JOB = "a job's id, its campaign's, or `last`";

export const defineFleet: Definition = (program, context, finish) => {
  const fleet = program.command("fleet").description("run campaigns on Temporal's workers");

  fleet
    .command("worker")
    .description("take campaigns and their attempts from Temporal, until it is interrupted")
    .option("--slots <n>", "attempts at once (default: 32)")
    .action(async (flags) =>
      finish(await (await import("../commands/fleet-worker.ts")).worker(context, flags)),
    );

  fleet
    .command("conduct", { hidden: true })
    .argument("<job>")
    .action(async (job) =>
      finish(await (await import("../commands/fleet-conductor.ts")).conduct(context, job)),
    );

  fleet
    .command("jobs")
    .description("list the commands that were handed to the fleet, newest first")
    .option("--json", "print them as JSON")
    .action(async (flags) =>
      finish(await (await import("../commands/fleet.ts")).jobs(context, flags)),
    );

  fleet
    .command("follow")
    .description("show a job's output, and exit as it does; Ctrl-C leaves it running")
    .argument("<job>", JOB)
    .action(async (job) =>
      finish(await (await import("../commands/fleet.ts")).follow(context, job)),
    );

  fleet
    .command("cancel")
    .description("end a job and seal its runs, even if Temporal is down")
    .argument("<job>", JOB)
    .action(async (job) =>
      finish(await (await import("../commands/fleet.ts")).cancel(context, job)),
    );

  const archive = program.command("archive").description("keep evidence in S3-compatible storage");

  archive
    .command("push")
    .description("send the sealed bundles and log entries that have no copy yet; suits cron")
    .action(async () => finish(await (await import("../commands/archive.ts")).push(context)));

  archive
    .command("get")
    .description("fetch a run's bundle, and verify it")
    .argument("<run>", "its whole id")
    .argument("<folder>", "a new folder")
    .action(async (run, folder) =>
      finish(await (await import("../commands/archive.ts")).get(context, run, folder)),
    );
};
