import { CATEGORIES } from "../../selftest/categories.ts";
import { collect } from "../manifest-flags.ts";
import type { Definition } from "./definition.ts";

export const defineSelftest: Definition = (program, context, finish) => {
  program
    .command("selftest")
    .description("break each control on purpose, in a lab with no way out, and check that it holds")
    .option("--driver <driver>", "the driver to test", "container")
    .option("--deployment <name>", "local or site, which is built in the lab; default: this home's")
    .option("--category <category>", `only this one, or several: ${CATEGORIES.join(", ")}`, collect)
    .option("--json", "print the checks as JSON")
    .action(async (flags) =>
      finish(await (await import("../commands/selftest.ts")).selftest(context, flags)),
    );
};
