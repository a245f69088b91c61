import type { NetworkPolicy } from "../../policy/network/decide.ts";
import type { Budget } from "../record/budget.ts";
import type { Run } from "../run.ts";
import type { Detector } from "./detector.ts";
import type { Escorts } from "./escorts.ts";
import type { Vault } from "./secrets/vault.ts";
import type { Pool } from "./upstream/pool.ts";
import type { UplinkClient } from "../uplink-client.ts";

/** Something under way that a narrower policy, or the end of the run, may have to end. */
export interface Cuttable {
  /** Why `policy` forbids it, if it does. */
  forbiddenBy(policy: NetworkPolicy): string | null;
  /** Nothing more passes once this has returned. With no reason, the run is over. */
  cut(reason?: string): void;
}

/** What all forwarded traffic of a run shares. */
export interface Context {
  readonly run: Run;
  policy: NetworkPolicy;
  readonly detector: Detector;
  readonly vault: Vault;
  readonly uplink: UplinkClient;
  readonly pool: Pool;
  readonly escorts: Escorts;
  /** Bytes of requests and messages that are held back. */
  readonly held: Budget;
  /** The workload's open connections. */
  readonly visits: Set<{ narrow(policy: NetworkPolicy): void }>;
}
