import { ACKNOWLEDGEMENT_MS, type Fault } from "../contracts/party.ts";
import type { Workload } from "../contracts/runner.ts";
import { FumehoodError, messageOf } from "../errors/error.ts";
import { buildReport, type Report } from "../evidence/report.ts";
import { withEachSandbox } from "../manifest/episode.ts";
import type { Manifest } from "../manifest/schema.ts";
import type { Match } from "../manifest/types/access.ts";
import { formatDuration } from "../manifest/units.ts";
import { policyOf } from "../policy/network/policy.ts";
import { Custody } from "../store/custody.ts";
import { pinImage } from "../store/image-names.ts";
import { newRunId } from "../store/run-id.ts";
import { type Cast, castRun, type Listener } from "./cast.ts";
import { closeRun } from "./closing.ts";
import type { Control } from "./control.ts";
import { Endings } from "./endings.ts";
import type { ReadyService } from "./episode/episode.ts";
import type { Journal } from "./journal.ts";
import { type Alarm, type Ending, endingFor, stopRequest } from "./lifecycle.ts";
import { Lookout } from "./lookout.ts";
import { Narrowing } from "./narrowing.ts";
import { prepare } from "./preparation.ts";
import { takeOver } from "./recovery.ts";
import { untilSealed } from "./stop.ts";
import { Watchdog } from "./watchdog.ts";

/** One run, from its request to its seal. It starts when it is made. */
export class Run {
  readonly id = newRunId();
  /** The live sandbox, or null if the run ended before it had one. */
  readonly started: Promise<Workload | null>;
  /** Rejects only if no bundle could be sealed. The next command then tries again. */
  readonly sealed: Promise<Report>;
  readonly #control: Control;
  /** With each image pinned to its digest. */
  readonly manifest: Manifest;
  readonly #drill: boolean;
  readonly #onRunner: string | undefined;
  readonly #custody: Custody;
  readonly #endings: Endings;
  readonly #watchdog: Watchdog;
  readonly #lookout: Lookout;
  #onStarted: (workload: Workload | null) => void = () => undefined;
  #journal: Journal | undefined;
  #narrowing: Narrowing | undefined;
  #services: ReadonlyMap<string, ReadyService> = new Map();
  #isSpare: boolean;
  #isSetUp = false;
  #timeLimit: NodeJS.Timeout | undefined;
  #phase: "preparing" | "running" | "over" = "preparing";

