import { expect, test } from "vitest";
import { otherMacLinks } from "./only-link.ts";

test.each([
  ["en0", ["198.51.100.2"], false],
  ["lo0", ["127.0.0.1", "::1"], false],
  ["utun0", ["fe80::1"], false],
  ["bridge100", ["192.168.64.1"], false],
  ["bridge0", ["169.254.1.1"], true],
  ["en1", ["fe80::1", "192.0.2.7"], true],
  ["utun4", ["fe80::1", "2001:db8::7"], true],
])("on a Mac whose port is en0, %s with %j leads out: %s", (name, addresses, leadsOut) => {
  const links = { [name]: addresses.map((address) => ({ address, internal: name === "lo0" })) };
  expect(otherMacLinks(links as never, "en0")).toEqual(leadsOut ? [name] : []);
});
