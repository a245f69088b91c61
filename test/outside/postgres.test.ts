import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { expect, test } from "vitest";
import { POSTGRES_DATABASE, POSTGRES_USER, postgresIn } from "../../src/fleet/servers/postgres.ts";
import { freePort } from "../../src/fleet/servers/ports.ts";
import type { Home } from "../../src/store/home.ts";
import { listRuns } from "../../src/store/runs.ts";
import { newHome } from "../../src/store/testing/homes.ts";
import { indexContract } from "../../src/store/testing/index-contract.ts";
import { sealRuns } from "../../src/store/testing/runs.ts";
import { postgresProgram, serverForFile } from "../support/servers.ts";

const { folder } = await serverForFile(async (it) => {
  const plan = await postgresIn(it, await postgresProgram());
  const rules = join(it, "data/pg_hba.conf");
  writeFileSync(rules, `local all guest scram-sha-256\n${readFileSync(rules, "utf8")}`);
  return plan;
});
const server = { host: folder, port: 5432, user: POSTGRES_USER, database: POSTGRES_DATABASE };

function usePostgres(home: Home, changes: object = {}) {
  const schema = `s${randomBytes(6).toString("hex")}`;
  const postgres = { ...server, schema, ...changes };
  writeFileSync(join(home.path, "backends.yaml"), JSON.stringify({ version: 1, postgres }));
  return async (text: string) => {
    const client = new pg.Client({ ...server, options: `-c search_path=${schema}` });
    await client.connect();
    const { rows } = await client.query({ text, rowMode: "array" }).finally(() => client.end());
    return rows.map(([first]) => first);
  };
}

indexContract(usePostgres);

test("the password comes from its file, and a wrong one costs only a warning", async () => {
  const { home } = await newHome();
  const query = usePostgres(home, { user: "guest", passwordFile: "password" });
  await query("create role guest login password 'right-one'");
  await query(`grant create on database ${POSTGRES_DATABASE} to guest`);
  await sealRuns(home, 1);
  const runs = [expect.objectContaining({ outcome: "completed" })];
  writeFileSync(join(home.path, "password"), "wrong-one\n");
  expect(await listRuns(home)).toEqual({ runs, warning: expect.stringContaining("password") });
  writeFileSync(join(home.path, "password"), "right-one\n");
  expect(await listRuns(home)).toEqual({ runs });
});

test("while the server is down, bundles are read", async () => {
  const { home } = await newHome();
  usePostgres(home, { host: "127.0.0.1", port: await freePort() });
  const [runId] = await sealRuns(home, 1);
  expect(await listRuns(home)).toMatchObject({
    runs: [{ runId }],
    warning: expect.stringContaining("ECONNREFUSED"),
  });
});
