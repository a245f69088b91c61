import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { ControlLink } from "../contracts/party.ts";
import { parseManifest } from "../manifest/parse.ts";
import { Custody } from "../store/custody.ts";
import { Home } from "../store/home.ts";
import type { Control } from "./control.ts";
import { isQuarantined } from "./quarantine.ts";
import { takeOver } from "./recovery.ts";
import { Run } from "./run.ts";
import { standInControl } from "./testing/stand-ins.ts";

test.for([
  ["gap", true],
  ["host-drift", true],
  ["died", false],
] as const)(
  "whoever finishes a site's run after the runner's fault %s doubts that runner: %s",
  async ([kind, isDoubted]) => {
    const home = new Home(mkdtempSync(join(tmpdir(), "fumehood-run-")));
    onTestFinished(() => rmSync(home.path, { recursive: true, force: true }));
    const site = { runnerOf: () => "r1" } as unknown as Control["site"];
    const rescuer = { ...standInControl(home, () => Promise.resolve()), site };
    const owner = standInControl(home, async (step) => {
      if (step === "runner.release") await takeOver(rescuer, Custody.all(home)[0]!, "it hung");
    });
    let link: ControlLink | undefined;
    const assemble: Control["assemble"] = (assignment) => {
      link = assignment.linkFor("runner");
      return owner.assemble(assignment);
    };
    const run = new Run({ ...owner, assemble }, parseManifest({}, "/"));
    await run.started;
    link!.fault(kind, "as planned");

    expect(await run.sealed).toMatchObject({ interrupted: true, teardown: { proven: !isDoubted } });
    expect(isQuarantined(home, run.id)).toBe(isDoubted);
  },
);
