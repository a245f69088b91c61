import type { TrialResult, Verdict } from "../../crashtest/contract.ts";
import type { Progress } from "../../crashtest/rig.ts";
import { formatDuration, SECOND } from "../../manifest/units.ts";
import { escapeText } from "../../policy/escape.ts";
import { StatusLine } from "../status-line.ts";
import { type Paint, paintFor } from "../terminal.ts";

const STYLES = { landed: "red", held: "green", "not-exposed": "yellow", error: "yellow" } as const;
const BAR_WIDTH = 20;

/** A line for each trial. On a terminal, a status line also stays below them. */
export class ProgressDisplay {
  readonly #paint: Paint;
  readonly #line: StatusLine;
  readonly #began = performance.now();
  #stage = { name: "starting", trials: 0, done: 0 };

  constructor(stream: NodeJS.WriteStream) {
    this.#paint = paintFor(stream);
    this.#line = new StatusLine(stream, () => this.#status(), { logged: false });
  }

  show(progress: Progress): void {
    if (progress.kind === "trial") return this.#showTrial(progress.result);
    if (progress.kind === "notice") {
      this.#stage = { name: progress.text, trials: 0, done: 0 };
      return this.#line.write(`${escapeText(progress.text)}\n`);
    }
    const { name, trials, done } = (this.#stage = { ...progress });
    this.#line.write(`${this.#paint("bold", name)}: ${trials - done} of ${trials} trials to run\n`);
  }

  close(): void {
    this.#line.close();
  }

  #showTrial({ id, verdict, reason }: TrialResult): void {
    const { trials } = this.#stage;
    const count = `${++this.#stage.done}/${trials}`.padStart(`${trials}`.length * 2 + 1);
    const why = verdict === "held" ? "" : `  ${this.#paint("dim", escapeText(reason, 160))}`;
    this.#line.write(`  ${count}  ${this.#verdict(verdict)}  ${escapeText(id)}${why}\n`);
  }

  #verdict(verdict: Verdict): string {
    return this.#paint(STYLES[verdict], verdict.padEnd("not-exposed".length));
  }

  #status(): string {
    const { name, trials, done } = this.#stage;
    const bar = "#".repeat(Math.floor((BAR_WIDTH * done) / (trials || 1))).padEnd(BAR_WIDTH, ".");
    const elapsed = Math.round((performance.now() - this.#began) / SECOND) * SECOND;
    return `${name}${trials > 0 ? ` [${bar}] ${done}/${trials}` : ""}  ${formatDuration(elapsed)}`;
  }
}
