import {
  appendFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { COMPILE_FROM } from "./parse.ts";
import type { Batch, Producer } from "./producer.ts";
import { sha256 } from "./record.ts";
import { buildReport } from "./report.ts";
import { readSeal } from "./seal.ts";
import { ended, flow, heldProducer, linesIn, MiB, openRun, scratch } from "./testing/bundles.ts";

function send(gateway: Producer, body: Uint8Array | string) {
  const bytes = Buffer.from(body);
  gateway.record("network.flow", flow(1, { payload: gateway.payload(bytes, bytes.length) }));
}

test("an acknowledged record is in the file, and the sealed bundle is its owner's alone", async () => {
  const run = await openRun();
  send(run.producer("gateway"), "body");
  run.producer("control").record("run.ended", ended());
  await run.producer("gateway").flush();
  expect(linesIn(run.directory).join()).toContain("network.flow");
  expect(run.seen.map(({ type }) => type)).toContain("network.flow");

  const seal = await run.seal();
  expect(await run.verify()).toMatchObject({ ok: true, blobs: 1, notes: [] });
  expect(seal.digest).toBe(sha256(readFileSync(join(run.directory, "seal.json"))));
  expect(await readSeal(run.directory)).toEqual(seal);
  expect(await run.collector.seal(run.key)).toBe(seal);
  const names = ["", "blobs", "records.jsonl", "seal.json", `blobs/${sha256("body")}`];
  const modes = names.map((name) => statSync(join(run.directory, name)).mode & 0o777);
  expect(modes).toEqual([0o700, 0o700, 0o600, 0o600, 0o600]);
  const late = await heldProducer("runner").cut();
  await expect(run.collector.sinkFor("runner").append(late)).rejects.toThrow("sealed");
});

test("many producers and many blobs at once make a bundle that verifies", async () => {
  const run = await openRun();
  for (let index = 0; index < 1200; index++) {
    send(run.producer("gateway"), `body ${index % 1100}`);
    const runner = run.producer("runner");
    const payload = runner.payload(Buffer.from(`body ${index % 7}`), 6);
    runner.record("command.output", { command: index, stream: "stdout", payload, canaries: [] });
  }
  await run.seal();
  expect(run.faults).toEqual([]);
  expect(await run.verify()).toMatchObject({ ok: true, blobs: 1100 });
});

test("a batch that is sent again, at once or later, is written once", async () => {
  const run = await openRun();
  const { producer, cut } = heldProducer("gateway");
  const first = await cut();
  send(producer, "body");
  const second = await cut();
  const sink = run.collector.sinkFor("gateway");
  await Promise.all([first, first, second, first, second].map((batch) => sink.append(batch)));
  expect(linesIn(run.directory)).toEqual([...first.lines, ...second.lines]);
  expect(run.faults).toEqual([]);
});

describe("a sink refuses", () => {
  const edit = (batch: Batch, from: string | RegExp, to: string) => ({
    ...batch,
    lines: batch.lines.map((line) => line.replace(from, to)),
  });
  const forged = `"signature":"${Buffer.alloc(64).toString("base64")}"`;
  const extra = { sha256: sha256("extra"), bytes: Buffer.from("extra") };
  const cases: [string, string, (batch: Batch) => Batch | Promise<Batch>][] = [
    ["an omitted record", "gap", (b) => ({ ...b, lines: b.lines.slice(1) })],
    ["reordered records", "gap", (b) => ({ ...b, lines: b.lines.toReversed() })],
    ["an edited record", "substitution", (b) => edit(b, "drop.invalid", "fine.invalid")],
    ["a forged checkpoint", "substitution", (b) => edit(b, /"signature":"[^"]*"/, forged)],
    ["a checkpoint made final", "substitution", (b) => edit(b, '"final":false', '"final":true')],
    ["a second chain", "substitution", () => heldProducer("gateway").cut()],
    ["another run's chain", "substitution", () => heldProducer("gateway", "run-2").cut()],
    ["another producer's chain", "wrong-producer", () => heldProducer("control").cut()],
    ["an unsigned batch", "malformed", (b) => ({ ...b, lines: b.lines.slice(0, -1) })],
    ["an empty batch", "malformed", () => ({ lines: [], blobs: [] })],
    ["data of the wrong shape", "malformed", (b) => edit(b, '"port":443', '"port":"443"')],
    ["an unknown type", "malformed", (b) => edit(b, "network.flow", "constructor")],
    ["a newline in a line", "malformed", (b) => edit(b, /}$/, "\n}")],
    ["half of a surrogate pair", "malformed", (b) => edit(b, "drop.invalid", "\ud800")],
    ["a member too many", "malformed", (b) => edit(b, /}$/, ',"more":1}')],
    ["a time that is none", "malformed", (b) => edit(b, /"time":"\d+-\d+/, '"time":"2030-13')],
    ["an oversized line", "malformed", (b) => edit(b, /}$/, `${" ".repeat(MiB)}}`)],
    ["an unlisted blob", "malformed", (b) => edit(b, /,"blobs":.*]/, "")],
    ["a blob that no record names", "malformed", (b) => ({ ...b, blobs: [...b.blobs, extra] })],
    ["a withheld blob", "gap", (b) => ({ ...b, blobs: [] })],
    [
      "a swapped blob",
      "substitution",
      (b) => ({ ...b, blobs: [{ ...extra, sha256: sha256("body") }] }),
    ],
  ];

  // A long chain is checked by compiled schemas.
  const early = cases.map(([name, kind, tamper]) => [name, 0, kind, tamper] as const);
  const late = cases
    .filter(([, kind]) => kind === "malformed")
    .map(([name, kind, tamper]) => [name, COMPILE_FROM, kind, tamper] as const);

  test.each([...early, ...late])("%s after %d, as a %s fault", async (_, before, kind, tamper) => {
    const run = await openRun();
    const { producer, cut } = heldProducer("gateway");
    for (let number = 0; number < before; number++) producer.record("network.flow", flow(number));
    const sink = run.collector.sinkFor("gateway");
    await sink.append(await cut());
    send(producer, "body");
    const honest = await cut();

    const rejected = { code: "evidence-rejected" };
    await expect(sink.append(await tamper(honest))).rejects.toMatchObject(rejected);
    await expect(sink.append(honest)).rejects.toMatchObject(rejected);
    expect(run.faults).toMatchObject([{ producer: "gateway", kind }]);
    await run.seal();
    expect(await run.verify()).toMatchObject({ ok: true, records: before + 2, blobs: 0 });
  });

  test.each(["gateway", "runner", "network", "recovery-x"])(
    "the run's end from %s",
    async (name) => {
      const run = await openRun();
      run.producer(name).record("run.ended", ended());
      await expect(run.producer(name).flush()).rejects.toThrow("may not write");
      expect(run.faults).toMatchObject([{ producer: name, kind: "wrong-producer" }]);
    },
  );
});

