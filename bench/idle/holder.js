// Holds observed sandboxes in a process that does nothing else, and takes orders from ../idle.js.
//   node holder.js HOME COUNT
import { Sandbox } from "../../dist/index.js";

const AT_A_TIME = 4;
/** The name is sinkholed, and reaches nothing. */
const FETCH = ["curl", "--silent", "--fail", "https://idle.invalid/"];

const [home, count] = process.argv.slice(2);
const boxes = [];

async function inLanes(items, work) {
  const shared = items.values();
  const lane = async () => {
    for (const item of shared) await work(item);
  };
  await Promise.all(Array.from({ length: AT_A_TIME }, lane));
}

/** What is wrong with a run that should have made one request, and been left alone. */
function mishap({ runId, outcome, reason, faults, network }) {
  if (outcome !== "completed" || faults.length > 0) return `${runId} was ${outcome}: ${reason}`;
  const seen = network.some(({ protocol }) => protocol === "https");
  return seen ? [] : `${runId} has no request on record`;
}

const orders = {
  open: () =>
    inLanes(Array.from({ length: Number(count) }), async () => {
      boxes.push(await Sandbox.create({ network: { mode: "observe" } }, { home }));
    }),
  // A sandbox that was contained refuses this, and its report says why.
  fetch: () => inLanes(boxes, (box) => box.commands.run(FETCH).catch(() => undefined)),
  async close() {
    const reports = [];
    await inLanes(boxes, async (box) => reports.push(await box.close()));
    return reports.flatMap(mishap);
  },
};

process.on("message", (order) => void orders[order]().then((result) => process.send({ result })));
