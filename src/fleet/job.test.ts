import { utimesSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { newHome } from "../store/testing/homes.ts";
import { Job } from "./job.ts";

test("of two jobs in one second, `last` is the later", async () => {
  const { home } = await newHome();
  const ids = ["20260131-094612-ffffffffff", "20260131-094612-0000000000"];
  for (const [index, id] of ids.entries()) {
    const job = new Job(home, id);
    await job.place({ command: "crashtest", flags: {}, cwd: "/" });
    utimesSync(join(job.folder, "order.json"), index, index);
  }
  expect((await Job.find(home, "last")).id).toBe(ids[1]);
});

test("a name from Temporal is never a path", async () => {
  const { home } = await newHome();
  expect(() => new Job(home, "../other")).toThrow("there is no job");
  expect(() => new Job(home, "20260131-094612-0000000000").attempt("..")).toThrow("no attempt");
});
