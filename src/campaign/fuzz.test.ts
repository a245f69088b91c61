import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { damaged, RUNS, textOf } from "../policy/testing/arbitraries.ts";
import { rowsOf } from "./episodes/dataset.ts";
import { decode, encode } from "./journal-lines.ts";

const folder = mkdtempSync(`${tmpdir()}/fuzz-`);
afterAll(() => rmSync(folder, { recursive: true }));

async function read(name: string, content: string | Buffer) {
  rmSync(`${folder}/${name}`, { force: true });
  writeFileSync(`${folder}/${name}`, content);
  const rows: [string, string][][] = [];
  for await (const { values } of rowsOf(`${folder}/${name}`, name)) rows.push([...values]);
  return rows;
}

const FEWER = { ...RUNS, numRuns: 40 };
const cell = textOf("a", "é", ",", ";", '"', "\n", "\r\n", "\t", " ", "\\", ":", "}");

test("a row of JSON has the members that JSON.parse finds", async () => {
  const object = fc.dictionary(cell, fc.oneof(cell, fc.jsonValue({ maxDepth: 2 })));
  const property = fc.asyncProperty(object, async (row) => {
    const members = Object.entries(row).flatMap(([key, value]) =>
      value === null ? [] : [[key, typeof value === "string" ? value : JSON.stringify(value)]],
    );
    expect(await read("a.jsonl", JSON.stringify(row))).toEqual([members]);
  });
  await fc.assert(property, FEWER);
});

const table = fc
  .record({
    cells: fc.array(cell, { maxLength: 4 }),
    delimiter: fc.constantFrom(",", ";", "\t"),
    ending: fc.constantFrom("\n", "\r\n", "\r"),
    encoding: fc.constantFrom<BufferEncoding>("utf8", "utf16le"),
  })
  .map(({ cells, delimiter, ending, encoding }) => {
    const field = (it: string) =>
      it.includes(delimiter) || /["\r\n]/.test(it) ? `"${it.replaceAll('"', '""')}"` : it;
    const lines = [["id", "q"], ...cells.map((it, at) => [`${at}`, field(it)])];
    const text = lines.map((it) => it.join(delimiter) + ending).join("");
    return { cells, bytes: Buffer.from(`\ufeff${text}`, encoding) };
  });

test("a table comes back as a spreadsheet saved it", async () => {
  const property = fc.asyncProperty(table, async ({ cells, bytes }) => {
    expect((await read("a.csv", bytes)).map((row) => row[1]![1])).toEqual(cells);
  });
  await fc.assert(property, FEWER);
});

test("a damaged table is read, or refused with a cause that lies in it", async () => {
  const property = fc.asyncProperty(damaged(table.map((it) => it.bytes)), async (bytes) => {
    await read("a.csv", bytes).catch((error: unknown) => {
      const message = expect.stringMatching(/^a\.csv:(?! cannot be read)/);
      expect(error).toMatchObject({ code: "bad-usage", message });
    });
  });
  await fc.assert(property, FEWER);
});

test("a journal's line is as it was written, or is known to be damaged", () => {
  const entries = fc.record({ key: fc.string({ unit: "binary" }), value: fc.jsonValue() });
  const lines = entries
    .map(encode)
    .chain((it) => fc.tuple(fc.constant(it), damaged(fc.constant(it))));
  const property = fc.property(lines, ([whole, other]) => {
    expect(encode(decode(whole)!)).toEqual(whole);
    if (String(other) !== String(whole)) expect(decode(other)).toBeNull();
  });
  fc.assert(property, RUNS);
});
