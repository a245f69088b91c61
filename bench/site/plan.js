// The arithmetic of docs/capacity.md. Each run has a runner to itself.
import { LOOP } from "./meter.js";

const RUNS = 10_000;
const DURATION_S = 600;
const REQUESTS_PER_S = 1;
const HEADROOM = 0.5;

const MAX_RUNNERS = 1000;
const PATROL_S = 5;
const GIB = 2 ** 30;

export function plan({ standing, look, memory, idle, whole, request, evidence }) {
  const coresFor = (msPerS) => msPerS / 1000 / HEADROOM;
  const cores = (role) =>
    coresFor(
      standing.cpu[role] +
        look[role] / PATROL_S +
        idle[role] +
        whole[role] / DURATION_S +
        REQUESTS_PER_S * request[role],
    );
  const bounds = {
    [LOOP]: Math.floor(1 / cores(LOOP)),
    "control's patrol": Math.floor(1 / coresFor(look.control / PATROL_S)),
    "site.yaml": MAX_RUNNERS,
  };
  const sites = Math.ceil(RUNS / Math.min(...Object.values(bounds)));
  const hosts = { control: sites, router: sites, runner: RUNS };
  const bytes = (role) => (hosts[role] * standing.memory[role] + RUNS * memory[role]) / HEADROOM;
  const bytesPerS = evidence.bare / DURATION_S + REQUESTS_PER_S * evidence.request;
  return [
    ...Object.entries(bounds).map(([by, value]) => ({ name: `runs on a site, by ${by}`, value })),
    { name: `sites for ${RUNS} runs`, value: sites },
    ...Object.keys(hosts).flatMap((role) => [
      { name: `${role} cores in all`, value: Math.ceil(RUNS * cores(role)) },
      { name: `${role} memory in all`, value: bytes(role) / GIB, unit: "GiB" },
    ]),
    { name: "evidence a day", value: (RUNS * 86_400 * bytesPerS) / GIB, unit: "GiB" },
  ].map((row) => ({ ...row, name: `plan: ${row.name}` }));
}
