import { readFile } from "node:fs/promises";
import { CommandInput, followCommand } from "../contracts/follow.ts";
import type { Workload } from "../contracts/runner.ts";
import type { Control } from "../control/control.ts";
import { Run } from "../control/run.ts";
import type { Installation } from "../deployment/installation.ts";
import { FumehoodError } from "../errors/error.ts";
import type { Report } from "../evidence/report.ts";
import { parseManifest } from "../manifest/parse.ts";
import type { ManifestInput } from "../manifest/schema.ts";
import { demand, PATIENCE_MS } from "./check.ts";
import type { Errand, Reply } from "./client/errands.ts";
import { clientScript } from "./lab/protocol.ts";
import type { TrialControl } from "./scratch.ts";

const CLIENT = "/tmp/client.cjs";
/** How much longer a command may take in a guest, whose processor may be emulated. */
const EMULATION_SLOWNESS = 4;
/** A survey has some sixty errands in a row, and each passes through every party and the lab. */
const ERRAND_MS = 3000;

/** Leaves a process in a session of its own and one in the foreground, and says so. */
const OCCUPANT = "setsid sleep 600 >/dev/null 2>&1 & echo ready; exec sleep 600";

/** A live run that a check experiments on. */
export class Subject {
  readonly control: Control;
  readonly run: Run;
  readonly workload: Workload;
  #commands = 0;
  #client: Promise<void> | undefined;

  constructor(control: Control, run: Run, workload: Workload) {
    this.control = control;
    this.run = run;
    this.workload = workload;
  }

  /** Resolves with the command's stdout, and rejects unless it succeeds. */
  async execute(argv: string[], input = "", extraMs = 0): Promise<string> {
    const slowness = this.run.manifest.driver === "vm" ? EMULATION_SLOWNESS : 1;
    const command = await this.#start(argv, slowness * PATIENCE_MS + extraMs);
    const output = { stdout: [] as Uint8Array[], stderr: [] as Uint8Array[] };
    const [exit] = await Promise.all([
      followCommand(this.workload, command, (stream, bytes) => void output[stream].push(bytes)),
      new CommandInput(this.workload, command).pour([input]),
    ]);
    const how = exit.sandboxStopped
      ? `was stopped: ${(await this.run.ending).reason}`
      : `${exit.timedOut ? "hung" : `exited with ${exit.exitCode}`}: ${Buffer.concat(output.stderr).toString()}`;
    demand(exit.exitCode === 0, `${argv[0]} in the sandbox ${how}`);
    return Buffer.concat(output.stdout).toString();
  }

  /** Has the client run errands, one after another. The manifest must have Node as a tool. */
  async send(installation: Installation, errands: Errand[]): Promise<Reply[]> {
    await (this.#client ??= readFile(clientScript(installation)).then((script) =>
      this.workload.writeFile(CLIENT, script),
    ));
    const [input, extraMs] = [JSON.stringify(errands), errands.length * ERRAND_MS];
    const replies = await this.execute([process.execPath, CLIENT], input, extraMs);
    return JSON.parse(replies) as Reply[];
  }

  /** Starts a workload that would outlast any check, and resolves once it runs. */
  async occupy(): Promise<void> {
    const [event] = await this.workload.readCommand(await this.#start(["sh", "-c", OCCUPANT]), 0);
    demand(event?.type === "output", "the workload did not start");
  }

  /** Ends the run in the ordinary way, and rejects unless it went that way. */
  async complete(): Promise<Report> {
    const report = await this.run.finish();
    demand(report.outcome === "completed", `the run ended as ${report.outcome}: ${report.reason}`);
    demand(report.teardown.proven, "the run's teardown is unproven");
    return report;
  }

  async #start(argv: string[], timeoutMs?: number): Promise<number> {
    const command = (this.#commands += 1);
    await this.workload.startCommand({ command, argv, timeoutMs });
    return command;
  }
}

/** A guest sees nothing of the host, so even a tool from /usr has to be brought in. */
function inGuest<Input extends ManifestInput>(sandbox: Input): Input {
  const mounts = (sandbox.tools ?? []).map((tool) => ({ source: tool, target: tool }));
  const limits = { memory: "512MiB", ...sandbox.limits };
  return { ...sandbox, driver: "vm", tools: [], mounts, limits };
}

function inGuests(manifest: ManifestInput): ManifestInput {
  const services = Object.entries(manifest.services ?? {}).map(
    ([name, service]) => [name, inGuest(service)] as const,
  );
  return { ...inGuest(manifest), services: Object.fromEntries(services) };
}

export function startRun(control: TrialControl, manifest: ManifestInput): Run {
  const input = control.trial?.driver === "vm" ? inGuests(manifest) : manifest;
  return new Run(control, parseManifest(input, "/"));
}

/** Lends `work` a fresh sandbox. The run is over when this settles. */
export async function withSubject<T>(
  control: Control,
  manifest: ManifestInput,
  work: (subject: Subject) => Promise<T>,
): Promise<T> {
  const run = startRun(control, manifest);
  // A run that cannot be sealed fails the check that waits for it, and must not end the lab.
  const over = Promise.allSettled([run.sealed]);
  try {
    const workload = await run.started;
    if (workload) return await work(new Subject(control, run, workload));
    const { outcome, reason } = await run.sealed;
    throw new FumehoodError("harness-fault", `the run did not start (${outcome}): ${reason}`);
  } finally {
    run.fail("its check is over");
    await over;
  }
}
