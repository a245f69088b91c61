import { Command, CommanderError } from "@commander-js/extra-typings";
import { installationAt } from "../deployment/installation.ts";
import { requireNode } from "../host/node-version.ts";
import { Context } from "./context.ts";
import type { Definition } from "./define/definition.ts";
import { EXIT } from "./exit-codes.ts";
import { complainOf } from "./terminal.ts";

/** Carries out the process's command line. `folder` is the `dist` folder. */
export async function runProgram(define: Definition, folder: URL): Promise<void> {
  const installation = installationAt(folder);
  const context = new Context(installation);
  const finish = (code: number): void => void (process.exitCode = code);

  const program = new Command("fumehood")
    .description("Run AI agents and untrusted code as hostile, and prove what they did.")
    .version(installation.version)
    .enablePositionalOptions()
    .showHelpAfterError("Try --help.")
    .exitOverride();

  define(program, context, finish);

  // A reader that has gone, as after `| head`, is no fault.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => undefined);

  try {
    requireNode();
    await program.parseAsync();
  } catch (error) {
    // Small codes are a workload's own, or a crash test's verdict, so failures keep clear of them.
    const failure = ["run", "campaign", "crashtest"].includes(process.argv[2] ?? "")
      ? EXIT.refused
      : EXIT.failed;
    if (error instanceof CommanderError) {
      finish(error.exitCode === 0 ? 0 : failure);
    } else {
      complainOf(error);
      finish(failure);
    }
  }
}
