import type { Attachment } from "../../contracts/network.ts";
import { type ControlLink, LENIENT, nameFor, STRICT } from "../../contracts/party.ts";
import {
  type CommandRequest,
  MAIN_COMMAND,
  type Runner,
  type SandboxSpec,
} from "../../contracts/runner.ts";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Assurances, Check } from "../../evidence/events.ts";
import { Producer } from "../../evidence/producer.ts";
import { Enclosure } from "../../host/enclosure.ts";
import type { Host } from "../../host/host.ts";
import type { Ledger } from "../../host/ledger.ts";
import { reclaim } from "../../host/reclaim.ts";
import type { Manifest } from "../../manifest/schema.ts";
import { CanaryMatcher } from "../../policy/canaries.ts";
import { artifactShare, type Found, keepArtifacts } from "../artifacts.ts";
import { Recorder } from "../recorder.ts";
import { containerAssurances, memoryCheck } from "./assurances.ts";
import { type Blueprint, Materials } from "./blueprint.ts";
import { Cgroup, findCgroupSite } from "./cgroup.ts";
import { ChangeScan } from "./changes.ts";
import { comparisonOf } from "./host-side.ts";
import { execFrom } from "./exec-notice.ts";
import type { Volume } from "./filesystem.ts";
import { foundAt } from "./found.ts";
import type { Init } from "./init.ts";
import { type Namespaces, raiseSandbox } from "./sandbox.ts";
import { InitWorkload, type Session } from "./workload.ts";

const STOP_MS = 4000;
/** File times are taken from a clock that lags by up to one scheduler tick. */
const CLOCK_LAG_MS = 10;
/** To sign, check and store a batch costs as much as a short command, so its records share one. */
const GATHER_MS = 10;

export interface ContainerOptions {
  manifest: Manifest;
  host: Host;
  ledger: Ledger;
  link: ControlLink;
  /** fumehood's own state, which no mount may show. */
  stateFolder: string;
  locate(attachment: Attachment): Namespaces;
}

interface Live {
  init: Init;
  volumes: Volume[];
  blueprint: Blueprint;
  recorder: Recorder;
  cgroup: Cgroup | null;
  startedAt: number;
}

/** Runs a workload in namespaces of the host's kernel, under bubblewrap. */
export class ContainerRunner extends InitWorkload implements Runner {
  readonly #options: ContainerOptions;
  readonly #site = findCgroupSite();
  #materials: Promise<Materials> | undefined;
  #starting: Promise<Assurances> | undefined;
  #finishing: Promise<void> | undefined;
  #producer: Producer | undefined;
  #enclosure: Enclosure | undefined;
  #live: Live | undefined;
  #state: "open" | "stopping" | "stopped" = "open";

  constructor(options: ContainerOptions) {
    super();
    this.#options = options;
  }

