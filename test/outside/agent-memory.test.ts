// SurrealDB's Python SDK is the reference for fumehood's own client, and for the double.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { beforeAll, expect, test } from "vitest";
import { pythonPackages } from "../../scripts/outside.js";
import { agentMemory } from "../../src/crashtest/memory/agent-memory.ts";
import { agentMemoryDouble, KEY } from "../../src/crashtest/testing/agent-memory.ts";
import type { Received } from "../../src/crashtest/testing/loopback.ts";

const SCRIPT = `
import json, sys
from surrealdb_memory import Memory

endpoint, key, first, second = sys.argv[1:]
with Memory("tests", endpoint=endpoint, api_key=key) as memory:
    for path, text in ((first, "apples"), (second, "pears")):
        memory.scopes.register(path)
        memory.remember(text, scopes=path, infer="none")
    found = memory.recall("apples pears", lens=[first, second], k=5).hits
    forgotten = [memory.scopes.forget(path).forgotten for path in (first, second)]
    left = memory.recall("apples pears", lens=[first, second], k=1).hits
print(json.dumps([[hit.text for hit in found], forgotten, len(left)]))
`;

let python: string;
beforeAll(async () => {
  python = join(await pythonPackages("surrealdb-memory==1.0.0b1"), "bin/python");
});

const onTheWire = ({ method, path, headers, body }: Received) => ({
  ...{ method, path, authorization: headers.authorization, type: headers["content-type"] },
  // fumehood gives every request a key, and the SDK only a write.
  isKeyedWrite: path.endsWith("/facts") && "idempotency-key" in headers,
  body: JSON.parse(body.toString()) as { path?: string },
});

/** Scopes are forgotten side by side. */
const sorted = (received: Received[]) =>
  received
    .map(onTheWire)
    .sort((a, b) => `${a.path} ${a.body.path}`.localeCompare(`${b.path} ${b.body.path}`));

test("fumehood sends what the SDK sends, and the SDK reads the double's answers", async () => {
  const [ours, theirs] = [await agentMemoryDouble(), await agentMemoryDouble()];
  const store = agentMemory(ours.url, ours.env, { retries: 0, timeoutMs: 60_000 });
  const [view, scopes] = [store.view(), ["apples", "pears"]];
  for (const it of scopes)
    await view.remember({ scope: it, text: it, source: "a test", time: "2026-01-01" });
  expect(await view.recall({ scopes, query: "apples pears", limit: 5 })).toHaveLength(2);
  await store.close();

  const registered = ours.received.filter(({ path }) => path.endsWith("/scopes"));
  const paths = registered.map((it) => onTheWire(it).body.path!);
  const args = ["-c", SCRIPT, new URL(theirs.url).origin, KEY, ...paths];
  // With no environment, it is told of no proxy.
  const { stdout } = await promisify(execFile)(python, args, { env: {} });
  expect(JSON.parse(stdout)).toEqual([["apples", "pears"], [1, 1], 0]);
  expect(sorted(ours.received)).toEqual(sorted(theirs.received));
});
