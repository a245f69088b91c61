import { defineCampaign } from "./define/campaign.ts";
import { defineCrashtest } from "./define/crashtest.ts";
import type { Definition } from "./define/definition.ts";
import { defineFleet } from "./define/fleet.ts";
import { defineImages } from "./define/images.ts";
import { defineInit } from "./define/init.ts";
import { defineOperations } from "./define/operations.ts";
import { definePolicy } from "./define/policy.ts";
import { defineResults } from "./define/results.ts";
import { defineRuns } from "./define/runs.ts";
import { defineSite } from "./define/site.ts";
import { defineSelftest } from "./define/selftest.ts";
import { defineServe } from "./define/serve.ts";
import { defineTools } from "./define/tools.ts";
import { runProgram } from "./program.ts";

/** Each part of the help, under its heading. */
const PARTS = {
  "Start:": [defineInit, defineRuns, definePolicy],
  "See what a run did:": [defineResults, defineServe],
  "Run many:": [defineCampaign, defineCrashtest],
  "Look after this machine:": [defineOperations, defineSelftest, defineImages],
  "Use several machines:": [defineSite, defineFleet],
  "For editors, shells and programs:": [defineTools],
};

export const defineAll: Definition = (program, context, finish) => {
  for (const [heading, definitions] of Object.entries(PARTS)) {
    program.commandsGroup(heading);
    for (const define of definitions) define(program, context, finish);
  }
  // Under the last heading, and not under one of its own.
  program.helpCommand(true);
};

export function main(folder: URL): Promise<void> {
  return runProgram(defineAll, folder);
}