  async inspect(): Promise<Check[]> {
    const { host, manifest } = this.#options;
    return [
      ...host.inspect(),
      host.inspectProgram("bwrap"),
      memoryCheck(this.#site, manifest.limits),
      ...(await this.#gather()).checks,
    ];
  }

  start(spec: SandboxSpec): Promise<Assurances> {
    return (this.#starting ??= this.#start(spec));
  }

  override startCommand(request: CommandRequest): Promise<void> {
    // A tripwire is crossed only when its record is durable, so that record must not wait.
    const isWatched = this.#options.manifest.tripwires.some(({ on }) => on === "program");
    if (request.command > MAIN_COMMAND && !isWatched) this.#producer?.gather(GATHER_MS);
    return super.startCommand(request);
  }

  async flush(): Promise<void> {
    await this.#producer?.flush();
  }

  async heartbeat({ leaseMs, acknowledgementMs } = STRICT): Promise<void> {
    await this.#enclosure?.renew(leaseMs);
    // It is not asked for an answer, which a busy workload could delay. No workload can stop it.
    if (this.#state === "open" && this.#enclosure?.programIsStopped) {
      throw new FumehoodError("harness-fault", "the sandbox's process 1 is stopped");
    }
    const waited = this.#producer?.unacknowledgedMs ?? 0;
    if (this.#state === "open" && waited > acknowledgementMs) {
      this.#options.link.fault("lost-acknowledgement", "the collector has not answered");
    }
  }

  async stop(): Promise<string> {
    if (this.#state === "open") this.#state = "stopping";
    if (this.#enclosure && !(await this.#enclosure.endChild(STOP_MS))) {
      throw new FumehoodError("harness-fault", `it is still there ${STOP_MS} ms after SIGKILL`);
    }
    this.#state = "stopped";
    return this.#enclosure ? "its pid namespace is empty" : "it had not started";
  }

  finish(budgetBytes: number): Promise<void> {
    return (this.#finishing ??= this.#finish(budgetBytes));
  }

  async release(): Promise<Check[]> {
    if (this.#state === "open") this.#state = "stopping";
    await this.#enclosure?.warden.dismiss();
    return reclaim(this.#options.ledger.resources, this.#options.host.helper);
  }

  #gather(): Promise<Materials> {
    const { manifest, host, stateFolder } = this.#options;
    return (this.#materials ??= Materials.gather(manifest, host, stateFolder));
  }

  async #start(spec: SandboxSpec): Promise<Assurances> {
    const { manifest, host, ledger, link } = this.#options;
    const { limits } = manifest;
    const blueprint = (await this.#gather()).blueprint(spec);
    if (this.#state !== "open") throw new FumehoodError("not-running", "the run is over");

    const producer = new Producer(link.runId, nameFor(link, "runner"), link.evidence, (error) =>
      link.fault("evidence-lost", error.message),
    );
    this.#producer = producer;
    const recorder = new Recorder(producer, new CanaryMatcher(spec.canaries), limits.body);
    const cgroup =
      this.#site && new Cgroup(this.#site, nameFor(link, link.runId), limits.memory, ledger);
    const enclosure = new Enclosure({
      name: "sandbox",
      host,
      ledger,
      link,
      channels: 1,
      onNotice: (_, fields) => {
        // Once the workload is being killed, no exec is let through, and so none needs a record.
        if (this.#state !== "open") return;
        recorder.exec(execFrom(fields));
        producer
          .ready()
          .then(() => enclosure.warden.request("resume-exec"))
          .catch(
            (error: unknown) => this.#state === "open" && link.fault("died", messageOf(error)),
          );
      },
    });
    this.#enclosure = enclosure;
    await enclosure.renew(LENIENT.leaseMs);
    const raised = await raiseSandbox({
      enclosure,
      host,
      link,
      blueprint,
      limits,
      cgroup,
      namespaces: this.#options.locate(spec.attachment),
      sharesProcessors: Boolean(this.#site?.cpu),
    });
    this.#live = { ...raised, blueprint, recorder, cgroup, startedAt: Date.now() - CLOCK_LAG_MS };
    return containerAssurances(this.#site, manifest);
  }

  async #finish(budgetBytes: number): Promise<void> {
    const [producer, live] = [this.#producer, this.#live];
    // Files are read only when nothing can change them, and only while the warden holds them.
    if (producer && live && this.#state === "stopped") {
      await live.init.closed;
      if (this.#enclosure?.holdsStage) {
        const { blueprint, startedAt, volumes } = live;
        const { artifacts } = this.#options.manifest;
        const share = artifactShare(artifacts, budgetBytes);
        const scan = new ChangeScan(producer, blueprint.entries, budgetBytes - share);
        await scan.run(volumes.map((volume) => comparisonOf(volume, startedAt)));
        if (artifacts) {
          const roots = volumes.map(async (it): Promise<[string, Found]> => [
            it.target,
            await foundAt(it.view),
          ]);
          await keepArtifacts(producer, artifacts, await Promise.all(roots), share);
        }
      }
    }
    await producer?.close();
  }

  protected override session(): Session | undefined {
    if (!this.#live || this.#state !== "open") return undefined;
    const { init, blueprint, recorder, cgroup } = this.#live;
    return { init, env: blueprint.env, recorder, memoryKills: () => cgroup?.kills ?? 0 };
  }
}
