import { execFileSync } from "node:child_process";
import { constants, mkdtempSync, readFileSync, readlinkSync, rmSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { tmpdir } from "node:os";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { anyBytes, RUNS } from "../../policy/testing/arbitraries.ts";
import { raw } from "../container/changes.ts";
import { writeArchive } from "./archive.ts";
import type { Input } from "./inputs.ts";

const scratch = mkdtempSync(`${tmpdir()}/archive-`);
afterAll(() => rmSync(scratch, { recursive: true }));

const name = anyBytes(120).map((it) => `n${it.toString("latin1").replace(/[/\0]/g, "_")}`);

test("GNU tar unpacks any names, links and bytes", async () => {
  const property = fc.asyncProperty(
    name,
    name,
    anyBytes(1100),
    fc.integer({ min: 1, max: 1e9 }),
    async (outer, inner, content, modified) => {
      const input = (mode: number, more: Partial<Input>): Input => ({
        ...{ mode: mode | 0o700, owner: 0, modified, size: more.content?.length ?? 0 },
        ...more,
      });
      const folder = (...children: [string, Input][]) =>
        input(constants.S_IFDIR, { children: new Map(children) });
      const file = input(constants.S_IFREG, { content });
      const link = input(constants.S_IFLNK, { content: raw(inner) });
      const into = mkdtempSync(`${scratch}/case-`);
      {
        await using archive = await open(`${into}/a.tar`, "w");
        await writeArchive(folder([outer, folder([inner, file], ["link", link])]), archive);
      }
      execFileSync("tar", ["-xf", "a.tar", "--no-same-owner"], { cwd: into, stdio: "pipe" });
      expect(readFileSync(raw(`${into}/${outer}/${inner}`))).toEqual(content);
      expect(readlinkSync(raw(`${into}/${outer}/link`), "latin1")).toBe(inner);
      expect(statSync(raw(`${into}/${outer}/${inner}`)).mtimeMs).toBe(modified * 1000);
    },
  );
  await fc.assert(property, { ...RUNS, numRuns: 10 });
});
