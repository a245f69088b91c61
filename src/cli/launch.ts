#!/usr/bin/env node
import { pathToFileURL } from "node:url";
import { runPrecompiled } from "../host/precompiled.ts";
import { EXIT } from "./exit-codes.ts";

// Loading and compiling thirty modules takes longer than building a sandbox does. So `run` and
// `stop` come from one precompiled script, and this file is built as CommonJS, which spares them
// the start of Node's loader for modules.

interface Commands {
  main: (folder: URL) => Promise<void>;
}

const folder = pathToFileURL(`${__dirname}/`);

async function launch(): Promise<void> {
  const isQuick = process.argv[2] === "run" || process.argv[2] === "stop";
  const commands: unknown = isQuick
    ? runPrecompiled(`${__dirname}/quick.js`, require)
    : await import(new URL("commands.js", folder).href);
  await (commands as Commands).main(folder);
}

/** Node would call it a success if a command were left waiting for what can never happen. */
function unfinished(): void {
  process.exitCode ??= EXIT.refused;
}

process.on("exit", unfinished);
void launch().then(() => process.off("exit", unfinished));
