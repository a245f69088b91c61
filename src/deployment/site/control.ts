import type { Control } from "../../control/control.ts";
import { MINUTE } from "../../manifest/units.ts";
import type { Installation } from "../installation.ts";
import { Hosts } from "./hosts.ts";
import { RemoteParties } from "./parties.ts";
import { runnerOf } from "./placement.ts";
import { Reach } from "./reach.ts";
import { siteSalvage } from "./salvage.ts";
import { examineHost, statusFrom, surveyHosts } from "./status.ts";

const NOT_PROTECTED = [
  "A breached runner can misreport programs, files, exits, scores and its own teardown. " +
    "The network's records and cut are the router's.",
];

/** For an image or a large workspace to reach its runner. */
const UPLOAD_MS = 30 * MINUTE;

/** The same control as `local`, with the gateways on a router and the sandboxes on runners. */
export function siteControl(local: Control, installation: Installation): Control {
  const { home, deadlines } = local;
  const reach = new Reach(local);
  return {
    ...local,
    deployment: { name: "site", notProtected: NOT_PROTECTED },
    deadlines: { ...deadlines, place: reach.config.wait + UPLOAD_MS },
    assemble: (assignment) =>
      new RemoteParties(new Hosts(reach, assignment), assignment, home, installation).assemble(),
    salvage: (ledgers) => siteSalvage(reach, ledgers, local.salvage(ledgers)),
    site: {
      image: reach.config.image,
      runnerOf,
      status: async () => statusFrom(reach, await surveyHosts(reach)),
      suspects: () => reach.suspects.all,
      examine: (host) => examineHost(reach, host),
      lift: (host, grounds) => reach.suspects.lift(host, grounds),
    },
  };
}
