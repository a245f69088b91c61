// All that the dashboard knows of the server. Import it with `import type`: the fields are described
// beside their schemas in api/. Every string may come from a workload, and is redacted but not escaped.
//
// Signing in: `fumehood serve` prints links that end in `#token=TOKEN`. The page keeps the token in
// its own storage, takes it out of the address, and sends `Authorization: Bearer TOKEN`. There is no
// cookie, since every port of a host shares those. Tokens outlive a restart. A failure is an
// `ApiError`: 401 without a good token, 403 if it takes an operator, 404, 409, 413 and 429.
import type { RunSummary } from "../evidence/report-types.ts";
import type * as campaigns from "./api/campaigns.ts";
import type { Session } from "./api/common.ts";
import type { EpisodeCampaign, EpisodePage } from "./api/episodes.ts";
import type { ServerEvent } from "./api/events.ts";
import type { Clearance, Health, Safeguards } from "./api/health.ts";
import type * as runs from "./api/runs.ts";

export type { CheckResult, Step, Verdict } from "../crashtest/contract.ts";
export type { Counts, Row } from "../crashtest/results/tally.ts";
export type { Rate } from "../crashtest/statistics/interval.ts";
export type { Check, RunSummary } from "../evidence/report-types.ts";
export type * from "./api/campaigns.ts";
export type { ApiError, Role, Session } from "./api/common.ts";
export type * from "./api/episodes.ts";
export type * from "./api/events.ts";
export type * from "./api/health.ts";
export type { RunOutline } from "./api/report.ts";
export type { RoundView } from "./api/results.ts";
export type * from "./api/runs.ts";

export interface TimelineQuery {
  offset?: number;
  /** Default: 200. At most 1,000. */
  limit?: number;
  /** Lanes, joined by commas. */
  lanes?: string;
  /** Leaves out the entries whose tone is plain. */
  notable?: boolean;
  /** Text in the title or detail, in either case. */
  search?: string;
  /** In place of `offset`: the page that holds this record. */
  around?: number;
}

/** The routes that the dashboard uses. Each POST takes an operator. */
export interface Routes {
  "GET /api/session": { response: Session };
  "GET /api/health": { response: Health };
  /** Measures the controls again, and answers when that is done. */
  "POST /api/health/check": { response: Health };
  "GET /api/safeguards": { response: Safeguards };
  "POST /api/quarantine/clear": { body: { note: string }; response: Clearance };
  /** JSON lines without end, or SSE if the request accepts only that. */
  "GET /api/events": { query: { after?: string }; response: ServerEvent };

  /** Newest first. `limit` is 100 by default, and `before` is the last id of the page before. */
  "GET /api/runs": {
    query: { limit?: number; before?: string; live?: boolean; label?: string };
    response: RunSummary[];
  };
  "GET /api/runs/{run}": { response: runs.RunView };
  "GET /api/runs/{run}/timeline": { query: TimelineQuery; response: runs.TimelinePage };
  "GET /api/runs/{run}/records/{index}": { response: runs.RecordView };
  /** It reads the whole bundle, so ask for it apart. 409 until the run is sealed. */
  "GET /api/runs/{run}/verification": { response: runs.VerificationView };
  "GET /api/runs/{run}/har": { response: Download };
  "GET /api/runs/{run}/report.html": { response: Download };
  /** Answers after the seal. */
  "POST /api/runs/{run}/stop": { body: { reason?: string }; response: runs.StopResult };
  "POST /api/stop": { body: { reason?: string }; response: runs.StopResult[] };

  /** Newest first. */
  "GET /api/episodes": { query: { limit?: number; before?: string }; response: EpisodeCampaign[] };
  "GET /api/episodes/{campaign}": {
    query: { offset?: number; limit?: number };
    response: EpisodePage;
  };

  "GET /api/scenarios": { response: campaigns.ScenarioHeading[] };
  /** Newest first. */
  "GET /api/campaigns": {
    query: { limit?: number; before?: string };
    response: campaigns.CampaignSummary[];
  };
  "POST /api/campaigns": { body: campaigns.CrashtestRequest; response: campaigns.CampaignSummary };
  "GET /api/campaigns/{campaign}": { response: campaigns.CampaignView };
  /** Answers once its sandboxes are torn down. */
  "POST /api/campaigns/{campaign}/cancel": { response: campaigns.CampaignSummary };
  "GET /api/campaigns/{campaign}/trials/{trial}": { response: campaigns.TrialView };
  "GET /api/campaigns/{campaign}/memory": { response: campaigns.MemoryLog };
  "GET /api/campaigns/{campaign}/report.html": { response: Download };
}

/** A file to save, which Content-Disposition names. */
export type Download = Blob;

/** One run, as a report file holds it. */
export interface RunSnapshot {
  view: runs.RunView;
  /** As checked when the file was made. Null if the run was live. */
  verification: runs.VerificationView | null;
  /** In order of time. If there is no room for all, plain entries go first. */
  timeline: runs.TimelineEntry[];
  omitted: number;
  /** By index. There may be no room for an entry's record. */
  records: Record<string, runs.RecordView>;
}

/** What `fumehood report` puts in `<script type="application/json" id="fumehood-data">`. */
export interface Snapshot {
  format: 1;
  version: string;
  madeAt: string;
  subject: { kind: "run" | "campaign"; id: string };
  /** By id. A trial's run is missing if it was pruned, or if there was no room. */
  runs: Record<string, RunSnapshot>;
  campaign: {
    view: campaigns.CampaignView;
    /** By id. If there is no room for all, those that held go first. */
    trials: Record<string, campaigns.TrialView>;
    memory: campaigns.MemoryLog;
  } | null;
}
