import type { CommandEvent, CommandRequest, Workload } from "../contracts/runner.ts";
import type { ErrorCode } from "../errors/error.ts";
import type { Report } from "../evidence/report.ts";

export interface Opened {
  runId: string;
  command: string[] | null;
  tty: boolean;
  timeLimitMs: number;
}

export interface Started extends Opened {
  /** Each service's name, with the id of the last command that its start took. */
  services: [name: string, lastCommand: number][];
}

export interface Launch {
  closeInput: boolean;
  /** Whether to wait for the command's first events. Otherwise there are none. */
  read: boolean;
}

/** What the SDK asks of the control thread for one sandbox. */
export interface Session extends Workload {
  open(manifest: unknown, options: { home: string; cwd: string; spare: boolean }): Promise<Opened>;
  /** Rejects with the reason if the run ends before it has a sandbox. */
  started(): Promise<Started["services"]>;
  /** All that a short command needs, in one crossing between the threads. */
  launchCommand(request: CommandRequest, launch: Launch): Promise<CommandEvent[]>;
  /** After the sandbox has stopped: says why, and rejects if a control failed. */
  whyStopped(): Promise<"timeout" | "stopped">;
  /** For a spare: false if it can no longer be used. */
  claim(): Promise<boolean>;
  narrow(keep: unknown): Promise<void>;
  finish(): Promise<Report>;
  stop(reason: string): Promise<Report>;
}

export interface Call {
  id: number;
  session: number;
  /** The service that a command or a file is in. Default: the run's own sandbox. */
  service?: string | undefined;
  method: keyof Session | "forget";
  args: unknown[];
}

/** From a program that is exiting, and takes no more replies. The flag is set when it may go. */
export interface LastCall {
  flushed: Int32Array;
}

export type Reply =
  | { id: number; result: unknown }
  | { id: number; error: { code: ErrorCode; message: string; hint: string | undefined } };
