import type { ServerHttp2Stream } from "node:http2";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline, Readable } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod";
import type { ControlLink } from "../../contracts/party.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Batch } from "../../evidence/producer.ts";
import { SiteAuthority } from "../pki/authority.ts";
import type { Credentials } from "../pki/credentials.ts";
import { exampleSite } from "../testing/folder.ts";
import { dialRunner } from "./dial.ts";
import { Line } from "./line.ts";
import { listen } from "./listener.ts";
import { bytes, takeReports } from "./reports.ts";
import { pack, unpack } from "./values.ts";
import type { Visit } from "./visit.ts";
import { HOST_CALL_MS } from "./wire.ts";

const ANSWERS = { echo: bytes, count: z.number(), fail: z.never() };
const service = {
  echo: async (data: Uint8Array) => data,
  count: async (given = 7) => given,
  fail: async (): Promise<never> => {
    throw new FumehoodError("file-not-found", "no such file", { hint: "Look again." });
  },
};

/** A router that relays to one runner, both on Unix sockets. */
async function hosts(runnerKeys = "r1") {
  const { folder, keysOf } = await exampleSite();
  const visits: Visit[] = [];
  const start = async (name: string, credentials: Credentials, onVisit: (visit: Visit) => void) => {
    const at = { path: join(folder, `${name}.sock`) };
    onTestFinished(await listen({ credentials, at, onVisit, log: () => undefined }));
  };
  await start("runner", keysOf(runnerKeys), (visit) => {
    visits.push(visit);
    visit.expose("service", service, ANSWERS);
  });
  await start("router", keysOf("router"), (visit) =>
    visit.route("relay", (stream) => {
      pipeline(stream, connect(join(folder, "runner.sock")), stream, () => stream.destroy());
    }),
  );
  const dial = async (keys = keysOf("control")) => {
    const line = await Line.open(connect(join(folder, "router.sock")), keys, "router");
    onTestFinished(() => line.close());
    return line;
  };
  const toRunner = async () => dialRunner(await dial(), keysOf("control"), "r1");
  return { folder, keysOf, visits, dial, toRunner };
}

function listener() {
  const heard = { batches: [] as Batch[], faults: [] as string[] };
  const link: ControlLink = {
    runId: "run",
    evidence: { append: async (batch) => void heard.batches.push(batch) },
    fault: (kind) => void heard.faults.push(kind),
  };
  return { heard, links: new Map([["runner", link]]) };
}

test("bytes, defaults and errors cross the router's relay as they are", async () => {
  const remote = (await (await hosts()).toRunner()).remote<typeof service>("service", ANSWERS);
  const large = Buffer.alloc(6 << 20, "fumehood");
  const [echoed, counted] = await Promise.all([remote.echo(large), remote.count(undefined)]);
  expect([large.equals(echoed), counted]).toEqual([true, 7]);
  await expect(remote.fail()).rejects.toMatchObject({
    code: "file-not-found",
    hint: "Look again.",
  });
});

test("an upload arrives whole", async () => {
  const { toRunner, visits } = await hosts();
  const line = await toRunner();
  let size = 0;
  visits[0]!.route("files", (stream) => {
    stream.on("data", (chunk: Buffer) => (size += chunk.length)).on("end", () => stream.end("ok"));
  });
  await line.upload("1", Readable.from([Buffer.alloc(3 << 20), Buffer.alloc(5)]));
  expect(size).toBe((3 << 20) + 5);
});

test("only control's key opens a line, and only of this site", async () => {
  const [{ dial, keysOf }, other] = await Promise.all([hosts(), exampleSite()]);
  await dial();
  for (const keys of [keysOf("r1"), keysOf("router"), other.keysOf("control")]) {
    await expect(dial(keys)).rejects.toThrow("router is unreachable");
  }
});

test("a runner with another runner's key is refused", async () => {
  await expect((await hosts("r2")).toRunner()).rejects.toThrow("r2.fumehood.invalid");
});

test("a superseded key keeps its line and opens no other, and a revoked one loses it", async () => {
  const { folder, keysOf, toRunner } = await hosts();
  const [line, authority] = [await toRunner(), await SiteAuthority.open(folder)];
  await authority.withdraw("r1", "superseded");
  await keysOf("control").adopt(authority.revocations);
  await expect(toRunner()).rejects.toThrow("superseded");
  expect(await line.remote<typeof service>("service", ANSWERS).count(1)).toBe(1);
  await authority.withdraw("r1", "revoked");
  await keysOf("control").adopt(authority.revocations);
  expect((await line.lost).message).toContain("revoked");
});

test("control hears of a fault before the answer that follows it", async () => {
  const { toRunner, visits } = await hosts();
  const [line, { heard, links }] = [await toRunner(), listener()];
  takeReports(line, links);
  const link = visits[0]!.linkFor("run", "runner");
  visits[0]!.expose("party", { act: async () => link.fault("died", "") }, { act: z.any() });
  await line.call("party", "act", [], z.any());
  expect(heard.faults).toEqual(["died"]);
});

test.for([
  ["another party's records", "gateway", ["{}"], "not its own"],
  ["a record with a line feed in it", "runner", ["{\n}"], "malformed"],
] as const)("%s end the line, and are not stored", async ([, party, lines, said]) => {
  const { toRunner, visits } = await hosts();
  const [line, { heard, links }] = [await toRunner(), listener()];
  takeReports(line, links);
  const append = (role: string, it: readonly string[]) =>
    visits[0]!.linkFor("run", role).evidence.append({ lines: [...it], blobs: [] });
  await append("runner", ["{}"]);
  await expect(append(party, lines)).rejects.toThrow();
  expect((await line.lost).message).toContain(said);
  expect(heard.batches).toHaveLength(1);
});

test("an answer of the wrong form ends the line", async () => {
  const line = await (await hosts()).toRunner();
  await expect(line.call("service", "count", [], z.string())).rejects.toThrow("malformed");
  await expect(line.call("service", "count", [], z.number())).rejects.toThrow("malformed");
});

test("a host that answers pings and no call loses its line", async () => {
  const { toRunner, visits } = await hosts();
  const line = await toRunner();
  visits[0]!.expose("host", { status: () => new Promise<never>(() => {}) }, { status: z.never() });
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const asked = line.call("host", "status", [], z.any());
  vi.advanceTimersByTime(HOST_CALL_MS).useRealTimers();
  await expect(asked).rejects.toThrow("has not answered status");
});

test("the loss of the router ends a runner's line at both ends", async () => {
  const { dial, keysOf, visits } = await hosts();
  const router = await dial();
  const line = await dialRunner(router, keysOf("control"), "r1");
  router.close();
  expect((await line.lost).message).toContain("r1 is unreachable");
  await visits[0]!.ended;
});

test("a message cannot name its bytes twice", () => {
  const { body, binary } = pack([Buffer.from("a")]);
  expect(unpack({ body, binary })).toEqual([Buffer.from("a")]);
  expect(() => unpack({ body: [body, body], binary })).toThrow("does not carry");
});

// If control dies with bytes unread, Node's session may never say that it has closed.
test("a visit ends with its line, even if its session keeps that to itself", async () => {
  const { visits, toRunner } = await hosts();
  const line = await toRunner();
  const [visit] = visits;
  await new Promise((muted) => {
    visit!.route("mute", (stream) =>
      muted((stream as ServerHttp2Stream).session!.removeAllListeners("close")),
    );
    line.stream("/mute").on("error", () => undefined);
  });
  line.close();
  await expect(visit!.ended).resolves.toBeUndefined();
});
