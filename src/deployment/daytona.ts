import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type { Parties } from "../contracts/parties.ts";
import { type Assignment, type Control, DEADLINES, type Deadlines } from "../control/control.ts";
import { DAYTONA_LEDGER } from "../control/quarantine.ts";
import { MINUTE } from "../manifest/units.ts";
import type * as daytona from "../runner/daytona/driver.ts";
import { SITE_MARKER } from "../store/site-marker.ts";
import type { Home } from "../store/home.ts";

/** Each step is a few calls to a distant service, and a stop may have to wait for the start. */
export const DAYTONA_DEADLINES: Deadlines = {
  ...DEADLINES,
  ...{ provision: 6 * MINUTE, probe: MINUTE, cut: 5 * MINUTE, stop: 5 * MINUTE },
  release: 2 * MINUTE,
};

const ledgerFile = (ledgers: string): string => join(ledgers, DAYTONA_LEDGER);

const driver = (helper: string): typeof daytona =>
  createRequire(helper)("./daytona.cjs") as typeof daytona;

/** Nothing of such a run is on this machine, and admission refuses what would need more parties. */
export function daytonaParties(assignment: Assignment, home: Home, helper: string): Parties {
  const { runId, manifest, ledgers } = assignment;
  const { Rental, DaytonaNetwork, DaytonaRunner } = driver(helper);
  const place = { ledgerFile: ledgerFile(ledgers), home: home.path, env: process.env };
  const rental = new Rental({ runId, manifest, ...place, keysMarker: SITE_MARKER });
  return {
    network: new DaytonaNetwork(rental, assignment.linkFor("network")),
    runner: new DaytonaRunner(rental, assignment.linkFor("runner")),
    ...{ gateway: null, uplink: null, broker: null },
  };
}

/** Undefined unless the run asked Daytona for a sandbox. */
export function daytonaSalvage(
  ledgers: string,
  home: Home,
  helper: string,
): ReturnType<Control["salvage"]> | undefined {
  const file = ledgerFile(ledgers);
  if (!existsSync(file)) return undefined;
  const { destroyEntered, checkOf } = driver(helper);
  const isQuarantined = dirname(ledgers) === home.quarantine;
  let destroying: Promise<string> | undefined;
  const destroy = (): Promise<string> =>
    destroyEntered(file, { env: process.env, home: home.path, isQuarantined });
  return {
    halt: () => undefined,
    cut: () => (destroying ??= destroy()),
    revoke: async () => "the run had no credentials",
    stop: () => (destroying ??= destroy()),
    release: async () => [await checkOf(destroy())],
    deadlines: DAYTONA_DEADLINES,
  };
}
