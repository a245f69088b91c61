import { existsSync } from "node:fs";
import { join } from "node:path";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { Host } from "../../host/host.ts";
import { HostGuard } from "../../network/site/host-guard.ts";
import { Vigil } from "../../network/site/vigil.ts";
import { dependenciesFolder } from "../../runner/images/dependencies.ts";
import { setName } from "../../runner/images/names.ts";
import { ImageStore } from "../../runner/images/store.ts";
import { endsOf, RUNNER_PORT } from "../../site/config.ts";
import type { Visit } from "../../site/link/visit.ts";
import { requireRole } from "../../site/role.ts";
import { DEFAULT_IMAGE, resolveImage } from "../../store/image-names.ts";
import { type Daemon, type DaemonOptions, startDaemon } from "./daemon.ts";
import { Holdings } from "./holdings.ts";
import { RUNNER_HOST, type RunnerService } from "./protocol.ts";
import { RunnerFiles } from "./runner-files.ts";
import { plugRunner, serveRunner } from "./runner-sandbox.ts";
import type { Tenancy } from "./tenancy.ts";

/** Loads the host firewall, and runs what control sends. It opens no connection itself. */
export async function startRunner(options: DaemonOptions): Promise<Daemon> {
  const { home, installation, log } = options;
  const role = requireRole(home.path, "runner");
  const ends = endsOf(role);
  const host = new Host(installation.helper);
  const holdings = new Holdings(home, installation);
  const store = new ImageStore(home.path);
  const guard = await HostGuard.find(host, ends, RUNNER_PORT);
  const look = (): Promise<Check[]> => guard.look();
  const vigil = new Vigil("runner", look, (failure) => holdings.reportDrift(failure), log);

  const onVisit = (visit: Visit): void => {
    let opened: { tenancy: Tenancy; files: RunnerFiles } | undefined;
    const run = (): NonNullable<typeof opened> => {
      if (opened) return opened;
      throw new FumehoodError("not-running", "this line has no run");
    };
    const setting = { home, installation, toRouter: guard.toRouter };
    const service: RunnerService = {
      ...holdings.serviceFor(visit, () => ({ checks: vigil.checks, cut: [] })),
      async open(runId) {
        const tenancy = holdings.begin(visit, runId, role);
        const files = new RunnerFiles(tenancy, host, store);
        opened = { tenancy, files };
        visit.route("files", (stream, name) => void files.receive(stream, name));
      },
      hasDependency: async (sha256) => existsSync(join(dependenciesFolder(home.path), sha256)),
      hasImage: async (digest) => existsSync(store.folderOf(digest)),
      takeImage: (digest, upload) => run().files.shelveImage(digest, upload),
      async setDefaultImage(digest) {
        if (resolveImage(home.path, DEFAULT_IMAGE) !== digest)
          await setName(store, DEFAULT_IMAGE, digest);
      },
      examine: (manifest) =>
        plugRunner(run().tenancy, setting, run().files.localise(manifest), {
          sealed: true,
        }).runner.inspect(),
      async wire(manifest, sandbox) {
        const { tenancy, files } = run();
        serveRunner(tenancy, plugRunner(tenancy, setting, files.localise(manifest), sandbox));
      },
    };
    visit.expose("host", service, RUNNER_HOST);
  };

  return startDaemon(options, {
    ...{ name: role.name, holdings, vigil, onVisit },
    at: { host: ends.runner, port: RUNNER_PORT },
    raise: () => guard.raise(),
  });
}
