// Fills a bundle with a busy gateway's records as fast as they become durable, and seals it. The
// producer and the collector are the product's own, here in one process and so on one core.
//   node record.js FOLDER COUNT
import { join } from "node:path";
import { Collector } from "../../src/evidence/collector.ts";
import { loadOrCreateSealKey } from "../../src/evidence/keys.ts";
import { Producer } from "../../src/evidence/producer.ts";

const RUN = "20300101-000000-bench0";
/** Of so many requests, one has a body that is stored as a blob. */
const BLOB_EVERY = 500;
/** As many requests as the gateway's pacer lets through in one turn of its event loop. */
const PER_TURN = 32;

function recordRequest(producer, flow) {
  const body = flow % BLOB_EVERY === 0 ? Buffer.alloc(4096, `request ${flow} `) : undefined;
  producer.record("network.flow", {
    flow,
    protocol: "https",
    host: "api.test",
    address: "198.18.0.2",
    port: 443,
    http: {
      version: "1.1",
      method: body ? "POST" : "GET",
      target: `/items/${flow}`,
      headers: [
        ["Host", "api.test"],
        ["User-Agent", "bench/1.0"],
        ["Accept", "application/json"],
        ["Accept-Encoding", "gzip, deflate"],
      ],
    },
    decision: "allowed",
    reason: "api.test:443 is allowed by the rule api.test",
    canaries: [],
    payload: body && producer.payload(body, body.length),
  });
  const outcome = { ending: "complete", status: 200, sent: body?.length ?? 0, received: 1010 };
  producer.record("network.data", { flow, canaries: [], outcome });
}

function fail(fault) {
  throw new Error(`a record was lost: ${fault.detail ?? fault.message}`);
}

const [folder, count] = process.argv.slice(2);
const options = { quotaBytes: 4 * 1024 ** 3, onFault: fail };
const collector = await Collector.create(join(folder, "bundle"), RUN, options);
const producer = new Producer(RUN, "gateway", collector.sinkFor("gateway"), fail);
for (let flow = 0; flow < Number(count) / 2; flow++) {
  recordRequest(producer, flow);
  if (flow % PER_TURN > 0) continue;
  await new Promise((resolve) => setImmediate(resolve));
  await producer.ready();
}
await producer.close();
await collector.seal(await loadOrCreateSealKey(join(folder, "keys")));
