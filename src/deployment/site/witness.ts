import type { ControlLink } from "../../contracts/party.ts";
import { HOST_DRIFT } from "../../contracts/site.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Batch } from "../../evidence/producer.ts";
import type { EvidenceRecord } from "../../evidence/record.ts";
import type { RemoteRunner } from "./protocol.ts";

/**
 * Holds a runner's records against what control itself knows. The collector sees a gap within a
 * chain. This sees a chain that stops short, or that leaves out a command which control started.
 */
export class Witness {
  /** For the runner's party, in place of the link that this was given. */
  readonly link: ControlLink;
  readonly #discredit: (why: string) => void;
  readonly #started = new Set<number>();
  readonly #recorded = new Set<number>();
  #lastCommand = -1;
  #wasRefused = false;
  #hasBegun = false;
  #hasSignedOff = false;

  /** `discredit` is called when the runner is caught out, after which its word proves nothing. */
  constructor(link: ControlLink, discredit: (why: string) => void) {
    this.#discredit = discredit;
    const append = async (batch: Batch): Promise<void> => {
      await link.evidence.append(batch).catch((error: unknown) => {
        // A breach of the chain has a kind. A full or failing store has none.
        if (error instanceof FumehoodError && "kind" in error) discredit(error.message);
        this.#wasRefused = true;
        throw error;
      });
      this.#see(batch.lines);
    };
    const fault = (kind: string, detail: string): void => {
      if (kind === HOST_DRIFT) discredit(detail);
      link.fault(kind, detail);
    };
    this.link = { ...link, evidence: { append }, fault };
  }

  watch(runner: RemoteRunner): RemoteRunner {
    return {
      ...runner,
      start: async (spec) => {
        const assurances = await runner.start(spec);
        this.#hasBegun = true;
        return assurances;
      },
      startCommand: async (request) => {
        await runner.startCommand(request);
        if (request.command <= this.#lastCommand) return;
        this.#lastCommand = request.command;
        if (!this.#recorded.delete(request.command)) this.#started.add(request.command);
      },
      finish: async (budgetBytes) => {
        await runner.finish(budgetBytes).catch((error: unknown) => {
          const isShort = this.#hasBegun && !this.#hasSignedOff && !this.#wasRefused;
          if (isShort) this.#discredit("its records stop short");
          throw error;
        });
        const gap = this.#gap();
        if (gap === undefined) return;
        this.#discredit(gap);
        this.link.fault("gap", gap);
        throw new FumehoodError("evidence-rejected", gap);
      },
    };
  }

  #gap(): string | undefined {
    const [missing] = this.#started;
    if (missing !== undefined) return `command ${missing} was started, and has no record`;
    if (!this.#hasBegun || this.#hasSignedOff) return undefined;
    return "it says that its records are complete, and has not sent the last of them";
  }

  /** The collector has accepted these lines, so each is a record. */
  #see(lines: string[]): void {
    for (const line of lines) {
      if (!line.includes('"command.started"') && line !== lines.at(-1)) continue;
      const { type, data } = JSON.parse(line) as EvidenceRecord;
      if (type === "producer.checkpoint") this.#hasSignedOff ||= data.final;
      if (type === "command.started" && !this.#started.delete(data.command)) {
        this.#recorded.add(data.command);
      }
    }
  }
}
