import type { Attachment } from "../../contracts/network.ts";
import { nameFor, STRICT } from "../../contracts/party.ts";
import type { CommandRequest, Dial, Runner, SandboxSpec } from "../../contracts/runner.ts";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import type { Assurances, Check } from "../../evidence/events.ts";
import { Producer } from "../../evidence/producer.ts";
import { reclaim } from "../../host/reclaim.ts";
import { MIB } from "../../manifest/units.ts";
import { CanaryMatcher } from "../../policy/canaries.ts";
import { Cgroup, findCgroupSite } from "../container/cgroup.ts";
import { dial } from "../container/errands.ts";
import type { Entry } from "../container/layout.ts";
import type { ContainerOptions } from "../container/runner.ts";
import { InitWorkload, type Session } from "../container/workload.ts";
import { ImageStore } from "../images/store.ts";
import { Recorder } from "../recorder.ts";
import { vmAssurances } from "./assurances.ts";
import { Guest } from "./guest.ts";
import type { Hardware } from "./hardware.ts";
import { Inputs } from "./inputs.ts";
import { Machine, type Plug } from "./machine.ts";
import type { MachineEvent } from "./monitor.ts";
import { BOOT, needsAgent, OwnDisk } from "./own-disk.ts";
import { gatherSupplies, inputsOf, type Supplies } from "./supplies.ts";

const STOP_MS = 4000;
/** The agent speaks every 2 s. An emulated guest on a busy machine can be far later than that. */
const AGENT_SILENCE_MS = 60_000;
/** What QEMU itself may take, beyond the guest's memory and disk. */
const QEMU_BYTES = 640 * MIB;
const SCOUT_BYTES = 256 * MIB;
const USER = 1000;
const LIFE_EVENTS = ["RESET", "SHUTDOWN", "SUSPEND", "WAKEUP", "GUEST_PANICKED"];
const UNWRITTEN =
  "The machine was killed in mid-command, so its last writes may not be on its disk.";

export interface VmOptions extends ContainerOptions {
  locate(attachment: Attachment): Plug;
}

/** True if the manifest's image is a bootable disk, which gets its address by DHCP. */
export function bootsItself(home: string, image: string): boolean {
  try {
    return new ImageStore(home).describe(image).diskFormat !== null;
  } catch {
    return false; // Admission refuses it, with the reason.
  }
}

/**
 * Runs a workload in a virtual machine of its own. A user's bootable disk has no agent to send the
 * probe, so a small guest of ours sends it on the same link, and is dead before that disk runs.
 */
export class VmRunner extends InitWorkload implements Runner {
  readonly #options: VmOptions;
  readonly #machines: Machine[] = [];
  #gathered: ReturnType<typeof gatherSupplies> | undefined;
  #starting: Promise<Assurances> | undefined;
  #finishing: Promise<void> | undefined;
  #producer: Producer | undefined;
  #live: { session: Session; guest: Guest; disk: OwnDisk | null; planted: Entry[] } | undefined;
  #state: "open" | "stopping" | "stopped" = "open";
  #stoppedBusy = false;

  constructor(options: VmOptions) {
    super();
    this.#options = options;
  }

