import { expect, test } from "vitest";
import { demand, type SelfCheck } from "./check.ts";
import { takeTurn } from "./turn.ts";

const STALLED = "node in the sandbox was stopped: runner: lease-expired: control was silent";

/** A check for each outcome. All but "fine" are failures. */
const ending = (...outcomes: string[]): SelfCheck[] =>
  outcomes.map((outcome) => ({
    name: "a check",
    async run() {
      demand(outcome === "fine", outcome);
      return outcome;
    },
  }));

test("an experiment that a stall has ended is made once more, and says so", async () => {
  expect(await takeTurn(ending(STALLED), () => ending("fine"))).toMatchObject([
    { ok: true, detail: "fine (second try, after lease-expired)" },
  ]);
  expect(await takeTurn(ending(STALLED), () => ending(STALLED))).toMatchObject([{ ok: false }]);
});

test("any other failure stands, also beside a stall", async () => {
  const verdicts = await takeTurn(ending(STALLED, "it got through"), () => ending("fine", "fine"));
  expect(verdicts.map(({ detail }) => detail)).toEqual([STALLED, "it got through"]);
});
