import fc from "fast-check";
import { expect, test } from "vitest";
import { RUNS, textOf } from "../policy/testing/arbitraries.ts";
import { mountsFrom } from "./mounts.ts";

test("a mount is read whatever its paths and its source are called", () => {
  const name = textOf("a", " ", "-", "\n", "\t", "\\", "040", "é", "/");
  const escape = (text: string) =>
    text.replace(/[ \t\n\\]/g, (it) => `\\${it.charCodeAt(0).toString(8).padStart(3, "0")}`);
  const tags = fc.subarray(["shared:1 ", "master:2 "]);
  const property = fc.property(name, name, name, tags, (root, point, source, some) => {
    const line = `9 1 0:5 /${escape(root)} /${escape(point)} rw ${some.join("")}- tmpfs ${escape(source)} rw,a\n`;
    expect(mountsFrom(line)).toEqual([
      { root: `/${root}`, point: `/${point}`, type: "tmpfs", options: ["rw", "a"] },
    ]);
  });
  fc.assert(property, RUNS);
});
