import { createRequire } from "node:module";
import type { Runner } from "../contracts/runner.ts";
import type { NetworkOptions } from "../network/wiring.ts";
import { ContainerRunner } from "../runner/container/runner.ts";
import type * as vm from "../runner/vm/runner.ts";

type Request = Pick<vm.VmOptions, "manifest" | "host" | "stateFolder">;

const NO_MAC = {
  name: "driver",
  ok: false,
  detail: "the tart driver needs a site that has a Mac",
  hint: "See docs/macos.md.",
};

/** The VM driver is a script of its own beside the helper, which a container's run never loads. */
function vmDriver({ host }: Request): typeof vm {
  return createRequire(host.helper)("./vm.cjs") as typeof vm;
}

/** The one place that makes a runner for a manifest: the workload's, a service's or the check's. */
export function runnerFor(options: vm.VmOptions): Runner {
  if (options.manifest.driver === "container") return new ContainerRunner(options);
  if (options.manifest.driver === "tart") {
    // Admission fails, so it is never started.
    return Object.assign(new ContainerRunner(options), { inspect: async () => [NO_MAC] });
  }
  return new (vmDriver(options).VmRunner)(options);
}

/** What that runner needs of its network. */
export function plugFor(request: Request): NonNullable<NetworkOptions["plug"]> {
  const { manifest, stateFolder } = request;
  if (manifest.driver !== "vm") return "veth";
  return vmDriver(request).bootsItself(stateFolder, manifest.image) ? "tap with DHCP" : "tap";
}
