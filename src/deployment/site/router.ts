import { once } from "node:events";
import { lstatSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { type Duplex, pipeline } from "node:stream";
import { withDeadline } from "../../errors/deadline.ts";
import { errnoOf, FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { Host } from "../../host/host.ts";
import { Border } from "../../network/site/border.ts";
import { Vigil } from "../../network/site/vigil.ts";
import { endsOf, RUNNER_PORT, type RunnerConfig } from "../../site/config.ts";
import type { Visit } from "../../site/link/visit.ts";
import { requireRole } from "../../site/role.ts";
import { type Daemon, type DaemonOptions, startDaemon } from "./daemon.ts";
import { cutRunners, setCut } from "./emergency-cut.ts";
import { Holdings } from "./holdings.ts";
import { ROUTER_HOST, type RouterService } from "./protocol.ts";
import { RouterRun } from "./router-run.ts";

const DIAL_MS = 3000;
/** A file for each link that has had a runner. One that leaves site.yaml may still be plugged in. */
const GUARDED = "links/1";

/** Takes over the runners' links, and serves control. */
export async function startRouter(options: DaemonOptions): Promise<Daemon> {
  const { home, installation, log } = options;
  const { router, runners, forbidden } = requireRole(home.path, "router");
  const holdings = new Holdings(home, installation);
  const links = runners.map((runner) => ({ link: runner.link, ...endsOf(runner) }));
  const border = new Border(new Host(installation.helper), {
    runners: links,
    former: readdirSync(home.folder(GUARDED)),
    port: RUNNER_PORT,
    forbidden,
  });
  const barred = [
    ...[forbidden.control, forbidden.management, forbidden.corporate].flat(),
    ...links.map(({ runner }) => runner),
  ];
  const runs = new Set<RouterRun>();
  const counted = new Map<string, number>();
  /**
   * Strays cut a runner off once it has no run. Until then they are that run's fault, but its
   * process on control may die before it has acted on that.
   */
  const cutTrespassers = (): void => {
    const busy = new Set([...runs].map(({ tenancy }) => tenancy.runner));
    for (const { name, link } of runners.filter((it) => !busy.has(it.name))) {
      const hasRisen = border.denied(link) > (counted.get(link) ?? 0);
      counted.set(link, border.denied(link));
      if (!hasRisen) continue;
      log(`${name} sent packets outside any tunnel, and is cut off`);
      setCut(home, holdings, name, true);
    }
  };
  const review = (failure?: Check): void => {
    cutTrespassers();
    const cut = cutRunners(home);
    for (const run of runs) run.review(failure, cut.includes(run.tenancy.runner));
  };
  const vigil = new Vigil("router", () => border.look(), review, log);

  const runnerCalled = (name: string): RunnerConfig => {
    const runner = runners.find((it) => it.name === name);
    if (runner) return runner;
    throw new FumehoodError("refused", `the router knows no runner called ${name}`, {
      hint: "Copy the router's role.json from the site's folder, and restart the router.",
    });
  };

  const onVisit = (visit: Visit): void => {
    let run: RouterRun | undefined;
    const opened = (): RouterRun => {
      if (run) return run;
      throw new FumehoodError("not-running", "this line has no run");
    };
    const requireUncut = (name: string): void => {
      if (cutRunners(home).includes(name)) throw new FumehoodError("refused", `${name} is cut off`);
    };
    const service: RouterService = {
      ...holdings.serviceFor(visit, () => ({ checks: vigil.checks, cut: cutRunners(home) })),
      async open(order) {
        const runner = runnerCalled(order.runner);
        const { denied } = await border.recount(runner.link);
        cutTrespassers();
        requireUncut(runner.name);
        const setting = { installation, border, runner, barred, checks: () => vigil.checks };
        const tenancy = holdings.begin(visit, order.runId, runner);
        const begun = (run = new RouterRun(tenancy, setting, order, denied));
        runs.add(begun);
        void visit.ended.then(() => runs.delete(begun));
        return order.variables.map(variableCheck);
      },
      async wire(sandbox) {
        requireUncut(opened().tenancy.runner);
        opened().wire(sandbox);
      },
      openLoopback: async () => opened().loopback.open(),
      async setCut(name, isCut) {
        log(`${runnerCalled(name).name} is ${isCut ? "cut off" : "restored"}`);
        // First, so that this is the reason on record, and not the link that it takes down.
        for (const it of runs) it.review(undefined, isCut && it.tenancy.runner === name);
        setCut(home, holdings, name, isCut);
      },
    };
    visit.expose("host", service, ROUTER_HOST);
    visit.route("relay", (stream, name) => {
      const runner = runners.find((it) => it.name === name);
      if (runner) relay(stream, runner);
      else stream.destroy();
    });
  };

  const { socket: path, address: host, port } = router;
  if (path !== undefined && (await isAbandoned(path))) rmSync(path);
  return startDaemon(options, {
    ...{ name: "router", holdings, vigil, onVisit },
    at: path === undefined ? { host, port } : { path },
    async raise() {
      await border.raise();
      for (const { link } of links) writeFileSync(join(home.folder(GUARDED), link), "");
    },
    leave: () => border.leave(),
  });
}

/** A socket's file outlives its listener. */
async function isAbandoned(path: string): Promise<boolean> {
  if (!lstatSync(path, { throwIfNoEntry: false })?.isSocket()) return false;
  const socket = connect(path);
  const failure = await once(socket, "connect").catch(errnoOf);
  socket.destroy();
  return failure === "ECONNREFUSED";
}

function variableCheck(variable: string): Check {
  const name = `router: ${variable}`;
  if (process.env[variable]) return { name, ok: true, detail: "it is set" };
  const hint =
    "The router signs in to a proxy or a store itself. Set it in /etc/fumehood/router.env.";
  return { name, ok: false, detail: "the router does not have this variable", hint };
}

function relay(stream: Duplex, runner: RunnerConfig): void {
  const ends = endsOf(runner);
  const socket = connect({
    host: ends.runner,
    localAddress: ends.router,
    port: RUNNER_PORT,
    noDelay: true,
  });
  withDeadline(once(socket, "connect"), DIAL_MS, "dialling").catch(() => socket.destroy());
  pipeline(stream, socket, stream, () => socket.destroy());
  socket.once("close", () => stream.destroy());
  stream.once("close", () => socket.destroy());
}
