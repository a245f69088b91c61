import type { Assurances, Check } from "../evidence/events.ts";
import type { Canary } from "../policy/canaries.ts";
import type { Attachment } from "./network.ts";
import type { Party } from "./party.ts";

export interface PlantedCanary extends Canary {
  env?: string | undefined;
  file?: string | undefined;
}

export interface SandboxSpec {
  attachment: Attachment;
  /** The PEM certificate that the workload's clients are to trust, if there is a gateway. */
  authority: string | null;
  canaries: PlantedCanary[];
  /** Placeholders and settings for the run's secrets. They win over the manifest's. */
  env?: Record<string, string> | undefined;
}

export interface TerminalSize {
  columns: number;
  rows: number;
}

export const DEFAULT_TERMINAL: TerminalSize = { columns: 80, rows: 24 };

/** The id of the manifest's set-up command, which runs before any other. */
export const SETUP_COMMAND = 0;

/** The id of the manifest's own command, whose exit is the run's. */
export const MAIN_COMMAND = 1;

export interface CommandRequest {
  /** Chosen by the caller, and rising. A request that is sent again starts nothing. */
  command: number;
  argv: string[];
  cwd?: string | undefined;
  env?: Record<string, string> | undefined;
  timeoutMs?: number | undefined;
  terminal?: TerminalSize | undefined;
}

export interface CommandExit {
  /** 128 + N after signal N, as a shell has it. */
  exitCode: number;
  signal: string | null;
  timedOut: boolean;
  outOfMemory: boolean;
  /** True if the command did not end by itself, but with its sandbox. */
  sandboxStopped: boolean;
}

export type OutputStream = "stdout" | "stderr";

export type CommandEvent =
  { type: "output"; stream: OutputStream; bytes: Uint8Array } | { type: "exit"; exit: CommandExit };

export type Steering =
  | { action: "kill" }
  | { action: "signal"; signal: string }
  | { action: "resize"; size: TerminalSize }
  | { action: "close"; stream: OutputStream | "stdin" };

export interface DirectoryEntry {
  name: string;
  path: string;
  type: "file" | "directory" | "symlink" | "other";
  size: number;
}

/** What can be done in a live sandbox. Paths here are the sandbox's own. */
export interface Workload {
  startCommand(request: CommandRequest): Promise<void>;
  /** Waits for the events after the first `seen`. Output that is not read holds the command up. */
  readCommand(command: number, seen: number): Promise<CommandEvent[]>;
  /** Adds to stdin, unless `offset` shows that this was done before. False if nobody reads it. */
  writeCommand(command: number, offset: number, bytes: Uint8Array): Promise<boolean>;
  steerCommand(command: number, steering: Steering): Promise<void>;
  readFile(path: string, maxBytes: number): Promise<Uint8Array>;
  writeFile(path: string, bytes: Uint8Array): Promise<void>;
  listDirectory(path: string): Promise<DirectoryEntry[]>;
  /** For a runner in this process: resolves when the records that it has made are durable. */
  flush?(): Promise<void>;
}

export interface Dial {
  protocol: "tcp" | "udp";
  address: string;
  port: number;
  payload: Uint8Array;
}

/** Starts, watches and stops one sandbox. Each driver is an implementation of this. */
export interface Runner extends Party, Workload {
  /** Resolves when the sandbox is confined and empty, with what the driver enforces and sees. */
  start(spec: SandboxSpec): Promise<Assurances>;
  /** Sends bytes from inside the sandbox. Resolves with null, or with an error such as "EPERM". */
  dial(dial: Dial): Promise<string | null>;
  /** For a sandbox on a network that is not the run's: shows from inside that it is blocked. */
  probe?(): Promise<Check[]>;
  /** Resolves once no process of the workload is left. It needs nothing from the workload. */
  stop(): Promise<string>;
  /** After `stop`: records what files changed, within the budget, and signs the last checkpoint. */
  finish(budgetBytes: number): Promise<void>;
}
