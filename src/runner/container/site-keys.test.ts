import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { afterAll, expect, test } from "vitest";
import { Host } from "../../host/host.ts";
import { SITE_MARKER } from "../../store/site-marker.ts";
import { siteFoldersIn } from "./site-keys.ts";

const scratch = mkdtempSync(`${tmpdir()}/site-keys-`);
afterAll(() => rmSync(scratch, { recursive: true }));

test("a search for keys that is cut short does not pass for one that found none", async () => {
  mkdirSync(`${scratch}/site`);
  writeFileSync(`${scratch}/site/${SITE_MARKER}`, "");
  const host = new Host("");
  expect(await siteFoldersIn(scratch, "/data", host)).toEqual(["/data/site"]);

  writeFileSync(`${scratch}/find`, "#!/bin/sh\nkill -KILL $$\n", { mode: 0o755 });
  host.program = () => `${scratch}/find`;
  await expect(siteFoldersIn(scratch, "/data", host)).rejects.toThrow("ended by SIGKILL");
});
