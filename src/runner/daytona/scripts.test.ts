import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { buffer } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { scriptFor } from "./scripts.ts";

test("a dial starts its clock only when its input has ended, so a slow service hides no open way", async () => {
  const received: Promise<Buffer>[] = [];
  const server = createServer((socket) => received.push(buffer(socket)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as AddressInfo;
  const dial = spawn("bash", ["-c", scriptFor("dial", ["tcp", "::ffff:127.0.0.1", `${port}`])]);
  onTestFinished(() => void dial.stdin.destroy());

  // More than a pipe holds, so the script is reading by the time that it is written.
  const payload = randomBytes(2 << 20);
  await new Promise((written) => dial.stdin.write(payload, written));
  expect(received).toHaveLength(0);
  dial.stdin.end();
  expect(await once(dial, "exit")).toEqual([0, null]);
  expect((await received[0]!).equals(payload)).toBe(true);
});
