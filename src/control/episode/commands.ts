import { setTimeout as sleep } from "node:timers/promises";
import { CommandInput, followCommand } from "../../contracts/follow.ts";
import { type CommandExit, type CommandRequest, MAIN_COMMAND } from "../../contracts/runner.ts";
import type { OutputStream, Runner } from "../../contracts/runner.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Service } from "../../manifest/schema.ts";
import { formatDuration } from "../../manifest/units.ts";
import { MAX_SCORE_BYTES } from "./score.ts";

const QUOTED_BYTES = 600;
const PAUSE_MS = { first: 5, longest: 250 };

type Ended = { exit: CommandExit } & Record<OutputStream, Buffer>;

/** Runs a command, and keeps the end of each stream. The runner records the rest. */
export async function runToEnd(
  runner: Runner,
  request: CommandRequest,
  stdin: Uint8Array[] = [],
): Promise<Ended> {
  await runner.startCommand(request);
  const tails = { stdout: Buffer.of(), stderr: Buffer.of() };
  const [exit] = await Promise.all([
    followCommand(runner, request.command, (stream, bytes) => {
      tails[stream] = Buffer.concat([tails[stream], bytes]).subarray(-MAX_SCORE_BYTES - 1);
    }),
    new CommandInput(runner, request.command).pour(stdin),
  ]);
  return { exit, ...tails };
}

/**
 * Resolves once the service answers at `address` on every port, and its own test has passed. It
 * gives the id of the last command that this took.
 */
export async function startService(
  { name, ports, ready, sandbox }: Service,
  runner: Runner,
  address: string,
): Promise<number> {
  const failure = (what: string): FumehoodError =>
    new FumehoodError("setup-failed", `the service ${name} ${what}`, {
      hint: "It must listen on 0.0.0.0. Its output is under `services` in: fumehood show last --json",
    });
  let crash: FumehoodError | undefined;
  // One that exits with 0 may have left a daemon.
  void runToEnd(runner, { command: MAIN_COMMAND, argv: sandbox.command ?? [] }).then(
    ({ exit, stderr }) => {
      const said = stderr.subarray(-QUOTED_BYTES).toString().trim();
      if (exit.exitCode !== 0)
        crash = failure(`exited with ${exit.exitCode}${said && `:\n${said}`}`);
    },
    (error: unknown) => (crash = failure(`could not be followed: ${String(error)}`)),
  );

  const deadline = performance.now() + ready.within;
  const until = async (what: string, holds: (ms: number) => Promise<boolean>): Promise<void> => {
    for (let pause = PAUSE_MS.first; ; pause = Math.min(1.5 * pause, PAUSE_MS.longest)) {
      if (await holds(Math.max(1, Math.ceil(deadline - performance.now())))) return;
      if (crash) throw crash;
      if (performance.now() > deadline) {
        throw failure(`was not ready within ${formatDuration(ready.within)}: ${what}`);
      }
      await sleep(pause);
    }
  };
  for (const port of ports) {
    const dial = { protocol: "tcp", address, port, payload: Buffer.of() } as const;
    await until(`port ${port} is closed`, async () => (await runner.dial(dial)) === null);
  }
  const argv = ready.command;
  let command = MAIN_COMMAND;
  if (argv === null) return command;
  await until("its ready command fails", async (timeoutMs) => {
    const { exit } = await runToEnd(runner, { command: ++command, argv, timeoutMs });
    return exit.exitCode === 0;
  });
  return command;
}
