import { Argument } from "@commander-js/extra-typings";
import { SHELLS } from "../completion/shells.ts";
import { FORMAT_NAMES } from "../schemas/formats.ts";
import type { Definition } from "./definition.ts";

const COMPLETION = `
Add one of these lines to your shell's start-up file:
  eval "$(fumehood completion bash)"     ~/.bashrc
  eval "$(fumehood completion zsh)"      ~/.zshrc, after compinit
  fumehood completion fish | source      ~/.config/fish/config.fish`;

export const defineTools: Definition = (program, context) => {
  program
    .command("schema")
    .description("print a file's JSON Schema, for an editor")
    .addArgument(new Argument("[kind]").choices(FORMAT_NAMES).default("manifest"))
    .option("--all <folder>", "write every kind there, as KIND.json")
    .action(async (kind, flags) => (await import("../commands/schema.ts")).schema(kind, flags));

  program
    .command("completion")
    .description("print the script that completes fumehood's words in a shell")
    .addArgument(new Argument("<shell>").choices(SHELLS))
    .addHelpText("after", COMPLETION)
    .action(async (shell) => (await import("../commands/completion.ts")).script(shell));

  program
    .command("bridge")
    .description("serve the SDK on stdin and stdout, as the Python client has it do")
    .action(async () => (await import("../commands/bridge.ts")).bridge(context));

  program
    .command("__complete", { hidden: true })
    .argument("[words...]")
    .action(async (words) => (await import("../commands/completion.ts")).answer(program, words));
};
