// The control thread. It supervises every sandbox of one program, off that program's event loop,
// so that a caller who blocks its own loop does not lose its leases.
import { parentPort } from "node:worker_threads";
import { CommandInput } from "../contracts/follow.ts";
import type { Workload } from "../contracts/runner.ts";
import { setupFailed } from "../control/lifecycle.ts";
import { Run } from "../control/run.ts";
import { installationAt } from "../deployment/installation.ts";
import { controlFor } from "../deployment/choose.ts";
import { FumehoodError, messageOf } from "../errors/error.ts";
import { parseManifest, parseMatches } from "../manifest/parse.ts";
import { Home } from "../store/home.ts";
import type { Call, LastCall, Opened, Reply, Session } from "./protocol.ts";

interface Held {
  run: Run;
  workload: Workload | null;
}

const installation = installationAt(new URL(".", import.meta.url));
const sessions = new Map<number, Held>();

function open(
  session: number,
  ...[input, { home, cwd, spare }]: Parameters<Session["open"]>
): Opened {
  const manifest = parseManifest(input, cwd);
  const run = new Run(controlFor(new Home(home), installation), manifest, { spare });
  // A caller learns of a failure to seal when it closes the sandbox.
  run.sealed.catch(() => undefined);
  sessions.set(session, { run, workload: null });
  return {
    runId: run.id,
    command: manifest.command,
    tty: manifest.tty,
    timeLimitMs: manifest.limits.time,
  };
}

async function started(held: Held): ReturnType<Session["started"]> {
  if ((held.workload = await held.run.started)) {
    return [...held.run.services].map(([name, { lastCommand }]) => [name, lastCommand]);
  }
  const { outcome, reason, hint, admission } = await held.run.sealed;
  const quarantined = admission.some(({ name, ok }) => name === "quarantine" && !ok);
  const refusal = quarantined ? "quarantined" : "refused";
  const error = setupFailed({ outcome, reason }) ? "setup-failed" : "harness-fault";
  const code = outcome === "refused" ? refusal : outcome === "error" ? error : "not-running";
  throw new FumehoodError(code, `run ${held.run.id} did not start: ${reason}`, {
    hint: hint ?? undefined,
  });
}

async function whyStopped(run: Run): ReturnType<Session["whyStopped"]> {
  const ending = await run.ending;
  if (ending.outcome === "error" || (ending.outcome === "contained" && ending.source === "fault")) {
    throw new FumehoodError("harness-fault", `run ${run.id} was stopped: ${ending.reason}`, {
      hint: "Close the sandbox, and read the report's faults.",
    });
  }
  return ending.outcome === "timeout" ? "timeout" : "stopped";
}

async function launchCommand(
  workload: Workload,
  ...[request, { closeInput, read }]: Parameters<Session["launchCommand"]>
): ReturnType<Session["launchCommand"]> {
  // Calls arrive in order, so none of these waits for the one before it.
  const [, , events] = await Promise.all([
    workload.startCommand(request),
    closeInput ? new CommandInput(workload, request.command).close() : undefined,
    read ? workload.readCommand(request.command, 0) : [],
  ]);
  return events;
}

function serve({ session, service, method, args }: Call): unknown {
  if (method === "open") return open(session, ...(args as Parameters<Session["open"]>));
  if (method === "forget") return sessions.delete(session);
  const held = sessions.get(session);
  if (method === "started" && held) return started(held);
  if (method === "whyStopped" && held) return whyStopped(held.run);
  if (method === "claim" && held) return held.run.claim();
  if (method === "narrow" && held) return held.run.narrow(parseMatches(args[0]));
  if (method === "finish" && held) return held.run.finish();
  if (method === "stop" && held) return held.run.stop(String(args[0]));
  const workload = service ? held?.run.services.get(service)?.workload : held?.workload;
  if (!workload) throw new FumehoodError("not-running", "the sandbox is closed");
  if (method === "launchCommand") {
    return launchCommand(workload, ...(args as Parameters<Session["launchCommand"]>));
  }
  const call = workload[method as keyof Workload] as (...given: unknown[]) => unknown;
  return call.apply(workload, args);
}

async function answer(call: Call): Promise<Reply> {
  try {
    return { id: call.id, result: await serve(call) };
  } catch (error) {
    const known = error instanceof FumehoodError ? error : undefined;
    const code = known?.code ?? "harness-fault";
    return { id: call.id, error: { code, message: messageOf(error), hint: known?.hint } };
  }
}

async function flushAll({ flushed }: LastCall): Promise<void> {
  const sandboxes = [...sessions.values()].flatMap((held) => [held, ...held.run.services.values()]);
  await Promise.allSettled(sandboxes.map(async ({ workload }) => workload?.flush?.()));
  Atomics.store(flushed, 0, 1);
  Atomics.notify(flushed, 0);
}

parentPort?.on("message", (call: Call | LastCall) => {
  if ("flushed" in call) void flushAll(call);
  else void answer(call).then((reply) => parentPort?.postMessage(reply));
});