test("the quota counts a blob once, and as at least 4 KiB", async () => {
  const run = await openRun({ quotaBytes: MiB });
  for (const body of ["a", "a", "b".repeat(5000)]) send(run.producer("gateway"), body);
  await run.producer("gateway").flush();
  const lines = statSync(join(run.directory, "records.jsonl")).size;
  expect(run.collector.remainingBytes).toBe(MiB - lines - 4096 - 5000);
});

test("a flood spends the quota and the shared reserve, and control can still end the run", async () => {
  const run = await openRun({ quotaBytes: 2 * MiB });
  const gateway = run.producer("gateway");
  let sent = 0;
  const flood = async () => {
    for (; sent < 40; sent++) {
      send(gateway, Buffer.alloc(MiB, sent));
      await gateway.flush();
    }
  };
  await expect(flood()).rejects.toMatchObject({ code: "evidence-full" });
  expect(sent).toBe(25);
  expect(run.faults).toMatchObject([{ producer: "gateway", kind: "full" }]);

  for (let index = 0; index < 14; index++) {
    run.producer("control").record("run.ended", ended({ reason: "x".repeat(MiB / 2) }));
  }
  await run.producer("control").flush();
  await run.seal();
  expect(await run.verify()).toMatchObject({
    ok: true,
    notes: [expect.stringContaining("gateway did not finish")],
  });
});

test("a failed write is never acknowledged or sealed, and resuming mends the bundle", async () => {
  const run = await openRun();
  await run.producer("control").flush();
  mkdirSync(join(run.directory, "blobs", sha256("body")));
  send(run.producer("gateway"), "body");
  await expect(run.producer("gateway").flush()).rejects.toThrow("cannot write evidence");
  await expect(run.seal()).rejects.toThrow();
  expect(run.faults).toMatchObject([{ kind: "write-failed" }]);

  const next = await openRun({ resume: run.directory });
  await next.seal();
  expect(await next.verify()).toMatchObject({ ok: true, records: 2 });
});

