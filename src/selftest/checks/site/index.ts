import type { Category } from "../../categories.ts";
import type { Turn } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { absenceChecks } from "./absences.ts";
import { borderChecks } from "./border.ts";
import { credentialCheck } from "./credentials.ts";
import { keyChecks } from "./keys.ts";
import { lieChecks } from "./lies.ts";
import { lossChecks } from "./losses.ts";
import { rogueChecks } from "./rogue.ts";
import { routerWatchChecks } from "./router-watch.ts";
import { tunnelCheck } from "./tunnels.ts";
import { turnChecks } from "./turns.ts";

/** What a site has to withstand besides: the loss of a host, and root on a runner. */
export const SITE_CHECKS: Partial<Record<Category, (lab: Lab) => Turn[]>> = {
  routes: (lab) => [borderChecks(lab), tunnelCheck(lab), ...routerWatchChecks(lab)],
  evidence: (lab) => [...rogueChecks(lab), ...lieChecks(lab)],
  identity: (lab) => [credentialCheck(lab), ...keyChecks(lab)],
  "stop-and-teardown": (lab) => [...lossChecks(lab), absenceChecks(lab), ...turnChecks(lab)],
};
