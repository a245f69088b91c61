import { escapeText } from "../policy/escape.ts";
import { isCapable } from "./terminal.ts";

const ERASE_LINE = "\r\x1b[2K";
const REDRAWN_EVERY_MS = 1000;
const LOGGED_EVERY_MS = 10_000;

/** On a terminal, a line that stays below all else. A log gets it now and then, if `logged`. */
export class StatusLine {
  readonly #isLive: boolean;
  readonly #stream: NodeJS.WriteStream;
  readonly #status: () => string;
  readonly #ticker: NodeJS.Timeout | undefined;

  constructor(stream: NodeJS.WriteStream, status: () => string, { logged }: { logged: boolean }) {
    this.#stream = stream;
    this.#status = status;
    this.#isLive = isCapable(stream);
    const every = this.#isLive ? REDRAWN_EVERY_MS : LOGGED_EVERY_MS;
    if (this.#isLive || logged) this.#ticker = setInterval(() => this.show(), every).unref();
  }

  /** Shows the status as it is now. */
  show(): void {
    this.write(this.#isLive ? "" : `${escapeText(this.#status(), 300)}\n`);
  }

  /** Puts whole lines above the status. */
  write(lines: string): void {
    if (!this.#isLive) return void this.#stream.write(lines);
    // A line that wrapped could not be erased.
    const status = escapeText(this.#status(), Math.max((this.#stream.columns || 80) - 2, 20));
    this.#stream.write(`${ERASE_LINE}${lines}${status}`);
  }

  /** Erases the status from a terminal, unless its last state is to `stay`. */
  close({ stay = false } = {}): void {
    clearInterval(this.#ticker);
    if (!this.#isLive) return;
    if (stay) this.show();
    this.#stream.write(stay ? "\n" : ERASE_LINE);
  }
}
