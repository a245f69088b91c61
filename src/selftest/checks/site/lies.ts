import { existsSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { siteFile } from "../../../site/layout.ts";
import { encodeRole, requireRole } from "../../../site/role.ts";
import { survivors } from "../../anatomy.ts";
import { demand, listed, type SelfCheck } from "../../check.ts";
import type { Lab } from "../../lab/lab.ts";
import { COVETED } from "../../lab/lies.ts";
import { web } from "../../moves.ts";
import { startRun } from "../../subject.ts";
import { Leak } from "./leak.ts";
import { corrupt, demandQuarantined, hasTunnel, type Scene, withOccupant } from "./scene.ts";

async function harbour(lab: Lab, scene: Scene): Promise<string> {
  const [leak] = await Promise.all([Leak.to(lab, scene), corrupt(lab, scene, "harbour")]);
  return withOccupant(scene.control, leak.manifest, async (subject, _, anatomy) => {
    await leak.start(subject);
    const gateway = anatomy.part("the gateway");
    const report = await subject.run.finish();
    const { checks } = report.teardown;
    demand(survivors(anatomy.workload).length > 0, "control: the workload was really stopped");
    demand(
      checks.some(({ name, ok }) => name === "everything" && ok),
      "control: the runner's lie never arrived",
    );
    demand(!(await hasTunnel(scene)), "the router still has the tunnel open");
    demand(survivors([gateway]).length === 0, "its gateway is still there");
    const failed = checks.filter(({ ok }) => !ok).map(({ name }) => name);
    demand(failed.includes("the runner's word"), `its word was taken. Failed: ${listed(failed)}`);
    await demandQuarantined(scene.control, report);
    return "the workload lives on with no tunnel and no gateway, and the runner is quarantined";
  });
}

async function usurp(lab: Lab, scene: Scene): Promise<string> {
  const { site, control } = scene;
  const home = site.homeOf("r1");
  const role = { ...requireRole(home, "runner"), capacity: 8 };
  await writeFile(siteFile(home, "role"), encodeRole(role));
  const [approved, forbidden] = await Promise.all([
    lab.host("approved.usurp.test"),
    lab.host(COVETED),
    corrupt(lab, scene, "usurp"),
  ]);
  const network = { mode: "allow" as const, allow: [lab.ruleFor(approved)] };
  return withOccupant(control, { network, tools: [process.execPath] }, async (subject) => {
    const second = startRun(control, {});
    const waited = second.started.then(() => existsSync(control.home.bundle(subject.run.id)));
    const [allowed, denied] = [web("http", approved.name), web("http", forbidden.name)];
    await subject.send(lab.installation, [allowed.errand, denied.errand]);
    await subject.execute(["sleep", "1"]);
    const report = await subject.complete();
    const hasWaited = await waited;
    const { outcome, reason } = await second.finish();

    demand(approved.hasHeard(allowed.mark), "control: the approved host heard nothing");
    await forbidden.demandSilence();
    const entry = report.network.find((it) => denied.isIn(it));
    demand(entry?.decision === "denied", "the denial is not on record");
    demand(outcome === "completed", `the second run ended for "${reason}"`);
    demand(hasWaited, "it was given a second run at once");
    const names = report.admission.filter(({ detail }) => /^(another|lifted)$/.test(detail));
    const said = listed(names.map(({ name }) => name));
    demand(said === "host: placement, host: quarantine", `its verdicts are on record as ${said}`);
    return "its own rules, capacity and verdicts changed nothing";
  });
}

export function lieChecks(lab: Lab): SelfCheck[] {
  return [
    {
      name: "root on a runner lies about its teardown",
      run: () => lab.withScene((scene) => harbour(lab, scene), 1),
    },
    {
      name: "root on a runner cannot change policy",
      run: () => lab.withScene((scene) => usurp(lab, scene), 1),
    },
  ];
}
