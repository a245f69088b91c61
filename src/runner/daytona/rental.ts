import { FumehoodError } from "../../errors/error.ts";
import type { Manifest } from "../../manifest/schema.ts";
import { MINUTE } from "../../manifest/units.ts";
import { Account, type Env, ServiceFailure } from "./account.ts";
import { enter } from "./ledger.ts";
import type { RemoteSandbox } from "./sdk.ts";

/** Beyond the run's own time: for the start, the set-up and the probe. */
const SPARE_MINUTES = 5;

export interface RentalOptions {
  runId: string;
  manifest: Manifest;
  ledgerFile: string;
  /** fumehood's own state. */
  home: string;
  env: Env;
  /** A folder that holds a file of this name has keys in it, and is never sent. */
  keysMarker: string;
}

/** One run's sandbox at Daytona, which its network and its runner share. */
export class Rental {
  readonly options: RentalOptions;
  #account: Promise<Account> | undefined;
  #making: Promise<RemoteSandbox> | undefined;
  #ending: Promise<string> | undefined;
  /** What is known of the sandbox, once one was asked for. */
  #trace: Parameters<Account["destroy"]>[1];
  #isOver = false;
  #onLastLook: ((found: RemoteSandbox[]) => void) | undefined;

  constructor(options: RentalOptions) {
    this.options = options;
  }

  get isOver(): boolean {
    return this.#isOver;
  }

  account(): Promise<Account> {
    return (this.#account ??= Account.open(this.options.env, this.options.home));
  }

  /** Made at the first call. */
  sandbox(): Promise<RemoteSandbox> {
    return (this.#making ??= this.#make());
  }

  /** Calls back once, with what Daytona has of the run just before it is asked to delete that. */
  onLastLook(listener: (found: RemoteSandbox[]) => void): void {
    this.#onLastLook = listener;
  }

  /** Resolves once Daytona says that nothing is left. After a failure it can be tried again. */
  end(): Promise<string> {
    this.#isOver = true;
    return (this.#ending ??= this.#destroy().catch((error: unknown) => {
      this.#ending = undefined;
      throw error;
    }));
  }

  async #make(): Promise<RemoteSandbox> {
    const { runId, manifest, ledgerFile } = this.options;
    const account = await this.account();
    // A key that could not prove the deletion is found out while there is nothing to delete.
    await account.remains(runId);
    if (this.#isOver) throw new FumehoodError("not-running", "the run is over");
    const ttlMinutes = Math.ceil(manifest.limits.time / MINUTE) + SPARE_MINUTES;
    const booking = { runId, ttlMinutes, askedAt: Date.now() };
    await enter(ledgerFile, account, { ...booking, id: null });
    const snapshot = manifest.image === "host" ? undefined : manifest.image;
    const made = await account.create(runId, { snapshot, ttlMinutes }).catch((error: unknown) => {
      const wasTurnedDown = error instanceof ServiceFailure && error.wasTurnedDown;
      this.#trace = wasTurnedDown ? {} : { askedAt: Date.now() };
      throw error;
    });
    this.#trace = { id: made.id };
    await enter(ledgerFile, account, { ...booking, id: made.id });
    return made;
  }

  async #destroy(): Promise<string> {
    await Promise.allSettled([this.#making]);
    if (!this.#trace) return "none was asked for";
    return (await this.account()).destroy(this.options.runId, this.#trace, (found) => {
      this.#onLastLook?.(found);
      this.#onLastLook = undefined;
    });
  }
}
