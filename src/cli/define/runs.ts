import { withManifestFlags } from "../manifest-flags.ts";
import { reportMisuse } from "../misuse.ts";
import type { Definition } from "./definition.ts";

export const RUN = "a run's id, a unique start or end of one, or `last`";

export const defineRuns: Definition = (program, context, finish) => {
  const running = program.command("run");
  reportMisuse(running, async (file, error) =>
    (await import("../report-file.ts")).writeRefusal(file, error),
  );
  withManifestFlags(running)
    .description("run a command in a fresh sandbox")
    .option("--report <file>", "write the report as JSON, whatever the outcome")
    .option("--quiet", "print no summary")
    .action(async (command, flags) =>
      finish(await (await import("../commands/run.ts")).run(context, command, flags)),
    );

  program
    .command("stop")
    .description("contain a run, tear it down and seal it")
    .argument("[run]", RUN)
    .option("--all", "stop every live run")
    .option("--reason <text>", "say why, for the record and the page")
    .action(async (run, flags) =>
      finish(await (await import("../commands/stop.ts")).stop(context, run, flags)),
    );
};
