import type { Definition } from "./definition.ts";

export const defineInit: Definition = (program) => {
  program
    .command("init")
    .description("write a manifest to start from, and its JSON Schema")
    .argument("[folder]", "where to put fumehood.yaml", ".")
    .action(async (folder) => (await import("../commands/init.ts")).init(folder));
};
