// What idle observed sandboxes cost, before and after each has used the network, and whether many
// at once are all left alone by the watchdog.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { text } from "./census.js";
import { Rig } from "./rig.js";

const MOST_MB = 25;
/** Longer than a lease and than a heartbeat's deadline, so that a false alarm has time to come. */
const IDLE_MS = 10_000;

/** A process that has gone, such as a tool that read the network back, holds nothing. */
function megabytes(file, key) {
  const kibibytes = new RegExp(`^${key}: +(\\d+) kB$`, "m").exec(text(file))?.[1] ?? 0;
  return (Number(kibibytes) * 1024) / 1e6;
}

/** The share of one processor that these processes, and their tools, use while `work` goes on. */
async function busyShare(pids, work) {
  // Fields 14 to 17 of proc_pid_stat(5), in hundredths of a second.
  const times = (pid) => text(`/proc/${pid}/stat`).split(") ").at(-1).split(" ").slice(11, 15);
  const usedMs = (pid) => times(pid).reduce((sum, ticks) => sum + Number(ticks) * 10, 0);
  const [before, began] = [pids.map(usedMs), performance.now()];
  await work();
  const used = pids.reduce((sum, pid, at) => sum + Math.max(0, usedMs(pid) - before[at]), 0);
  return used / (performance.now() - began);
}

/** Every process counts, and so does the whole of the one that supervises them. */
async function cost(rig, count, availableBefore) {
  const pids = rig.census.processes().map(({ pid }) => pid);
  const busy = await busyShare(pids, () => sleep(IDLE_MS));
  const pss = pids.reduce((sum, pid) => sum + megabytes(`/proc/${pid}/smaps_rollup`, "Pss"), 0);
  if (pss === 0) throw new Error("the memory of the sandboxes' processes cannot be read");
  const taken = availableBefore - megabytes("/proc/meminfo", "MemAvailable");
  return { pss: pss / count, taken: taken / count, busy };
}

function startHolder(rig, count) {
  const [program, ...args] = [...rig.census.through, process.execPath];
  const script = join(import.meta.dirname, "idle/holder.js");
  const holder = spawn(program, [...args, script, rig.home, count], {
    env: { PATH: process.env.PATH, HOME: rig.folder },
    stdio: ["ignore", "inherit", "inherit", "ipc"],
  });
  const exited = once(holder, "exit");
  return {
    async order(name) {
      holder.send(name);
      const [answer] = await Promise.race([once(holder, "message"), exited]);
      if (!(answer instanceof Object)) throw new Error(`the sandboxes' holder ended in ${name}`);
      return answer.result;
    },
    async end() {
      if (holder.connected) holder.disconnect();
      await exited;
    },
  };
}

async function figures({ quick, count = quick ? 20 : 200 }) {
  const rig = new Rig();
  const available = megabytes("/proc/meminfo", "MemAvailable");
  const holder = startHolder(rig, count);
  try {
    await holder.order("open");
    const unused = await cost(rig, count, available);
    await holder.order("fetch");
    const used = await cost(rig, count, available);
    const mishaps = await holder.order("close");
    await holder.end();
    const left = Object.values(rig.census.take()).flat();
    for (const line of [...mishaps, ...left]) console.error(line);
    return { count, unused, used, mishaps: mishaps.length, left: left.length };
  } finally {
    await holder.end();
    await rig.close();
  }
}

export async function measure(options) {
  const { count, unused, used, mishaps, left } = await figures(options);
  const costs = (when, { pss, taken, busy }) => [
    {
      name: `proportional set size of each, ${when}`,
      value: pss,
      unit: "MB",
      target: `at most ${MOST_MB}`,
      ok: pss <= MOST_MB,
    },
    { name: "  fall in available memory, for each", value: taken, unit: "MB" },
    { name: "  use of one processor, by all", value: busy * 100, unit: "%" },
  ];
  const none = (name, value) => ({ name, value, target: "none", ok: value === 0 });
  return [
    { name: "observed sandboxes at once", value: count },
    ...costs("never used", unused),
    ...costs("after an HTTPS request", used),
    none("runs that were contained, or went wrong", mishaps),
    none("things left behind", left),
  ];
}

export async function table(options) {
  const { count, unused, used, mishaps, left } = await figures(options);
  const most = Math.max(unused.pss, used.pss);
  const sizes = `${unused.pss.toFixed(1)} MB, and ${used.pss.toFixed(1)} after a request`;
  return [
    {
      work: "idle",
      figure: `${sizes}; ${mishaps} of ${count} contained`,
      ratio: `${(most / MOST_MB).toFixed(2)} of the limit`,
      ok: most <= MOST_MB && mishaps === 0 && left === 0,
    },
  ];
}
