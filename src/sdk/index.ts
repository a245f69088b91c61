export type { DirectoryEntry, TerminalSize } from "../contracts/runner.ts";
export { type ErrorCode, FumehoodError } from "../errors/error.ts";
export type * from "../evidence/report-types.ts";
export type { ManifestInput } from "../manifest/schema.ts";
export type { CommandHandle, CommandOptions, CommandResult, Commands } from "./commands.ts";
export type { Files, ReadOptions } from "./files.ts";
export type { Service } from "./sandbox.ts";
export { type CreateOptions, type PoolOptions, Sandbox, type SandboxPool } from "./sandbox.ts";
