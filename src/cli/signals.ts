import { constants } from "node:os";

export const STOP_SIGNALS: readonly NodeJS.Signals[] = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];

/** Catches the signals that would end this process, until it is disposed of. The first one counts. */
export class Interruption implements Disposable {
  /** Resolves with the signal's name. */
  readonly happened: Promise<NodeJS.Signals>;
  readonly #names: readonly NodeJS.Signals[];
  readonly #controller = new AbortController();
  #onSignal: (name: NodeJS.Signals) => void = () => undefined;
  #by: NodeJS.Signals | undefined;

  constructor(names = STOP_SIGNALS) {
    this.#names = names;
    this.happened = new Promise((resolve) => {
      this.#onSignal = (name) => {
        resolve((this.#by ??= name));
        this.#controller.abort();
      };
    });
    for (const name of names) process.on(name, this.#onSignal);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** As a shell gives it: 128 and the signal's number. It is 0 until there has been one. */
  get exitCode(): number {
    return this.#by ? 128 + constants.signals[this.#by] : 0;
  }

  [Symbol.dispose](): void {
    for (const name of this.#names) process.off(name, this.#onSignal);
  }
}