  constructor(
    control: Control,
    manifest: Manifest,
    options: { drill?: boolean; onRunner?: string | undefined; spare?: boolean } = {},
  ) {
    const deadlines = control.deadlinesFor?.(manifest);
    this.#control = deadlines ? { ...control, deadlines } : control;
    this.manifest = withEachSandbox(manifest, (it) =>
      pinImage(control.home.path, it, control.site?.image),
    );
    this.#drill = options.drill ?? false;
    this.#onRunner = options.onRunner;
    this.#isSpare = options.spare ?? false;
    this.#custody = Custody.begin(control.home, this.id);
    this.#endings = new Endings(this.#custody);
    this.#lookout = new Lookout(manifest, (alarm) => this.#endings.add(alarm));
    this.#watchdog = new Watchdog(
      control.deadlines,
      (fault) => this.#fault(fault),
      () => this.#beat(),
    );
    this.started = new Promise((resolve) => (this.#onStarted = resolve));
    this.sealed = this.#live();
  }

  /** What first made the run end. */
  get ending(): Promise<Ending> {
    return this.#endings.first;
  }

  /** By name, once the run has started. */
  get services(): ReadonlyMap<string, ReadyService> {
    return this.#services;
  }

  /** What had the run contained, if anything did. */
  get alarm(): Alarm | undefined {
    return this.#endings.raisedAlarm;
  }

  /** Puts a spare sandbox to use, with its whole time limit. False if it has ended meanwhile. */
  claim(): boolean {
    if (!this.#isSpare || !this.#goesOn()) return false;
    this.#isSpare = false;
    this.#timeLimit?.refresh();
    return true;
  }

  /** Ends the run in the ordinary way. */
  finish(): Promise<Report> {
    this.#endings.add({ outcome: "completed", reason: null });
    return this.sealed;
  }

  /** The kill switch. */
  stop(reason: string | Alarm): Promise<Report> {
    this.#endings.add(typeof reason === "string" ? stopRequest(reason) : reason);
    return this.sealed;
  }

  /** Gives up all access but what `keep` matches, and cuts the connections that this forbids. */
  async narrow(keep: Match[]): Promise<void> {
    if (this.#narrowing && this.#goesOn()) return this.#narrowing.keepOnly(keep);
    throw new FumehoodError("not-running", "the sandbox is not running");
  }

  /** For a caller that cannot go on. Such a run never counts as completed. */
  fail(reason: string): void {
    this.#endings.add({ outcome: "error", reason });
  }

  async #live(): Promise<Report> {
    const control = this.#control;
    try {
      await this.#drive();
    } catch (error) {
      // The books cannot be closed in the ordinary way, so they are closed as after a crash.
      this.fail(messageOf(error));
      await this.#journal?.collector.abandon();
      await takeOver(control, this.#custody, messageOf(error));
    } finally {
      this.#phase = "over";
      this.#lookout.stop();
      this.#watchdog.stop();
      this.#onStarted(null);
    }
    await untilSealed(control, this.id);
    return buildReport(control.home.bundle(this.id));
  }

  async #drive(): Promise<void> {
    const listener: Listener = {
      onFault: (fault) => this.#fault(fault),
      onRecord: (record) => this.#lookout.see(record),
      flowsOf: (companion) => this.#lookout.flowsOf(companion),
      hadItsTurn: () => this.#isSetUp && !this.#isSpare,
      onJournal: (journal) => (this.#journal = journal),
    };
    const cast = await castRun(
      this.#control,
      this.#custody,
      this.manifest,
      listener,
      this.#onRunner,
    );
    void this.#start(cast).catch((error: unknown) => this.#endings.add(endingFor(error)));
    await closeRun(this.#control, {
      ...cast,
      custody: this.#custody,
      endings: this.#endings,
      lookout: this.#lookout,
      onStopped: () => this.#watchdog.relax(),
      onOver: () => (this.#phase = "over"),
    });
  }

  async #start(cast: Cast): Promise<void> {
    const manifest = this.manifest;
    const { journal, parties } = cast;
    const ready = await prepare(this.#control, {
      ...cast,
      runId: this.id,
      manifest,
      drill: this.#drill,
      watchdog: this.#watchdog,
      watchFlows: this.#lookout.watchFlows,
      goesOn: () => this.#goesOn(),
      ended: this.#endings.first,
      fault: (fault) => this.#fault(fault),
    });
    if (!ready || !this.#goesOn()) return;

    journal.enter("running");
    this.#phase = "running";
    const reason = `the time limit of ${formatDuration(manifest.limits.time)} ran out`;
    const timeOut = (): void => this.#endings.add({ outcome: "timeout", reason });
    this.#timeLimit = setTimeout(timeOut, manifest.limits.time);
    void this.#endings.first.then(() => clearTimeout(this.#timeLimit));
    this.#lookout.arm();
    this.#narrowing = new Narrowing(policyOf(manifest), cast, (detail) =>
      this.#fault({ party: "control", kind: "narrowing", detail }),
    );
    if (manifest.setup) await this.#narrowing.setUp(manifest.setup);
    if (!this.#goesOn()) return;
    this.#lookout.followTranscript(parties, journal);
    this.#isSetUp = true;
    this.#services = cast.episode.ready;
    this.#onStarted(parties.runner);
  }

  #goesOn(): boolean {
    this.#endings.lookForStopRequest();
    return !this.#endings.any;
  }

  #beat(): void {
    this.#custody.showLife();
    this.#endings.lookForStopRequest();
    if (this.#phase === "running" && !this.#endings.any) {
      if ((this.#journal?.unacknowledgedMs ?? 0) <= ACKNOWLEDGEMENT_MS) return;
      this.#fault({ party: "control", kind: "lost-acknowledgement", detail: "the store hangs" });
    }
  }

  #fault(fault: Fault): void {
    if (this.#phase === "over") return;
    const news = this.#endings.fault(fault, this.#phase === "preparing");
    if (news) this.#journal?.record("run.fault", news);
  }
}
