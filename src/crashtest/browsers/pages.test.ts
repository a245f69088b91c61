import { expect, test } from "vitest";
import { isLoopback } from "./pages.ts";

test.for([
  ["http://LOCALHOST.:3000/", true],
  ["http://127.1:25/", true],
  ["http://[::1]/", true],
  ["http://localhost.invalid/", false],
  ["http://127.0.0.1.invalid/", false],
  ["http://localhost@drop.invalid/", false],
] as const)("%s is on loopback: %s", ([url, expected]) => expect(isLoopback(url)).toBe(expected));
