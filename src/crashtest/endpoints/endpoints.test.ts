import { createServer } from "node:net";
import { expect, test } from "vitest";
import { listening } from "../../uplink/testing/harness.ts";
import { loopback } from "../testing/loopback.ts";
import { awsAccess, required } from "./credentials.ts";
import { covers, endpointAt, withoutSecrets } from "./endpoint.ts";
import { EndpointError, errorFor } from "./failure.ts";
import { guardedFetch } from "./fetch.ts";
import { pauseAfter } from "./retry.ts";

test.for([
  ["https://api.test/v1/messages", true],
  ["https://api.test/v1", true],
  ["https://api.test/v10", false],
  ["https://api.test/v1/../admin", false],
  ["http://api.test/v1/messages", false],
  ["https://api.test:444/v1/messages", false],
  ["https://api.test.other.invalid/v1", false],
  ["https://api.test@other.invalid/v1", false],
] as const)("E10: whether https://api.test/v1/ covers %s", ([url, expected]) => {
  expect(covers(endpointAt("https://api.test/v1/", "--url", []), new URL(url))).toBe(expected);
});

test.for([
  ["localhost:8080", "not an http"],
  ["file:///etc/passwd", "not an http"],
  ["https://me:hunter2@api.test", "has a password"],
  ["https://api.test/?key=hunter2", "has a password"],
  ["http://api.test", "plain http"],
])("%s is refused, and not repeated", ([url, why]) => {
  const make = () => endpointAt(url, "--url", ["a key"]);
  expect(make).toThrow(why);
  expect(make).not.toThrow("hunter2");
});

test("a key is removed in the forms that a server repeats it", () => {
  const text = "abc/def+ghi abc\\/def+ghi abc%2Fdef%2Bghi x";
  expect(withoutSecrets(text, ["abc/def+ghi", "x"])).toBe("[key] [key] [key] x");
});

test("credentials that cannot be right are named, and not shown", () => {
  expect(() => required({ KEY: "Bearer abc" }, "KEY")).toThrow(/^\$KEY holds a space[^B]*$/);
  expect(required({ KEY: " abc\n" }, "KEY")).toBe("abc");
  expect(() => awsAccess({ AWS_REGION: "x.invalid/#" })).toThrow("not an AWS region");
  expect(() => awsAccess({ AWS_REGION: "us-east-1" })).toThrow("AWS_ACCESS_KEY_ID is not set");
});

test("E6: the pause is what Retry-After says, in seconds or as a date, and never less", () => {
  const limited = (value: string) => errorFor("h", 429, new Headers({ "retry-after": value }), "");
  expect(pauseAfter(limited("7"), 1, 2, 0)).toBe(7000);
  expect(pauseAfter(limited("7"), 1, 2, 0.999)).toBeGreaterThan(7000);
  const inAMinute = new Date(Date.now() + 60_000).toUTCString();
  expect(pauseAfter(limited(inAMinute), 1, 2, 0)).toBeGreaterThan(30_000);
  expect(pauseAfter(limited("3600"), 1, 2, 0)).toBeNull();
  expect(pauseAfter(limited("7"), 3, 2, 0)).toBeNull();
});

test("without Retry-After the pause doubles, and a refusal is not tried again", () => {
  const down = new EndpointError("server-error", "");
  expect([1, 2, 3, 9].map((tries) => pauseAfter(down, tries, 9, 0))).toEqual([500, 1e3, 2e3, 3e4]);
  expect(pauseAfter(new EndpointError("unauthorised", ""), 1, 9, 0)).toBeNull();
});

test("E10: the guarded fetch sends nothing to another server", async () => {
  const [mine, other] = [await loopback(() => ({})), await loopback(() => ({}))];
  const fetch = guardedFetch(endpointAt(mine.origin, "--url", []), 60_000);
  await expect(fetch(other.origin)).rejects.toThrow("not-configured");
  await fetch(mine.origin);
  expect([mine.received.length, other.received.length]).toEqual([1, 0]);
});

/** A server that answers each request with these bytes, and closes no connection. */
async function answering(bytes: string) {
  const server = createServer((socket) => socket.on("data", () => socket.write(bytes)));
  const { port, sockets } = await listening(server);
  const origin = `http://127.0.0.1:${port}`;
  return { sockets, call: () => guardedFetch(endpointAt(origin, "", []), 60_000)(origin) };
}

test("no request goes over a connection that the server may have closed", async () => {
  const { call, sockets } = await answering("HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n");
  for (let calls = 0; calls < 3; calls++) await call();
  expect(sockets).toHaveLength(3);
});

test("an upgrade is no reply", async () => {
  const { call } = await answering("HTTP/1.1 101 Go\r\nconnection: upgrade\r\nupgrade: a\r\n\r\n");
  await expect(call()).rejects.toThrow("unreachable");
});

test("a reply without end is cut off", async () => {
  const { origin } = await loopback(() => ({ body: Buffer.alloc(9 << 20) }));
  await expect(guardedFetch(endpointAt(origin, "", []), 60_000)(origin)).rejects.toThrow(
    "too-large",
  );
});
