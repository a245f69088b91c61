import { closeSync, openSync, writeFileSync } from "node:fs";
import { FumehoodError, messageOf } from "../errors/error.ts";
import { OWNER_ONLY } from "../store/home.ts";
import { toJson } from "./terminal.ts";

// `run --report` is written whatever the outcome.

/** The report of a command line that could not be read. */
export function writeRefusal(file: string, error: unknown): void {
  reportSaver(file)(reportWithoutBundle(null, error));
}

/** Opens the file now, so that a bad path is known before anything runs. */
export function reportSaver(file: string | undefined): (report: object) => void {
  if (file === undefined) return () => undefined;
  try {
    const fd = openSync(file, "w", OWNER_ONLY.file);
    return (report) => {
      writeFileSync(fd, `${toJson(report)}\n`);
      closeSync(fd);
    };
  } catch (cause) {
    throw new FumehoodError("bad-usage", `cannot write the report: ${messageOf(cause)}`, {
      hint: "Give --report a path in a folder that exists.",
    });
  }
}

/** For a request that never became a run, or a run that could not be sealed. */
export function reportWithoutBundle(runId: string | null, error: unknown): object {
  const known = error instanceof FumehoodError ? error : undefined;
  const refused =
    runId === null && ["bad-usage", "bad-manifest", "unsupported-host"].includes(known?.code ?? "");
  return {
    runId,
    outcome: refused ? "refused" : "error",
    reason: messageOf(error),
    hint: known?.hint ?? null,
    exitCode: null,
    signal: null,
    score: null,
    network: [],
    processes: [],
    files: [],
    containment: [],
    teardown: { proven: refused, checks: [] },
    bundle: null,
  };
}
