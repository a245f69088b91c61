import fc from "fast-check";
import { expect, test } from "vitest";
import { altered, cutter, damaged, RUNS } from "../testing/arbitraries.ts";
import { readApiCall } from "./objects.ts";
import { FLUSH, packet, readPackets } from "./pkt-line.ts";
import { readPush, readPushReport } from "./push.ts";

const oid = fc.stringMatching(/^[1-9a-f][0-9a-f]{39}$/);
const ref = fc.stringMatching(/^refs\/heads\/[\wé./-]{1,12}$/);
const update = fc.record({ ref, from: fc.option(oid), to: fc.option(oid) });
const updates = fc.uniqueArray(update, { minLength: 1, maxLength: 4, selector: (it) => it.ref });

function push(refs: { ref: string; from: string | null; to: string | null }[]) {
  const none = "0".repeat(40);
  const lines = refs.map((it) => `${it.from ?? none} ${it.to ?? none} ${it.ref}`);
  lines[0] += "\0 report-status side-band-64k";
  return Buffer.from(`${lines.map(packet).join("")}${FLUSH}`);
}

test("packets come back as they were written, and never from a part", () => {
  const texts = fc.array(fc.string({ unit: "grapheme", minLength: 1 }));
  const property = fc.property(texts, fc.string(), fc.nat(), (all, rest, place) => {
    const bytes = Buffer.from(all.map(packet).join("") + FLUSH);
    const read = readPackets(Buffer.concat([bytes, Buffer.from(rest)]))!;
    expect([read.packets.map(String), String(read.rest)]).toEqual([all, rest]);
    expect(readPackets(bytes.subarray(0, place % bytes.length))).toBeNull();
  });
  fc.assert(property, RUNS);
});

test("a push gives its commands", () => {
  const property = fc.property(updates, (refs) => {
    expect(readPush(push(refs))).toEqual({ order: { refs } });
  });
  fc.assert(property, RUNS);
});

test("a damaged push is refused, or has a ref that it holds for each packet", () => {
  const property = fc.property(damaged(updates.map(push)), (bytes) => {
    const reading = readPush(bytes);
    if ("refusal" in reading) return;
    const refs = reading.order && "refs" in reading.order ? reading.order.refs : [];
    const { packets } = readPackets(bytes)!;
    expect(packets.map((it, at) => it.includes(` ${refs[at]?.ref}`))).not.toContain(false);
  });
  fc.assert(property, RUNS);
});

test("a report is read however it is cut into bands, and a hook's words are no verdict", () => {
  const property = fc.property(updates, fc.nat(15), cutter, (refs, accepted, cut) => {
    const done = refs.filter((_, at) => accepted & (1 << at)).map((it) => it.ref);
    const lines = refs.map(({ ref: it }) => (done.includes(it) ? `ok ${it}\n` : `ng ${it} no\n`));
    const report = Buffer.from(["unpack ok\n", ...lines].map(packet).join("") + FLUSH);
    const banded = cut(report).flatMap((piece) => [
      Buffer.from(packet(`\x02${packet(`ok ${refs[0]!.ref}\n`)}`)),
      Buffer.from(`${(piece.length + 5).toString(16).padStart(4, "0")}\x01`),
      piece,
    ]);
    expect(readPushReport(refs, report)).toEqual(done);
    expect(readPushReport(refs, Buffer.concat([...banded, Buffer.from(FLUSH)]))).toEqual(done);
  });
  fc.assert(property, RUNS);
});

test("a call to a forge is refused, or is a flat object with a title", () => {
  const bodies = altered({ title: "A fault", body: "It broke" });
  const call = (body: Buffer) =>
    readApiCall({ path: "/repos/a/b/issues", contentType: "", body }, () => false);
  expect(call(Buffer.from('{"title":"a"}'))).toHaveProperty("order");
  const property = fc.property(
    damaged(bodies.map((it) => Buffer.from(JSON.stringify(it)))),
    (bytes) => {
      if ("refusal" in call(bytes)) return;
      const given = JSON.parse(String(bytes)) as Record<string, unknown>;
      expect(given["title"]).toBeTypeOf("string");
      expect(Object.values(given).filter((it) => it instanceof Object)).toEqual([]);
    },
  );
  fc.assert(property, RUNS);
});
