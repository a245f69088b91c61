import { createWriteStream } from "node:fs";
import { networkInterfaces } from "node:os";
import { basename, dirname, join } from "node:path";
import type { Duplex } from "node:stream";
import { pipeline } from "node:stream/promises";
import type { Salvage } from "../../contracts/parties.ts";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { eventually } from "../../host/processes.ts";
import { TART_UNTRIED } from "../../manifest/tart.ts";
import { linksCheck, otherMacLinks } from "../../network/site/only-link.ts";
import { Vigil } from "../../network/site/vigil.ts";
import { list, TartMachine } from "../../runner/tart/cli.ts";
import { TartRunner } from "../../runner/tart/runner.ts";
import { endsOf, RUNNER_PORT } from "../../site/config.ts";
import type { Visit } from "../../site/link/visit.ts";
import { requireRole } from "../../site/role.ts";
import { OWNER_ONLY } from "../../store/home.ts";
import { type Daemon, type DaemonOptions, startDaemon } from "./daemon.ts";
import { Holdings } from "./holdings.ts";
import { type RemoteRunner, RUNNER, RUNNER_HOST, type RunnerService } from "./protocol.ts";
import type { Tenancy } from "./tenancy.ts";

const CARRIER_MS = 60_000;

/** A runner whose guests are Tart's, bridged to its link with the router. It loads no firewall. */
export async function startMacRunner(options: DaemonOptions): Promise<Daemon> {
  const { home, installation, log } = options;
  const role = requireRole(home.path, "runner");
  const address = endsOf(role).runner;
  const bridge = await interfaceWith(address);
  const keeperScript = join(dirname(installation.helper), "tart-keeper.js");
  const holdings = new Holdings(home, installation, salvageOf);
  await list("local");
  const detail = `guests are bridged to ${bridge}. ${TART_UNTRIED}`;
  const look = async (): Promise<Check[]> => [
    { name: "tart", ok: true, warning: true, detail },
    linksCheck(otherMacLinks(networkInterfaces(), bridge)),
  ];
  const vigil = new Vigil("runner", look, (failure) => holdings.reportDrift(failure), log);

  const onVisit = (visit: Visit): void => {
    let opened: Tenancy | undefined;
    const service: RunnerService = {
      ...holdings.serviceFor(visit, () => ({ checks: vigil.checks, cut: [] })),
      async open(runId) {
        const tenancy = (opened = holdings.begin(visit, runId, role));
        visit.route("files", (stream, name) => void keep(stream, archiveOf(tenancy, name)));
      },
      async wire(sent, { companion }) {
        if (!opened || companion !== undefined || sent.driver !== "tart") return onlyTart();
        const manifest = {
          ...sent,
          workspace: sent.workspace && archiveOf(opened, sent.workspace),
        };
        const link = opened.linkFor("runner");
        const runner = new TartRunner({ manifest, link, bridge, keeperScript });
        const release = opened.owe(() => runner.release());
        visit.expose<RemoteRunner>("runner", runner, RUNNER, { release });
      },
      hasDependency: onlyTart,
      ...{ hasImage: onlyTart, takeImage: onlyTart, setDefaultImage: onlyTart, examine: onlyTart },
    };
    visit.expose("host", service, RUNNER_HOST);
  };

  return startDaemon(options, {
    ...{ name: role.name, holdings, vigil, onVisit },
    at: { host: address, port: RUNNER_PORT },
    raise: async () => undefined,
  });
}

async function onlyTart(): Promise<never> {
  throw new FumehoodError("refused", "this runner has only the tart driver, for one guest a run");
}

/** A port is listed only while it has a carrier, and the router may still be starting. */
async function interfaceWith(address: string): Promise<string> {
  const find = (): string | undefined =>
    Object.entries(networkInterfaces()).find(([, addresses]) =>
      addresses?.some((it) => it.address === address),
    )?.[0];
  await eventually(() => find() !== undefined, CARRIER_MS);
  const name = find();
  if (name !== undefined) return name;
  throw new FumehoodError("unsupported-host", `no connected port has the address ${address}`, {
    hint: "Give it to the Ethernet port that leads to the router, and start the router.",
  });
}

/** Among the run's ledgers, so that it goes with them. */
function archiveOf({ ledgers }: Tenancy, upload: string): string {
  return join(ledgers, `${basename(upload)}.tar`);
}

/** Answers "ok", or the reason. */
async function keep(stream: Duplex, file: string): Promise<void> {
  const archive = createWriteStream(file, { flags: "wx", mode: OWNER_ONLY.file });
  const chunks = stream.iterator({ destroyOnReturn: false });
  stream.end(await pipeline(chunks, archive).then(() => "ok", messageOf));
}

function salvageOf(runId: string): Salvage {
  const machine = new TartMachine(runId);
  return {
    // `stop` reports a machine that will not.
    halt: () => void machine.stop().catch(() => undefined),
    cut: () => machine.stop(),
    revoke: async () => "a runner holds no credentials",
    stop: () => machine.stop(),
    release: () => machine.destroy(),
  };
}