  async inspect(): Promise<Check[]> {
    return [...this.#options.host.inspect(), ...(await this.#gather()).checks];
  }

  start(spec: SandboxSpec): Promise<Assurances> {
    return (this.#starting ??= this.#start(spec));
  }

  async heartbeat({ leaseMs, acknowledgementMs } = STRICT): Promise<void> {
    await Promise.all(this.#machines.map(({ enclosure }) => enclosure.renew(leaseMs)));
    if (this.#state !== "open") return;
    if (this.#machines.some(({ enclosure }) => enclosure.programIsStopped)) {
      throw new FumehoodError("harness-fault", "QEMU is stopped");
    }
    if (this.#live?.disk === null && this.#live.guest.agent.silentMs > AGENT_SILENCE_MS) {
      throw new FumehoodError("harness-fault", "the guest agent has gone silent");
    }
    if ((this.#producer?.unacknowledgedMs ?? 0) > acknowledgementMs) {
      this.#options.link.fault("lost-acknowledgement", "the collector has not answered");
    }
  }

  override async startCommand(request: CommandRequest): Promise<void> {
    if (this.#live?.disk && request.argv.join(" ") !== BOOT) throw needsAgent("that command");
    return super.startCommand(request);
  }

  override async dial(to: Dial): Promise<string | null> {
    return this.#live?.disk ? dial(this.#live.guest.init, to) : super.dial(to);
  }

  async flush(): Promise<void> {
    await this.#producer?.flush();
  }

  async stop(): Promise<string> {
    if (this.#state === "open") {
      this.#state = "stopping";
      this.#stoppedBusy = this.#live?.guest.init.isBusy ?? false;
    }
    const gone = await Promise.all(this.#machines.map((it) => it.enclosure.endChild(STOP_MS)));
    if (gone.includes(false)) {
      throw new FumehoodError("harness-fault", `QEMU is still there ${STOP_MS} ms after SIGKILL`);
    }
    this.#state = "stopped";
    return gone.length > 0 ? "QEMU's pid namespace is empty" : "it had not started";
  }

  finish(budgetBytes: number): Promise<void> {
    return (this.#finishing ??= this.#finish(budgetBytes));
  }

  async release(): Promise<Check[]> {
    if (this.#state === "open") this.#state = "stopping";
    await Promise.all(this.#machines.map(({ enclosure }) => enclosure.warden.dismiss()));
    return reclaim(this.#options.ledger.resources, this.#options.host.helper);
  }

  protected override session(): Session | undefined {
    return this.#state === "open" ? this.#live?.session : undefined;
  }

  #gather(): ReturnType<typeof gatherSupplies> {
    const { manifest, host, stateFolder } = this.#options;
    return (this.#gathered ??= gatherSupplies(manifest, host, stateFolder));
  }

  async #start(spec: SandboxSpec): Promise<Assurances> {
    const began = performance.now();
    const { manifest, host, ledger, link, stateFolder } = this.#options;
    const { limits, vm } = manifest;
    const { supplies } = await this.#gather();
    if (!supplies) throw new FumehoodError("refused", "the run was not admitted");
    const { accelerator, kernel, root } = supplies;
    const user = manifest.user === "root" ? 0 : USER;
    const blueprint = supplies.materials?.blueprint(spec);
    const inputs = blueprint
      ? await inputsOf(blueprint, root.tree, user)
      : new Inputs(root.tree, user);
    this.#requireOpen();

    const producer = new Producer(link.runId, nameFor(link, "runner"), link.evidence, (error) =>
      link.fault("evidence-lost", error.message),
    );
    this.#producer = producer;
    const recorder = new Recorder(producer, new CanaryMatcher(spec.canaries), limits.body);
    const site = findCgroupSite();
    const budget = limits.memory + limits.disk + QEMU_BYTES;
    const cgroup = site && new Cgroup(site, nameFor(link, link.runId), budget, ledger);
    const plug = this.#options.locate(spec.attachment);
    const hardware = {
      accelerator,
      memoryBytes: limits.memory,
      cpus: vm.cpus,
      networked: !!plug.tap,
    };
    const make = (name: string, changes: Partial<Hardware> = {}): Machine => {
      this.#requireOpen();
      const onEvent = (event: MachineEvent): void => this.#see(event);
      const own = { ...hardware, ...changes };
      const machine = new Machine({
        name,
        host,
        ledger,
        link,
        cgroup,
        plug,
        hardware: own,
        onEvent,
      });
      this.#machines.push(machine);
      return machine;
    };

    const ends = spec.attachment.link;
    const guest = new Guest(
      supplies.disk
        ? make("probe's machine", { memoryBytes: SCOUT_BYTES, cpus: 1 })
        : make("virtual machine"),
      {
        ...{ host, kernel, root, inputs, user, limits, link: ends },
        home: vm.snapshot ? stateFolder : null,
        hostname: blueprint?.hostname ?? "probe",
      },
      {
        onExec: async (exec) => {
          if (this.#state !== "open") return;
          recorder.exec(exec);
          await producer.ready();
        },
        onFault: (kind, detail) => this.#state === "open" && link.fault(kind, detail),
      },
    );
    const boot = await guest.start();
    const disk =
      supplies.disk && this.#ownDisk(make("virtual machine"), supplies.disk, guest, spec);
    await disk?.prepare();
    this.#requireOpen();

    producer.record("vm.started", {
      accelerator,
      boot: disk ? "disk" : boot,
      readyMs: Math.round(performance.now() - began),
      kernel: disk ? null : kernel.release,
      cpus: vm.cpus,
      mac: ends?.workload.mac ?? null,
      address: ends?.workload.v4 ?? null,
    });
    const memoryKills = (): number => guest.memoryKills;
    this.#live = {
      session: { init: disk ?? guest.init, env: blueprint?.env ?? {}, recorder, memoryKills },
      guest,
      disk,
      planted: blueprint?.entries.filter((it) => it.kind === "text" && it.use === "secret") ?? [],
    };
    return vmAssurances(supplies, limits);
  }

  #ownDisk(
    machine: Machine,
    disk: NonNullable<Supplies["disk"]>,
    scout: Guest,
    spec: SandboxSpec,
  ): OwnDisk {
    const { manifest, host, link } = this.#options;
    const boot = async (): Promise<void> => {
      if (!(await scout.machine.enclosure.endChild(STOP_MS))) {
        throw new FumehoodError("harness-fault", "the probe's machine is still there");
      }
      await machine.monitor.execute("cont");
    };
    const plan = {
      ...disk,
      host,
      settings: manifest.vm,
      mac: spec.attachment.link?.workload.mac ?? "",
      diskBytes: manifest.limits.disk,
    };
    return new OwnDisk(machine, plan, () =>
      boot().catch((error: unknown) => {
        if (this.#state === "open") link.fault("died", messageOf(error));
      }),
    );
  }

  #see({ event, reason }: MachineEvent): void {
    if (this.#state !== "open" || !LIFE_EVENTS.includes(event)) return;
    this.#producer?.record("vm.event", { event: event.toLowerCase(), reason: reason ?? null });
    if (event !== "SHUTDOWN" || !this.#live) return;
    const { disk, guest } = this.#live;
    if (disk) disk.poweredOff();
    else this.#options.link.fault("died", `the guest went down (${reason}): ${guest.lastWords}`);
  }

  async #finish(budgetBytes: number): Promise<void> {
    const [producer, live] = [this.#producer, this.#live];
    // A disk is read only when nothing can change it, and only while the warden holds it.
    if (producer && live && this.#state === "stopped") {
      const { guest, disk, planted } = live;
      await Promise.all([guest.init.closed, disk?.closed()]);
      if ((disk ?? guest).machine.enclosure.holdsStage) {
        const written = disk ? await disk.written() : { writtenBytes: guest.writtenBytes };
        producer.record("vm.stopped", written);
        const gaps = this.#stoppedBusy ? [UNWRITTEN] : [];
        const { artifacts } = this.#options.manifest;
        if (!disk) await guest.scan(producer, { planted, artifacts, budgetBytes, gaps });
      }
    }
    await producer?.close();
  }

  #requireOpen(): void {
    if (this.#state !== "open") throw new FumehoodError("not-running", "the run is over");
  }
}
