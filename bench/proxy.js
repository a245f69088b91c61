// Inspected HTTPS beside mitmproxy. Both end TLS, and verify the same upstream on loopback.
// fumehood also searches each request, makes it durable, replaces a secret and scrubs the answer.
// mitmproxy runs quiet, with no addon and no record.
import { MITMPROXY_VERSION, withContenders } from "./proxy/contenders.js";
import { cpuSeconds } from "./proxy/processes.js";
import { median } from "./rig.js";

const TIMES_FASTER = 5;
const MIB = 1024 * 1024;

export function measure({ quick }) {
  return withContenders(async ({ ours, theirs, direct }) => [
    // First, while the gateway's peak of memory is still its own.
    ...(await download(ours, quick)),
    ...rowsOf(await race("GET", ours, theirs, quick)),
    ...rowsOf(await race("POST", ours, theirs, quick)),
    ...(await blobs(ours, theirs)),
    ...(await events(ours, direct, quick)),
  ]);
}

export async function table({ quick }) {
  const races = await withContenders(async ({ ours, theirs }) => [
    await race("GET", ours, theirs, quick),
    await race("POST", ours, theirs, quick),
  ]);
  const list = (describe) => races.map((it) => `${it.method} ${describe(it)}`).join("; ");
  const whole = ({ rate }) => Math.round(rate).toLocaleString("en");
  return [
    {
      work: "https",
      figure: list(({ ours, theirs }) => `${whole(ours)} a second against ${whole(theirs)}`),
      ratio: list(({ ratio }) => ratio.toFixed(1)),
      ok: races.every(({ ratio }) => ratio >= TIMES_FASTER),
    },
  ];
}

async function race(method, ours, theirs, quick) {
  const [rounds, seconds] = quick ? [1, 2] : [5, 2];
  const [fast, slow] = [[], []];
  // Node compiles what runs often, which takes it some seconds. Python needs no such time.
  await load(ours, method, 3 * seconds);
  await load(theirs, method, 1);
  // In turn, so that a change in the machine's mood hits both.
  for (let round = 0; round < rounds; round++) {
    fast.push(await load(ours, method, seconds));
    slow.push(await load(theirs, method, seconds));
  }
  const [a, b] = [fast, slow].map((results) => ({
    rate: median(results.map(({ rate }) => rate)),
    cpu: median(results.map(({ cpu }) => cpu)),
  }));
  return { method, ours: a, theirs: b, ratio: a.rate / b.rate };
}

function rowsOf({ method, ours, theirs, ratio }) {
  const peer = `mitmproxy ${MITMPROXY_VERSION}`;
  return [
    { name: `${method}: CPU of gateway and control`, value: ours.cpu, unit: "µs each" },
    { name: `${method}: CPU of mitmproxy`, value: theirs.cpu, unit: "µs each" },
    { name: `${method} through fumehood`, value: ours.rate, unit: "requests/s" },
    { name: `${method} through ${peer}`, value: theirs.rate, unit: "requests/s" },
    {
      name: `${method}: how much faster`,
      value: ratio,
      unit: "times",
      target: `at least ${TIMES_FASTER}`,
      ok: ratio >= TIMES_FASTER,
    },
  ];
}

async function load({ client, pids }, method, seconds) {
  const used = () => pids.reduce((sum, pid) => sum + cpuSeconds(pid), 0);
  const before = used();
  const { rate, requests } = await client(method, seconds);
  return { rate, cpu: ((used() - before) / requests) * 1e6 };
}

/** Each of these bodies is a file, which must be durable before the request is sent. */
async function blobs(ours, theirs) {
  const [a, b] = [await load(ours, "PUT", 3), await load(theirs, "PUT", 2)];
  return [
    { name: "PUT of 4 KiB through fumehood", value: a.rate, unit: "requests/s" },
    { name: "PUT of 4 KiB: how much faster", value: a.rate / b.rate, unit: "times" },
  ];
}

async function events(ours, direct, quick) {
  const count = quick ? 200 : 600;
  const added = (await ours.client("events", count)) - (await direct.client("events", count));
  const name = "added to a streamed event, median";
  return [{ name, value: added, unit: "ms", target: "at most 2", ok: added <= 2 }];
}

/** The garbage collector sets the peak in the first megabytes. The rest must not move it. */
async function download(ours, quick) {
  const megabytes = quick ? 300 : 1000;
  await ours.client("megabytes", 100);
  const before = ours.peakBytes();
  const speed = await ours.client("megabytes", megabytes);
  const growth = (ours.peakBytes() - before) / MIB;
  return [
    { name: `a download of ${megabytes} MB`, value: speed, unit: "MB/s" },
    { name: "the gateway's peak memory after 100 MB", value: before / MIB, unit: "MiB" },
    {
      name: `its growth in ${megabytes} MB more`,
      value: growth,
      unit: "MiB",
      target: "at most 32",
      ok: growth <= 32,
    },
  ];
}
