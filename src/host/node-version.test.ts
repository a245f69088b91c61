import { expect, test } from "vitest";
import { requireNode } from "./node-version.ts";

test.each(["20.19.0", "22.12.0", "23.0.0", "24.16.0"])("Node %s will do", (version) => {
  expect(() => requireNode(version)).not.toThrow();
});

test.each(["18.20.5", "20.18.3", "21.7.3", "22.11.0"])("Node %s is refused", (version) => {
  expect(() => requireNode(version)).toThrow(`Node ${version} is too old`);
});
