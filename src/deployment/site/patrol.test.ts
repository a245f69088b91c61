import { expect, test } from "vitest";
import { troubleOf } from "./patrol.ts";

const certificate = { name: "r1: certificate", ok: true, detail: "valid for 3 more days" };
const many = (check: { ok: boolean; warning?: boolean }) =>
  Array.from({ length: 300 }, (_, at) => ({ name: `r1: check ${at}`, detail: "x", ...check }));

test("a runner's own warnings page nobody, and cannot stand in for its certificate's", () => {
  const own = [...many({ ok: true, warning: true }), { ...certificate, warning: true }];
  expect(troubleOf({ name: "r1", checks: [certificate, ...own] })).toEqual([certificate]);
});

test("any number of failed checks is one trouble, under a name that the runner cannot vary", () => {
  expect(troubleOf({ name: "r1", checks: [certificate, ...many({ ok: false })] })).toEqual([
    { name: "r1: out of order", ok: false, detail: "check 0: x" },
  ]);
});
