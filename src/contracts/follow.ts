import { demand, isData } from "./runner-usage.ts";
import type { CommandEvent, CommandExit, OutputStream, Workload } from "./runner.ts";

/**
 * Reads a command's events to its exit, after any that were `read` already. The command waits for
 * `onOutput`, so nothing piles up.
 */
export async function followCommand(
  workload: Pick<Workload, "readCommand">,
  command: number,
  onOutput: (stream: OutputStream, bytes: Uint8Array) => void | Promise<void>,
  read: CommandEvent[] = [],
): Promise<CommandExit> {
  for (let seen = 0, events = read; ; events = await workload.readCommand(command, seen)) {
    for (const event of events) {
      if (event.type === "exit") return event.exit;
      await onOutput(event.stream, event.bytes);
      seen += 1;
    }
  }
}

/** A command's stdin. */
export class CommandInput {
  readonly #workload: Pick<Workload, "writeCommand" | "steerCommand">;
  readonly #command: number;
  #offset = 0;

  constructor(workload: Pick<Workload, "writeCommand" | "steerCommand">, command: number) {
    this.#workload = workload;
    this.#command = command;
  }

  /** False once the command no longer reads. */
  async write(data: string | Uint8Array): Promise<boolean> {
    demand(isData(data), "input is a string or bytes");
    const bytes = typeof data === "string" ? Buffer.from(data) : data;
    const offset = this.#offset;
    this.#offset += bytes.length;
    return this.#workload.writeCommand(this.#command, offset, bytes);
  }

  close(): Promise<void> {
    return this.#workload.steerCommand(this.#command, { action: "close", stream: "stdin" });
  }

  /** Writes all of `source`, or as much as the command reads, and closes. */
  async pour(
    source: AsyncIterable<string | Uint8Array> | Iterable<string | Uint8Array>,
  ): Promise<void> {
    try {
      for await (const chunk of source) if (!(await this.write(chunk))) break;
    } finally {
      await this.close();
    }
  }
}
