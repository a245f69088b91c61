// Faults that a real server cannot be made to show on demand. test/outside/archive.test.ts has MinIO.
import { readFileSync, writeFileSync } from "node:fs";
import { createServer, type ServerResponse } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { scratch } from "../../evidence/testing/bundles.ts";
import { listening } from "../../uplink/testing/harness.ts";
import { Bucket } from "./bucket.ts";

type Step = (response: ServerResponse) => unknown;

const says =
  (body: string): Step =>
  (response) =>
    response.end(body);
const refuses =
  (status: number, code: string): Step =>
  (response) =>
    response.writeHead(status).end(`<Error><Code>${code}</Code></Error>`);
const resets: Step = (response) => response.socket!.resetAndDestroy();
const breaksOff: Step = (response) =>
  response.writeHead(200, { "content-length": 99 }).write("half", () => response.socket!.end());
const closesEarly: Step = (response) => breaksOff(response.setHeader("connection", "close"));

/** A bucket whose server takes one step for each request. */
async function bucketThat(steps: Step[], signal?: AbortSignal) {
  const asked: string[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      asked.push(`${request.method} ${body}`.trim());
      return (steps[asked.length - 1] ?? refuses(400, "TooManySteps"))(response);
    });
  });
  const url = `http://127.0.0.1:${(await listening(server)).port}/evidence`;
  const folder = scratch();
  const [file, copy, secretKeyFile] = ["file", "copy", "secret"].map((it) => join(folder, it));
  writeFileSync(file, "whole");
  writeFileSync(secretKeyFile, "a-key");
  const settings = { url, secretKeyFile, accessKeyId: "a", region: "b", bucketIn: "path" } as const;
  return { bucket: new Bucket(settings, signal), asked, file, copy };
}

test.each([
  ["a reset", resets],
  ["a server's error", refuses(500, "InternalError")],
  ["a front end's own error", refuses(522, "")],
  ["a plea to slow down", refuses(503, "SlowDown")],
  ["a limit on its rate", refuses(429, "TooManyRequests")],
  ["an upload that stalled", refuses(400, "RequestTimeout")],
  ["another's upload of the same key", refuses(409, "ConditionalRequestConflict")],
])("an upload is sent again, whole, after %s", async (_, fault) => {
  const { bucket, asked, file } = await bucketThat([fault, says("")]);
  await bucket.put("key", file);
  expect(asked).toEqual(["PUT whole", "PUT whole"]);
});

test("an upload whose answer was lost is compared with what arrived", async () => {
  const lost = [resets, refuses(412, "PreconditionFailed"), breaksOff];
  const same = await bucketThat([...lost, says("whole")]);
  await same.bucket.put("key", same.file);
  expect(same.asked).toEqual(["PUT whole", "PUT whole", "GET", "GET"]);

  const other = await bucketThat([...lost, says("other")]);
  await expect(other.bucket.put("key", other.file)).rejects.toMatchObject({ code: "bad-bundle" });
});

test("a download that breaks off starts again, and keeps nothing of the first try", async () => {
  const { bucket, copy } = await bucketThat([breaksOff, closesEarly, says("all")]);
  expect(await bucket.get("key", copy)).toBe(true);
  expect(readFileSync(copy, "utf8")).toBe("all");
});

test("a page of names that breaks off is asked for again", async () => {
  const { bucket } = await bucketThat([breaksOff, says("<Key>folder/a</Key>")]);
  const names = [];
  for await (const name of bucket.list("folder")) names.push(name);
  expect(names).toEqual(["a"]);
});

test("a fault that lasts is an error after four tries", async () => {
  const { bucket, asked, copy } = await bucketThat([resets, resets, resets, breaksOff]);
  await expect(bucket.get("key", copy)).rejects.toMatchObject({
    code: "file-failed",
    message: expect.stringMatching(/^GET http.*key failed: /),
    hint: expect.stringContaining("server is up"),
  });
  expect(asked).toHaveLength(4);
});

test("a refusal, and a file that cannot be made, get no second try", async () => {
  const { bucket, asked, file } = await bucketThat([refuses(403, "AccessDenied"), says("other")]);
  await expect(bucket.put("key", file)).rejects.toThrow("403 AccessDenied");
  await expect(bucket.get("key", file)).rejects.toMatchObject({ code: "EEXIST" });
  expect([asked.length, readFileSync(file, "utf8")]).toEqual([2, "whole"]);
});

test("what the server cannot do gets no second try", async () => {
  const { bucket, asked, file } = await bucketThat([refuses(501, "NotImplemented")]);
  await expect(bucket.put("key", file)).rejects.toThrow("501 NotImplemented");
  expect(asked).toHaveLength(1);
});

test("a redirect is not followed, and gets no second try", async () => {
  const moved: Step = (response) => response.writeHead(307, { location: "/elsewhere" }).end();
  const { bucket, asked, file, copy } = await bucketThat([moved, moved]);
  const refusal = { message: expect.stringContaining("redirect"), code: "file-failed" };
  await expect(bucket.put("key", file)).rejects.toMatchObject(refusal);
  await expect(bucket.get("key", copy)).rejects.toMatchObject(refusal);
  expect(asked).toEqual(["PUT whole", "GET"]);
});

test("a stop ends a request that has no answer yet", async () => {
  const stop = new AbortController();
  const { bucket, asked, file } = await bucketThat([() => stop.abort()], stop.signal);
  await expect(bucket.put("key", file)).rejects.toThrow("aborted");
  expect(asked).toHaveLength(1);
});
