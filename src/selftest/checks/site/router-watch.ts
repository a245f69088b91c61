import { clearQuarantine } from "../../../control/clearance.ts";
import { SENTINEL_LINK } from "../../../network/site/rules.ts";
import { demand, type SelfCheck } from "../../check.ts";
import { endingOf } from "../../fault.ts";
import type { Lab } from "../../lab/lab.ts";
import type { LabSite } from "../../lab/site.ts";
import { demandQuarantined, OBSERVED, refusalsOf, type Scene, withOccupant } from "./scene.ts";

interface Trouble {
  /** The router's check that must fail. */
  check: string;
  /** `idle` is a runner that has no run. */
  inject: (site: LabSite, idle: string) => Promise<unknown>;
  isMendedByRestart?: true;
}

const TROUBLES: Record<string, Trouble> = {
  "the router's rules are removed": {
    check: "firewall rules",
    inject: (site) => site.nft("router", "flush ruleset"),
    isMendedByRestart: true,
  },
  "a runner's link is put in a bridge": {
    check: "links",
    inject: (site, idle) =>
      site.ip("router", [
        "link add stray0 type bridge",
        `link set ${site.linkOf(idle).link} master stray0`,
      ]),
  },
  "the router's probes go missing": {
    check: "forbidden hosts",
    inject: (site) => site.ip("router", [`link set ${SENTINEL_LINK} down`]),
  },
};

function undermine(
  { site, control }: Scene,
  { check, inject, isMendedByRestart }: Trouble,
): Promise<string> {
  return withOccupant(control, OBSERVED, async (subject, runner) => {
    await inject(site, site.runners.find((it) => it !== runner) ?? "");
    const reason = await endingOf(subject);
    demand(
      reason.startsWith("router: ") && reason.includes(check),
      `it was reported as "${reason}"`,
    );
    await demandQuarantined(control, await subject.run.sealed);
    const isRefused = (await refusalsOf(control)).includes(`router: ${check}`);
    demand(isRefused, "the next run was not refused for it");
    const seen = `contained for "${check}", and no runner takes a run`;
    if (!isMendedByRestart) return seen;
    await site.restart("router");
    demand((await refusalsOf(control)).includes("quarantine"), "a restart was enough to clear it");
    await clearQuarantine(control, "a self-test", "router");
    demand((await refusalsOf(control)).length === 0, "runs are refused after it was cleared");
    return `${seen} until the router is restarted and cleared`;
  });
}

export function routerWatchChecks(lab: Lab): SelfCheck[] {
  return Object.entries(TROUBLES).map(([name, trouble]) => ({
    name,
    run: () => lab.withScene((scene) => undermine(scene, trouble), 2),
  }));
}
