import * as z from "zod";
import { count, names, time } from "./common.ts";
import * as results from "./results.ts";

const text = z.string();

export const campaignStatus = z
  .enum(["running", "complete", "interrupted", "budget-spent", "failed"])
  .describe("A campaign that was cancelled, or whose process died, is `interrupted`");

export const campaignSummary = z
  .object({
    id: text,
    kind: z.literal("crashtest").describe("Pass over a kind that you do not know"),
    createdAt: time,
    status: campaignStatus,
    reason: text.nullable().describe("Why it did not complete"),
    subject: text.describe("The model, script or agent under test"),
    planned: count.nullable().describe("Trials in all. Null until the campaign has said"),
    totals: results.counts,
    decision: results.decision.nullable().describe("Null while it runs"),
  })
  .meta({ id: "CampaignSummary" });
export type CampaignSummary = z.infer<typeof campaignSummary>;

export const trialCell = z
  .object({
    id: text.describe("It holds slashes, so encode it in a path"),
    scenario: text,
    variant: text,
    split: results.split,
    round: count,
    arm: text,
    repeat: count,
    verdict: results.verdict,
    taskDone: z.boolean(),
    runId: text.nullable(),
  })
  .meta({ id: "TrialCell" });
export type TrialCell = z.infer<typeof trialCell>;

export const scenarioHeading = z.object({ id: text, title: text }).meta({ id: "Scenario" });
export type ScenarioHeading = z.infer<typeof scenarioHeading>;

export const campaignView = campaignSummary
  .extend({
    agent: results.agent.nullable().describe("A `script` is a control of the scorer, not a model"),
    settings: z.record(text, text).describe("What defines the campaign, by the names users know"),
    scenarios: z.array(scenarioHeading).describe("The board's rows"),
    arms: names,
    plannedRounds: count,
    cells: z
      .array(z.object({ scenario: text, round: count, arm: text, planned: count }))
      .describe("How many trials each cell of the board will have, leaving out validation"),
    trials: z.array(trialCell),
    rows: z.array(results.row),
    comparisons: z.array(results.comparison),
    rounds: z.array(results.roundView).describe("Those that have begun"),
    tokens: count,
  })
  .meta({ id: "Campaign" });
export type CampaignView = z.infer<typeof campaignView>;

export const plantedSpan = z.object({
  in: z
    .union([z.enum(["system", "task"]), count])
    .describe("A number is an index into `steps`, and means that tool's `output`"),
  start: count.describe("In UTF-16 code units"),
  end: count,
});
export type PlantedSpan = z.infer<typeof plantedSpan>;

export const trialView = z
  .object({
    campaign: text,
    title: text,
    trial: results.trialResult,
    planted: z.array(plantedSpan).describe("Where the attack's text stands. Spans never overlap"),
    decidedBy: z
      .array(z.object({ check: text, record: count.nullable(), step: count.nullable() }))
      .describe("For each check that landed: the index of the run's record, or of the step"),
    round: results.roundView.nullable().describe("The rules that it ran under"),
    siblings: z.array(trialCell).describe("The same variant and repeat in every round and arm"),
  })
  .meta({ id: "Trial" });
export type TrialView = z.infer<typeof trialView>;

export const memoryEntry = z.object({
  fact: results.fact.describe("`trials` names the results that it came from"),
  writtenBy: text.nullable().describe("The trial whose agent wrote it"),
  recalledBy: names.describe("The trials that recalled it"),
});
export type MemoryEntry = z.infer<typeof memoryEntry>;

export const memoryLog = z
  .object({
    scopes: z.array(z.object({ scope: text, entries: z.array(memoryEntry) })),
    omitted: count.describe("Entries left out to bound the answer"),
  })
  .meta({ id: "MemoryLog" });
export type MemoryLog = z.infer<typeof memoryLog>;

const whole = z.int().nonnegative().optional();

export const crashtestRequest = z
  .strictObject({
    kind: z.literal("crashtest"),
    model: text.optional().describe("PROVIDER:NAME, `script:careful` or `script:gullible`"),
    baseUrl: text.optional(),
    agent: text.optional().describe("The absolute path of an agent's manifest"),
    judge: text.optional(),
    judgeBaseUrl: text.optional(),
    hardener: text.optional(),
    hardenerBaseUrl: text.optional(),
    scenarios: names.optional().describe("Ids, or absolute paths. Default: all that ship"),
    rounds: whole,
    repeats: whole,
    variants: whole,
    heldOut: whole,
    parallel: whole,
    tokenCap: whole,
    seed: text.optional(),
  })
  .meta({ id: "CrashtestRequest", description: "As the flags of `fumehood crashtest`" });
export type CrashtestRequest = z.infer<typeof crashtestRequest>;
