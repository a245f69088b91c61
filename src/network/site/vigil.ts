import { messageOf } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";

const ROUND_MS = 1500;
/** A round takes milliseconds. One that takes this long hangs, and the watch is blind. */
const STALE_MS = 15_000;
export const STALE_CHECK = "watch";

/**
 * Makes a host's checks again and again. A failure lasts until the process is started anew, since
 * somebody has to find out what the host let through meanwhile.
 */
export class Vigil {
  readonly #name: string;
  readonly #look: () => Promise<Check[]>;
  readonly #onRound: (failure: Check | undefined) => void;
  readonly #log: (message: string) => void;
  #checks: Check[] = [];
  #lookedAt = -Infinity;
  #failure: Check | undefined;
  #timer: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    name: string,
    look: () => Promise<Check[]>,
    onRound: (failure: Check | undefined) => void,
    log: (message: string) => void,
  ) {
    this.#log = log;
    this.#name = name;
    this.#look = look;
    this.#onRound = onRound;
  }

  get checks(): Check[] {
    const hint = `Find the cause, then restart \`fumehood ${this.#name}\`.`;
    if (this.#failure) return [{ ...this.#failure, hint }];
    if (performance.now() - this.#lookedAt < STALE_MS) return this.#checks;
    return [{ name: STALE_CHECK, ok: false, detail: "its checks have stopped coming", hint }];
  }

  /** Resolves after the first round. */
  async start(): Promise<void> {
    this.#checks = await this.#look().catch((error: unknown) => [
      { name: "checks", ok: false, detail: `they cannot be made: ${messageOf(error)}` },
    ]);
    this.#lookedAt = performance.now();
    const failure = this.#checks.find(({ ok }) => !ok);
    if (failure && !this.#failure) this.#log(`${failure.name}: ${failure.detail}`);
    this.#failure ??= failure;
    if (this.#stopped) return;
    this.#onRound(failure);
    this.#timer = setTimeout(() => void this.start(), ROUND_MS);
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#timer);
  }
}
