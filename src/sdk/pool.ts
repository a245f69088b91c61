import { demand } from "../contracts/runner-usage.ts";
import { FumehoodError } from "../errors/error.ts";

const MAX_SIZE = 256;
/** A spare is replaced when this much of its time limit has gone. */
const SHELF_LIFE = 0.9;
/** A start keeps the control thread busy, so the taker's first command gets this head start. */
const REFILL_AFTER_MS = 25;

/** A sandbox that is admitted, built and probed, and that nobody has had. */
export interface Spare<Box> {
  timeLimitMs: number;
  /** Null if it has ended meanwhile. */
  claim(): Promise<Box | null>;
  close(): Promise<unknown>;
}

interface Slot<Box> {
  spare: Promise<Spare<Box>>;
  /** Set once the spare is ready. */
  expiry?: NodeJS.Timeout;
}

/** Keeps never-used sandboxes ready. Each is handed out once, and none ever comes back. */
export class Pool<Box> implements AsyncDisposable {
  readonly #size: number;
  readonly #make: () => Promise<Spare<Box>>;
  readonly #onClose: () => void;
  readonly #slots: Slot<Box>[] = [];
  readonly #retiring = new Set<Promise<unknown>>();
  readonly #failures: unknown[] = [];
  #refilling: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(size: number, make: () => Promise<Spare<Box>>, onClose: () => void) {
    demand(
      Number.isInteger(size) && size >= 1 && size <= MAX_SIZE,
      `size is from 1 to ${MAX_SIZE}`,
    );
    this.#size = size;
    this.#make = make;
    this.#onClose = onClose;
    this.#refill();
  }

  /** Resolves once the pool is full, and rejects as `Sandbox.create` would. */
  async ready(): Promise<void> {
    this.#refill();
    await Promise.all(this.#slots.map(({ spare }) => spare));
  }

  /** Gives the oldest spare, and starts another. The caller closes it, as any sandbox. */
  async take(): Promise<Box> {
    // After a kill switch every spare has ended, and the one after them is new.
    for (let tries = this.#size + 1; tries > 0; tries--) {
      if (this.#slots.length === 0) this.#refill();
      const slot = this.#slots.shift();
      if (!slot) break;
      if (slot.expiry)
        this.#refilling ??= setTimeout(() => this.#refill(), REFILL_AFTER_MS).unref();
      else this.#refill();
      const spare = await slot.spare;
      clearTimeout(slot.expiry);
      const box = this.#closed ? null : await spare.claim();
      if (box) return box;
      await spare.close();
    }
    const why = this.#closed ? "the pool is closed" : "the pool's sandboxes end as they start";
    throw new FumehoodError("not-running", why);
  }

  /** Tears down and seals the spares. Those that were taken go on. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#onClose();
    for (const slot of this.#slots.splice(0)) this.#retire(slot);
    await Promise.all(this.#retiring);
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #refill(): void {
    clearTimeout(this.#refilling);
    this.#refilling = undefined;
    while (!this.#closed && this.#slots.length < this.#size) this.#add();
  }

  /** A spare that cannot be made fails the `take` that comes for it, and only that makes another. */
  #add(): void {
    const slot: Slot<Box> = { spare: this.#make() };
    const replace = (): void => {
      const at = this.#slots.indexOf(slot);
      if (at < 0) return;
      this.#slots.splice(at, 1);
      this.#retire(slot);
      this.#add();
    };
    this.#slots.push(slot);
    void slot.spare.then(
      ({ timeLimitMs }) => (slot.expiry = setTimeout(replace, timeLimitMs * SHELF_LIFE).unref()),
      () => undefined,
    );
  }

  #retire(slot: Slot<Box>): void {
    const close = (spare: Spare<Box>): Promise<unknown> => {
      clearTimeout(slot.expiry);
      return spare.close();
    };
    const retiring = slot.spare
      .then(close, () => undefined)
      .catch((error: unknown) => this.#failures.push(error))
      .finally(() => this.#retiring.delete(retiring));
    this.#retiring.add(retiring);
  }
}
