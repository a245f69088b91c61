// The CPU time and memory of each role of a lab site, from /proc. This process is control.
import { readdirSync, readFileSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

const TICK_MS = 10;
/** The router's event loop, without its gateways and the programs that it starts. */
export const LOOP = "the router's own process";

export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
export const each = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, it]) => [key, change(it, key)]));

function ifAlive(read, nothing) {
  try {
    return read();
  } catch {
    return nothing;
  }
}

export const read = (path) => ifAlive(() => readFileSync(path, "latin1"), "");

function family(pid) {
  const children = ifAlive(() => readdirSync(`/proc/${pid}/task`), []).flatMap(
    (task) => read(`/proc/${pid}/task/${task}/children`).match(/\d+/g) ?? [],
  );
  return [pid, ...children.flatMap(family)];
}

/** Fields 14 to 17 of proc_pid_stat(5): its own time, and that of the children it has reaped. */
function cpuMs(pid, fields = 4) {
  const stat = read(`/proc/${pid}/stat`);
  const ticks = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return sum(ticks.slice(11, 11 + fields).map(Number)) * TICK_MS;
}

const bytesOf = (field, pid) =>
  1024 *
  Number(new RegExp(`^${field}: +(\\d+)`, "m").exec(read(`/proc/${pid}/smaps_rollup`))?.[1] ?? 0);

/** This thread's own garbage is the benchmark's, and no cost of control, which has another. */
function collectGarbage() {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc")();
}

export class Meter {
  #site;

  constructor(site) {
    this.#site = site;
  }

  /** `field` is "Pss", which shares a page among its users, or "Rss", which does not. */
  memory(field) {
    collectGarbage();
    return each(this.#processes(), (pids) => sum(pids.map((pid) => bytesOf(field, pid))));
  }

  /** Milliseconds of CPU during `work`, less `background` for each second, over `count`. */
  async cpuOf(work, count, background) {
    const [before, began] = [this.#cpu(), performance.now()];
    await work();
    const seconds = (performance.now() - began) / 1000;
    return each(
      this.#cpu(),
      (ms, role) => Math.max(0, ms - before[role] - seconds * (background?.[role] ?? 0)) / count,
    );
  }

  #processes() {
    const of = (hosts) => hosts.flatMap((host) => family(this.#site.pidOf(host)));
    return { control: [process.pid], router: of(["router"]), runner: of(this.#site.runners) };
  }

  #cpu() {
    const roles = each(this.#processes(), (pids) => sum(pids.map((pid) => cpuMs(pid))));
    return { ...roles, [LOOP]: cpuMs(this.#site.pidOf("router"), 2) };
  }
}
