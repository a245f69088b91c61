// The part of @temporalio/worker that is used. That package is too large to install for its types.
import type { ConnectionOptions } from "./connection.ts";
import type { Activities } from "./protocol.ts";

export interface NativeConnection {
  close(): Promise<void>;
}

export interface Worker {
  /** Settles after `shutdown`, once every activity has. */
  run(): Promise<void>;
  shutdown(): void;
  getState(): string;
}

export interface WorkerOptions {
  connection: NativeConnection;
  namespace: string;
  taskQueue: string;
  activities: Partial<Activities>;
  workflowBundle?: { code: string };
  maxCachedWorkflows?: number;
  maxConcurrentActivityTaskExecutions: number;
  maxHeartbeatThrottleInterval: number;
}

interface WebpackConfig {
  resolve: { modules: string[] };
  module: { rules: unknown[] };
  devtool: string;
}

type Logger = object;

export interface WorkerSdk {
  DefaultLogger: new (level: "ERROR", write: (entry: { message: string }) => void) => Logger;
  Runtime: {
    install(options: {
      logger: Logger;
      shutdownSignals: never[];
      telemetryOptions: { logging: { filter: { core: "ERROR"; other: "ERROR" }; forward: object } };
    }): unknown;
  };
  NativeConnection: { connect(options: ConnectionOptions): Promise<NativeConnection> };
  Worker: { create(options: WorkerOptions): Promise<Worker> };
  bundleWorkflowCode(options: {
    workflowsPath: string;
    logger: Logger;
    webpackConfigHook(config: WebpackConfig): WebpackConfig;
  }): Promise<{ code: string }>;
}