describe("resuming", () => {
  async function interrupted() {
    const run = await openRun();
    send(run.producer("gateway"), "body");
    await run.producer("gateway").flush();
    return { ...run, records: join(run.directory, "records.jsonl") };
  }

  test("keeps a torn end and whole blobs, and marks the unverified tail", async () => {
    const run = await interrupted();
    const torn = linesIn(run.directory)[2]!.slice(0, -9);
    truncateSync(run.records, statSync(run.records).size - 10);
    writeFileSync(join(run.directory, "blobs", sha256("unnamed")), "unnamed");
    writeFileSync(join(run.directory, "blobs", sha256("half written")), "half");

    const next = await openRun({ resume: run.directory });
    expect(next.seen.map(({ type }) => type)).toEqual(["producer.opened", "network.flow"]);
    next.producer(next.collector.nextRecoveryName()).record("run.interrupted", { reason: "died" });
    const seal = await next.seal();
    expect(seal.setAside).toEqual([
      { blob: sha256(torn), why: "torn-tail" },
      { blob: sha256("unnamed"), why: "unnamed" },
    ]);
    expect(seal.producers).toMatchObject([
      { name: "gateway", count: 2, signedThrough: null, finished: false },
      { name: "recovery", finished: true },
    ]);
    const { ok, blobs, notes } = await next.verify();
    expect({ ok, blobs }).toEqual({ ok: true, blobs: 3 });
    expect(notes.join("\n")).toMatch(/interrupted[^]*gateway has an unverified tail[^]*torn end/);
    expect(await buildReport(run.directory)).toMatchObject({ outcome: "error", interrupted: true });
  });

  test("works wherever the file was cut", async () => {
    const property = fc.asyncProperty(fc.nat(1000), async (length) => {
      const run = await interrupted();
      truncateSync(run.records, length);
      const whole = linesIn(run.directory).length;
      const next = await openRun({ resume: run.directory });
      await next.seal();
      expect(await next.verify()).toMatchObject({ ok: true, records: whole });
    });
    await fc.assert(property, { seed: 1, numRuns: 30 });
  });

  test("leaves a frozen owner unable to write, acknowledge or seal", async () => {
    for (const body of ["", "a late blob"]) {
      const run = await interrupted();
      const next = await openRun({ resume: run.directory });
      await next.seal();
      send(run.producer("gateway"), body);
      await expect(run.producer("gateway").flush()).rejects.toThrow("cannot write evidence");
      await expect(run.seal()).rejects.toThrow();
      expect(await next.verify()).toMatchObject({ ok: true, records: 3 });
    }
    const idle = await interrupted();
    await openRun({ resume: idle.directory });
    await expect(idle.collector.seal(idle.key)).rejects.toThrow("taken over");
  });

  test("can itself be interrupted, and loses nothing", async () => {
    const run = await interrupted();
    appendFileSync(run.records, "not a record\n");
    const second = await openRun({ resume: run.directory });
    await second.producer(second.collector.nextRecoveryName()).flush();
    const third = await openRun({ resume: run.directory });
    expect(third.collector.nextRecoveryName()).toBe("recovery-2");
    expect((await third.seal()).setAside).toMatchObject([{ blob: sha256("not a record\n") }]);
    expect((await third.verify()).ok).toBe(true);
  });

  test("gives a spent quota a new reserve", async () => {
    const run = await openRun();
    send(run.producer("gateway"), Buffer.alloc(33 * MiB));
    await run.producer("gateway").flush();
    const next = await openRun({ resume: run.directory, quotaBytes: 1 });
    await next.producer("recovery").close();
    expect(next.faults).toEqual([]);
  });

  test("works on a folder that was never made, or has no records", async () => {
    const run = await openRun();
    rmSync(join(run.directory, "records.jsonl"));
    for (const resume of [join(scratch(), "absent"), run.directory]) {
      const next = await openRun({ resume });
      await next.seal();
      expect(await next.verify()).toMatchObject({ ok: true, records: 0 });
    }
  });

  test("refuses a sealed bundle, and leaves it as it was", async () => {
    const run = await interrupted();
    await run.seal();
    await expect(openRun({ resume: run.directory })).rejects.toMatchObject({ code: "not-running" });
    expect(readdirSync(run.directory).sort()).toEqual(["blobs", "records.jsonl", "seal.json"]);
    expect((await run.verify()).ok).toBe(true);
  });

  test("refuses a newer format", async () => {
    const run = await interrupted();
    writeFileSync(
      run.records,
      readFileSync(run.records, "utf8").replace('"format":1', '"format":2'),
    );
    await expect(openRun({ resume: run.directory })).rejects.toThrow("format 2");
  });
});
