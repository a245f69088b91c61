import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { listening } from "../../src/uplink/testing/harness.ts";
import { Fumehood } from "../support/fumehood.ts";
import { minioForFile } from "../support/minio.ts";

const { bucket, client, accessKeyId, secretAccessKey } = await minioForFile();

const WRITES = "head -c 700000 /dev/urandom >big; : >empty";

async function homeWithRuns(count: number, at = bucket, script = WRITES) {
  const fumehood = new Fumehood();
  const url = `${at}/sites/${basename(fumehood.home)}`;
  const archive = { url, accessKeyId, secretKeyFile: "secret" };
  writeFileSync(join(fumehood.home, "backends.yaml"), JSON.stringify({ version: 1, archive }));
  writeFileSync(join(fumehood.home, "secret"), secretAccessKey);
  const runs = [];
  while (runs.length < count) {
    runs.push((await fumehood.sh(script)).report);
  }
  return { fumehood, url, runs };
}

test("a bundle is pruned only once it is archived, and comes back whole", async () => {
  const { fumehood, url, runs } = await homeWithRuns(1);
  const { runId, bundle } = runs[0]!;
  const prune = ["prune", "--older-than", "1ms"];
  expect((await fumehood.cli(prune)).stdout).toContain("Spared 1");
  expect((await fumehood.cli(["archive", "push"])).stdout).toContain("1 bundle, and 1 entry");
  expect((await fumehood.cli(["archive", "push"])).stdout).toContain("0 bundles, and 0 entries");
  const entry = "seal-log/000000000/000000000000.json";
  expect(await (await client.fetch(`${url}/${entry}`)).text()).toBe(
    readFileSync(join(fumehood.home, entry), "utf8"),
  );

  // As after a kill between an upload and its receipt.
  rmSync(join(fumehood.home, "archive"), { recursive: true });
  expect(await fumehood.cli(["archive", "push"])).toMatchObject({ code: 0, stderr: "" });
  const blobs = readdirSync(join(bundle, "blobs"));
  await fumehood.cli(prune);
  expect(existsSync(bundle)).toBe(false);

  const copy = join(fumehood.folder(), "copy");
  expect(await fumehood.cli(["archive", "get", runId, copy])).toMatchObject({ code: 0 });
  expect([blobs.length > 0, readdirSync(join(copy, "blobs"))]).toEqual([true, blobs]);
  expect(await fumehood.cli(["verify", copy])).toMatchObject({ code: 0 });
});

// MinIO ends the connection after a 412 and does not say that it will, so the next request may be
// on its way already. Here it always is: the relay tells of an end only when the client writes.
test("a push outlasts a connection that the server has closed", async () => {
  const { hostname, port, pathname } = new URL(bucket);
  let resets = 0;
  const relay = createServer((near) => {
    const far = connect(Number(port), hostname);
    let refused = false;
    near.on("close", () => far.destroy());
    far.on("error", () => far.destroy());
    far.on("data", (chunk) => {
      refused ||= /^HTTP\/1.1 412 /.test(chunk.toString("latin1"));
      near.write(chunk);
    });
    near.on("data", (chunk) => {
      if (!refused || !chunk.toString("latin1").startsWith("GET ")) return void far.write(chunk);
      resets += 1;
      near.resetAndDestroy();
    });
  });
  const at = `http://127.0.0.1:${(await listening(relay)).port}${pathname}`;
  const { fumehood } = await homeWithRuns(1, at, "true");
  await fumehood.cli(["archive", "push"]);
  rmSync(join(fumehood.home, "archive"), { recursive: true });

  expect(await fumehood.cli(["archive", "push"])).toMatchObject({
    code: 0,
    stderr: "",
    stdout: expect.stringContaining("1 bundle, and 1 entry"),
  });
  expect(resets).toBeGreaterThan(0);
});

test("damage on either side is named, is never copied, and holds up nothing else", async () => {
  const { fumehood, url, runs } = await homeWithRuns(3);
  const [damaged, preempted, sound] = runs.map(({ runId }) => runId);
  const replace = (runId: string, body: string) =>
    client.fetch(`${url}/bundles/${runId}/records.jsonl`, { method: "PUT", body });
  appendFileSync(join(runs[0]!.bundle, "records.jsonl"), "{}\n");
  await replace(preempted!, "first");

  const pushed = await fumehood.cli(["archive", "push"]);
  expect(pushed).toMatchObject({ code: 1, stdout: expect.stringContaining("1 bundle,") });
  expect(pushed.stderr).toContain(`run ${damaged} does not verify`);
  expect(pushed.stderr).toContain(`${preempted}/records.jsonl is there already`);

  await replace(sound!, "changed\n");
  const folder = fumehood.folder();
  for (const [runId, why] of [
    [sound, "does not verify"],
    [damaged, "has no run"],
    ["../other", "whole id"],
  ]) {
    const got = await fumehood.cli(["archive", "get", runId!, join(folder, "copy")]);
    expect(got).toMatchObject({ code: 1, stderr: expect.stringContaining(why!) });
  }
  expect(readdirSync(folder)).toEqual([]);
});

test("a wrong key is an error, which leaves the bundle waiting", async () => {
  const { fumehood } = await homeWithRuns(1);
  writeFileSync(join(fumehood.home, "secret"), "not-the-key");
  expect(await fumehood.cli(["archive", "push"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("403 SignatureDoesNotMatch"),
  });
  expect((await fumehood.cli(["prune", "--older-than", "1ms"])).stdout).toContain("Spared 1");
});
