import { setMaxListeners } from "node:events";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type * as activitySdk from "@temporalio/activity";
import { importOptional } from "../host/optional.ts";
import type { TemporalSettings } from "../store/backends.ts";
import { makeAttempt, type Workshop } from "./attempt.ts";
import { conduct } from "./conduct.ts";
import { connectWith, FEATURE } from "./connection.ts";
import { Job } from "./job.ts";
import { type Activities, attemptQueue } from "./protocol.ts";
import type { Shift } from "./shift.ts";
import type { WorkerSdk } from "./worker-sdk.ts";

const MAX_CAMPAIGNS = 16;
/** A workflow here has one step, so replaying it costs less than waiting for a worker that is gone. */
const CACHED_WORKFLOWS = 0;
/** A cancellation arrives with the answer to a heartbeat. */
const HEARTBEAT_MS = 2000;

export interface WorkerSetting extends Workshop {
  temporal: TemporalSettings;
  /** The `dist` folder. */
  folder: URL;
  /** Attempts at once. */
  slots: number;
  /** Ends it. Its runs are stopped and sealed, and their attempts go to other workers. */
  signal: AbortSignal;
  onReady(): void;
  onNotice(text: string): void;
}

type Sdk = [WorkerSdk, typeof activitySdk, unknown];

/** Loads all that a worker and its conductors need, or says how to install it. */
export function loadSdk(home: string): Promise<Sdk> {
  return importOptional<Sdk>(["@temporalio/worker", "@temporalio/activity", "@temporalio/client"], {
    feature: FEATURE,
    home,
  });
}

/** Takes campaigns and attempts from Temporal until `signal` aborts. */
export async function runWorker(setting: WorkerSetting): Promise<void> {
  const { temporal, slots } = setting;
  const [sdk, activity] = await loadSdk(setting.control.home.path);
  const logger = new sdk.DefaultLogger("ERROR", ({ message }) => setting.onNotice(message));
  const logging = { filter: { core: "ERROR", other: "ERROR" }, forward: {} } as const;
  sdk.Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging } });
  const connection = await connectWith(temporal, (it) => sdk.NativeConnection.connect(it));

  const failed = new AbortController();
  const leaving = AbortSignal.any([setting.signal, failed.signal]);
  setMaxListeners(0, leaving);
  const activities = activitiesOf(setting, () => shiftOf(activity.Context.current(), leaving));
  const { namespace, taskQueue } = temporal;
  const shared = { connection, namespace, maxHeartbeatThrottleInterval: HEARTBEAT_MS };
  const workers = [
    await sdk.Worker.create({
      ...{ ...shared, taskQueue },
      workflowBundle: await bundleWorkflows(sdk, setting, logger),
      maxCachedWorkflows: CACHED_WORKFLOWS,
      activities: { conduct: activities.conduct },
      maxConcurrentActivityTaskExecutions: MAX_CAMPAIGNS,
    }),
    await sdk.Worker.create({
      ...{ ...shared, taskQueue: attemptQueue(taskQueue) },
      activities: { attempt: activities.attempt },
      maxConcurrentActivityTaskExecutions: slots,
    }),
  ];

  const running = workers.map((worker) => worker.run().finally(() => failed.abort()));
  const shutDown = (): void => {
    for (const worker of workers) if (worker.getState() === "RUNNING") worker.shutdown();
  };
  leaving.addEventListener("abort", shutDown);
  if (leaving.aborted) shutDown();
  else setting.onReady();
  await Promise.allSettled(running);
  await connection.close();
  await Promise.all(running);
}

function activitiesOf(setting: WorkerSetting, shift: () => Shift): Activities {
  const { home } = setting.control;
  const program = fileURLToPath(new URL("fumehood.js", setting.folder));
  return {
    conduct: async (job) => conduct(new Job(home, job), shift(), program),
    attempt: async (job, name) => makeAttempt(new Job(home, job).attempt(name), shift(), setting),
  };
}

function shiftOf(context: activitySdk.Context, leaving: AbortSignal): Shift {
  return {
    leaving,
    heartbeat: () => context.heartbeat(),
    get isCancelled() {
      return context.cancellationDetails?.cancelRequested ?? false;
    },
  };
}

function bundleWorkflows(
  sdk: WorkerSdk,
  { folder, control }: WorkerSetting,
  logger: object,
): Promise<{ code: string }> {
  const packages = join(control.home.path, "packages/node_modules");
  return sdk.bundleWorkflowCode({
    workflowsPath: fileURLToPath(new URL("workflows.cjs", folder)),
    webpackConfigHook: (config) => ({
      ...config,
      resolve: { ...config.resolve, modules: [...config.resolve.modules, packages] },
      // Nothing is left to compile, and exact source maps of the SDK would slow each worker's start.
      module: { ...config.module, rules: [] },
      devtool: "inline-cheap-source-map",
    }),
    logger,
  });
}
