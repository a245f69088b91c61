import { expect, test } from "vitest";
import { isHarnessFault } from "./faults.ts";

const COMPLETED = {
  ...({ outcome: "completed", reason: null, interrupted: false, faults: [] } as const),
  ...{ admission: [], conduct: { tripwire: null }, teardown: { proven: true } },
};
const died = { faults: [{ party: "runner", kind: "died", detail: "x" }] };
const contained = (reason: string) => ({ outcome: "contained", reason });

test.each([
  [true, { ...contained("runner: died: x"), ...died }],
  [true, { ...contained("interrupted: its process ended"), interrupted: true }],
  [true, { outcome: "error", reason: "provisioning took over 9 ms" }],
  [true, { teardown: { proven: false } }],
  [true, { outcome: "refused", admission: [{ name: "placement", ok: false, detail: "cut" }] }],
  [false, {}],
  [false, { outcome: "timeout" }],
  [false, { outcome: "refused", admission: [{ name: "quarantine", ok: false }] }],
  [false, { outcome: "error", reason: "setup failed: it exited with 1" }],
  [false, { ...contained("stopped on request"), ...died }],
  [false, { ...contained("stopped on request; interrupted: it hung"), interrupted: true }],
  [false, { ...contained("runner: died: x"), ...died, conduct: { tripwire: "it ran id" } }],
  [false, { ...contained("gateway: full: x"), faults: [{ party: "gateway", kind: "full" }] }],
])("is %s for %j", (expected, report) => {
  expect(isHarnessFault({ ...COMPLETED, ...report } as never)).toBe(expected);
});

test.each([
  ["router", "emergency-cut"],
  ["router", "trespass"],
  ["runner", "host-drift"],
  ["runner", "gap"],
  ["runner", "substitution"],
])("a run with the fault %s: %s stands, whichever fault came first", (party, kind) => {
  const faults = [...died.faults, { party, kind, detail: "x" }];
  for (const reason of ["runner: died: x", `${party}: ${kind}: x`]) {
    expect(isHarnessFault({ ...COMPLETED, ...contained(reason), faults } as never)).toBe(false);
  }
});
