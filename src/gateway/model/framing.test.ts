import fc from "fast-check";
import { expect, test } from "vitest";
import { cutter, damaged, RUNS } from "../../policy/testing/arbitraries.ts";
import { framingFor } from "./framing.ts";

const [SSE, AMAZON] = ["text/event-stream", "application/vnd.amazon.eventstream"];

function eventsIn(type: string, chunks: Buffer[]) {
  const events: unknown[] = [];
  const framing = framingFor(type, (event) => events.push(event));
  if (!chunks.every((chunk) => framing.push(chunk))) return [...events, "lost"];
  framing.end();
  return events;
}

const event = fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.string({ unit: "binary" }), {
  maxKeys: 3,
  noNullPrototype: true,
});

const serverSent = fc
  .record({
    events: fc.array(event, { maxLength: 4 }),
    mark: fc.constantFrom("", "\ufeff"),
    ending: fc.constantFrom("\n", "\r\n", "\r"),
    field: fc.constantFrom("data:", "data: "),
    others: fc.subarray([": ping", "event: delta", "id: 1", "database: {}"]),
    indent: fc.nat(1),
  })
  .map(({ events, mark, ending, field, others, indent }) => {
    const lines = events.flatMap((it) => {
      const data = JSON.stringify(it, null, indent).split("\n");
      return [...others, ...data.map((line) => field + line), "", ""];
    });
    return { type: SSE, events, bytes: Buffer.from(mark + lines.join(ending)) };
  });

function amazonFrame(type: string, body: object) {
  const headers = Buffer.from(`\x0b:event-type\x07\0${String.fromCharCode(type.length)}${type}`);
  const parts = [Buffer.alloc(12), headers, Buffer.from(JSON.stringify(body)), Buffer.alloc(4)];
  const frame = Buffer.concat(parts);
  frame.writeUInt32BE(frame.length);
  frame.writeUInt32BE(headers.length, 4);
  return frame;
}

const amazon = fc.array(fc.tuple(event, fc.boolean()), { maxLength: 4 }).map((all) => ({
  type: AMAZON,
  events: all.map(([it, isWrapped]) => (isWrapped ? it : { delta: it })),
  bytes: Buffer.concat(
    all.map(([it, isWrapped]) =>
      isWrapped
        ? amazonFrame("chunk", { bytes: Buffer.from(JSON.stringify(it)).toString("base64") })
        : amazonFrame("delta", it),
    ),
  ),
}));

test.each([
  ["server-sent events", serverSent],
  ["Amazon's events", amazon],
])("%s come back however they are written and cut", (_, streams) => {
  const property = fc.property(streams, cutter, ({ type, events, bytes }, cut) => {
    expect(eventsIn(type, cut(bytes))).toEqual(events);
  });
  fc.assert(property, RUNS);
});

test.each([
  [SSE, serverSent],
  [AMAZON, amazon],
])("a damaged %s reads alike however it is cut", (type, streams) => {
  const property = fc.property(damaged(streams.map((it) => it.bytes)), cutter, (bytes, cut) => {
    expect(eventsIn(type, cut(bytes))).toEqual(eventsIn(type, [bytes]));
  });
  fc.assert(property, RUNS);
});

test.each([
  ["lines that end in CR alone", 'data: {"a":1}\r\rdata: {"a":2}\r\r', [{ a: 1 }, { a: 2 }]],
  ["a byte-order mark", '\ufeffdata: {"a":1}\n\n', [{ a: 1 }]],
  ["a number that is split over lines, which no client joins", 'data:{"a":1\ndata:2}\n\n', []],
])("server-sent events with %s", (_, text, events) => {
  expect(eventsIn(SSE, [Buffer.from(text)])).toEqual(events);
});
