import { setImmediate as nextTurn } from "node:timers/promises";
import { build } from "esbuild";
import { expect, onTestFinished, test, vi } from "vitest";
import { Producer, type Batch } from "./producer.ts";
import { sha256 } from "./record.ts";
import { flow, heldProducer, MiB, RUN } from "./testing/bundles.ts";

const typesOf = (batch: Batch) => batch.lines.map((line) => JSON.parse(line).type);

function slowProducer() {
  const calls: { batch: Batch; resolve: () => void; reject: (error: Error) => void }[] = [];
  const onFault = vi.fn();
  const append = (batch: Batch) =>
    new Promise<void>((resolve, reject) => calls.push({ batch, resolve, reject }));
  return { calls, onFault, producer: new Producer(RUN, "gateway", { append }, onFault) };
}

function recordBlob(producer: Producer, bytes: Buffer) {
  producer.record("network.flow", flow(1, { payload: producer.payload(bytes, bytes.length) }));
}

test("what is gathered goes as one batch when its time is up, or when it is flushed", async () => {
  const { producer, calls } = slowProducer();
  await nextTurn();
  calls[0]!.resolve();
  await nextTurn();
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  for (const number of [1, 2]) {
    producer.gather(10);
    producer.record("network.flow", flow(number));
    await nextTurn();
    expect(calls).toHaveLength(1);
    vi.advanceTimersByTime(5);
  }
  await nextTurn();
  expect(typesOf(calls[1]!.batch)).toEqual(["network.flow", "network.flow", "producer.checkpoint"]);
  calls[1]!.resolve();

  producer.gather(10);
  producer.record("network.flow", flow(3));
  void producer.flush();
  await nextTurn();
  expect(calls).toHaveLength(3);
});

test("sends without being asked, and groups what gathers while the sink is busy", async () => {
  const { producer, calls } = slowProducer();
  await nextTurn();
  producer.record("network.flow", flow(1));
  const first = producer.flush();
  producer.record("network.flow", flow(2));
  const second = producer.flush();
  expect(producer.unacknowledgedMs).toBeGreaterThan(0);
  calls[0]!.resolve();
  await nextTurn();
  calls[1]!.resolve();
  await Promise.all([first, second]);
  expect(calls.map(({ batch }) => typesOf(batch))).toEqual([
    ["producer.opened", "producer.checkpoint"],
    ["network.flow", "network.flow", "producer.checkpoint"],
  ]);
  expect(producer.unacknowledgedMs).toBe(0);
});

test("describes payloads", () => {
  const { producer } = heldProducer("gateway");
  const inline = { inline: true };
  const long = Buffer.alloc(1025);
  expect(producer.payload(Buffer.alloc(0), 5)).toEqual({ size: 5, cut: true });
  expect(producer.payload(Buffer.from("é"), 2, inline)).toEqual({ size: 2, cut: false, text: "é" });
  expect(producer.payload(Buffer.of(255), 9, inline)).toEqual({
    size: 9,
    cut: true,
    base64: "/w==",
  });
  expect(producer.payload(long, 1025, inline).blob).toBe(sha256(long));
  expect(producer.payload(Buffer.from("a"), 1).blob).toBe(sha256("a"));
});

test("a blob travels with the record that names it, as it was when kept", async () => {
  const { producer, cut } = heldProducer("gateway");
  const bytes = Buffer.from("body");
  const payload = producer.payload(bytes, 4);
  bytes.fill(0);
  producer.record("network.flow", flow(1));
  expect((await cut()).blobs).toEqual([]);
  producer.record("network.flow", flow(2, { payload }));
  expect((await cut()).blobs).toEqual([{ sha256: sha256("body"), bytes: Buffer.from("body") }]);
});

test("bounds its batches, and pushes back until the sink catches up", async () => {
  const { producer, calls } = slowProducer();
  for (let index = 0; index < 10; index++) recordBlob(producer, Buffer.alloc(MiB, index));
  const ready = vi.fn();
  void producer.ready().then(ready);
  await nextTurn();
  expect(producer.congested).toBe(true);
  expect(ready).not.toHaveBeenCalled();
  expect(calls.map(({ batch }) => batch.blobs.length)).toEqual([3]);
  calls[0]!.resolve();
  await nextTurn();
  expect(producer.congested).toBe(false);
  expect(ready).toHaveBeenCalled();
});

test("bounds its batches and its backlog of small records by their number", async () => {
  const { producer, batches } = heldProducer("gateway");
  for (let number = 0; number < 3900; number++) producer.record("network.flow", flow(number));
  expect(producer.congested).toBe(false);
  for (let number = 0; number < 200; number++) producer.record("network.flow", flow(number));
  expect(producer.congested).toBe(true);
  await producer.flush();
  expect(producer.congested).toBe(false);
  expect(batches.map(({ lines }) => lines.length)).toEqual([2001, 2001, 102]);
});

test("after a sink failure it reports once, holds nothing and rejects every wait", async () => {
  const { producer, calls, onFault } = slowProducer();
  const error = new Error("gone");
  const waiting = producer.flush();
  await nextTurn();
  calls[0]!.reject(error);
  await expect(waiting).rejects.toBe(error);
  for (let index = 0; index < 10; index++) recordBlob(producer, Buffer.alloc(MiB, index));
  expect(producer.congested).toBe(false);
  for (const wait of ["flush", "ready", "close"] as const) {
    await expect(producer[wait]()).rejects.toBe(error);
  }
  expect(onFault.mock.calls).toEqual([[error]]);
  expect(calls).toHaveLength(1);
});

test("an oversized record is a fault, and what came before it still goes out", async () => {
  const { producer, calls, onFault } = slowProducer();
  producer.record("network.flow", flow(1));
  producer.record("network.flow", flow(2, { reason: "é".repeat(MiB / 2) }));
  await expect(producer.flush()).rejects.toThrow("over 1048576 bytes");
  expect(onFault).toHaveBeenCalledOnce();
  expect(typesOf(calls[0]!.batch)).toEqual([
    "producer.opened",
    "network.flow",
    "producer.checkpoint",
  ]);
});

test("closes once, and a later record is not lost in silence", async () => {
  const append = vi.fn<(batch: Batch) => Promise<void>>().mockResolvedValue();
  const onFault = vi.fn();
  const producer = new Producer(RUN, "gateway", { append }, onFault);
  await Promise.all([producer.close(), producer.close()]);
  expect(append).toHaveBeenCalledOnce();
  expect(JSON.parse(append.mock.calls[0]![0].lines[1]!).data.final).toBe(true);
  producer.record("network.flow", flow(1));
  expect(onFault).toHaveBeenCalledOnce();
});

test("bundles without any package, so that the gateway starts quickly", async () => {
  const { metafile } = await build({
    entryPoints: [new URL("producer.ts", import.meta.url).pathname],
    bundle: true,
    platform: "node",
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).filter((path) => path.includes("node_modules"))).toEqual([]);
});
