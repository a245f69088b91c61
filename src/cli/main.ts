import { defineCampaign } from "./define/campaign.ts";
import { defineCrashtest } from "./define/crashtest.ts";
import { defineFleet } from "./define/fleet.ts";
import { defineImages } from "./define/images.ts";
import { defineOperations } from "./define/operations.ts";
import { definePolicy } from "./define/policy.ts";
import { defineResults } from "./define/results.ts";
import { defineRuns } from "./define/runs.ts";
import { defineSite } from "./define/site.ts";
import { defineSelftest } from "./define/selftest.ts";
import { defineServe } from "./define/serve.ts";
import { defineSetup } from "./define/setup.ts";
import { runProgram } from "./program.ts";

/** In the order of the help. */
export const GROUPS = [
  defineRuns,
  defineResults,
  definePolicy,
  defineCampaign,
  defineCrashtest,
  defineSelftest,
  defineSite,
  defineImages,
  defineServe,
  defineFleet,
  defineOperations,
  defineSetup,
];

export function main(folder: URL): Promise<void> {
  return runProgram(GROUPS, folder);
}
