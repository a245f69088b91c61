import * as z from "zod";
import type { Gateway } from "../../contracts/gateway.ts";
import type { Attachment, Network } from "../../contracts/network.ts";
import type { Runner } from "../../contracts/runner.ts";
import type { Uplink } from "../../contracts/uplink.ts";
import { type Check, eventSchemas } from "../../evidence/events.ts";
import { check, count } from "../../evidence/fields.ts";
import type { Manifest } from "../../manifest/schema.ts";
import { nothing } from "../../site/link/listener.ts";
import { bytes } from "../../site/link/reports.ts";
import type { Answers } from "../../site/link/wire.ts";
import { isRunId } from "../../store/run-id.ts";

// What control can ask of a site's hosts, and the form that each answer must have. The parties'
// own calls are those of src/contracts.

export interface HostStatus {
  version: string;
  checks: Check[];
  /** The runs that the host has not proven gone. */
  held: { runId: string; runner: string }[];
  /** On the router: the runners that are under the emergency cut. */
  cut: string[];
}

/** What both kinds of host do. A line carries one run at most. */
export interface HostService {
  status(): Promise<HostStatus>;
  /** Rejects if one of the host's own checks fails. */
  heartbeat(): Promise<void>;
  /** Ends the line's run, and releases what its parties have not. */
  close(): Promise<Check[]>;
  /** These work from a run's ledgers, on any line. */
  halt(runId: string): Promise<void>;
  cut(runId: string): Promise<string>;
  stop(runId: string): Promise<string>;
  release(runId: string): Promise<Check[]>;
}

export interface RouterOrder {
  runId: string;
  runner: string;
  hasUplink: boolean;
  /** The variables that the uplink will read on the router. */
  variables: string[];
  services: { name: string; ports: number[] }[];
}

export interface RouterService extends HostService {
  open(order: RouterOrder): Promise<Check[]>;
  wire(sandbox: { companion?: string | undefined; dhcp: boolean }): Promise<void>;
  /** Resolves with a port on the router that leads back along this line. */
  openLoopback(): Promise<number>;
  setCut(runner: string, isCut: boolean): Promise<void>;
}

/** How the name of an image's upload begins. */
export const IMAGE_UPLOAD = "image-";

/** Host paths in these manifests are relative to the files that the line has uploaded. */
export interface RunnerService extends HostService {
  open(runId: string): Promise<void>;
  hasDependency(sha256: string): Promise<boolean>;
  hasImage(digest: string): Promise<boolean>;
  setDefaultImage(digest: string): Promise<void>;
  takeImage(digest: string, upload: string): Promise<void>;
  /** A sandbox's admission, with nothing kept of it. */
  examine(manifest: Manifest): Promise<Check[]>;
  wire(
    manifest: Manifest,
    sandbox: { companion?: string | undefined; sealed: boolean },
  ): Promise<void>;
}

/** Control puts these answers into its own records, which have a limit. */
const MAX_RECORDED_LENGTH = 24_000;

function recordable<T>(form: z.ZodType<T>): z.ZodType<T> {
  return form.refine((it) => JSON.stringify(it).length <= MAX_RECORDED_LENGTH);
}

/** Control and its callers act on checks with these names, so no host may give one. */
const RESERVED = /^(page|revoke-credentials|the broker|placement|quarantine|driver$)/;

const hostsCheck = check.transform((it) =>
  RESERVED.test(it.name) ? { ...it, name: `host: ${it.name}` } : it,
);
const checks = recordable(z.array(hostsCheck));
const detail = z.string().max(2000);
const party = { inspect: checks, heartbeat: nothing, release: checks };

const HOST: Answers<HostService> = {
  status: z.object({
    version: z.string().max(100),
    checks,
    held: z.array(z.object({ runId: z.string().refine(isRunId), runner: detail })).max(100_000),
    cut: z.array(detail),
  }),
  heartbeat: nothing,
  close: checks,
  halt: nothing,
  cut: detail,
  stop: detail,
  release: checks,
};

export const ROUTER_HOST: Answers<RouterService> = {
  ...HOST,
  open: checks,
  wire: nothing,
  openLoopback: count,
  setCut: nothing,
};

export const RUNNER_HOST: Answers<RunnerService> = {
  ...HOST,
  open: nothing,
  hasDependency: z.boolean(),
  hasImage: z.boolean(),
  takeImage: nothing,
  setDefaultImage: nothing,
  examine: checks,
  wire: nothing,
};

const linkEnd = z.object({ mac: z.string(), v4: z.ipv4(), v6: z.ipv6() });

const attachment: z.ZodType<Attachment> = z.object({
  id: z.string(),
  resolver: z.ipv4().nullable(),
  address: z.ipv4().optional(),
  probeAddresses: z.array(z.string()),
  link: z.object({ gateway: linkEnd, workload: linkEnd }).optional(),
  tunnel: z.object({ port: count, vni: count }).optional(),
});

export const NETWORK: Answers<Network> = {
  ...party,
  open: attachment,
  cut: detail,
  finish: nothing,
};

export const GATEWAY: Answers<Gateway> = {
  authority: z.string(),
  start: nothing,
  narrow: nothing,
  entrust: nothing,
  heartbeat: nothing,
  finish: nothing,
};

export const UPLINK: Answers<Uplink> = {
  ...party,
  start: nothing,
  narrow: nothing,
  cut: detail,
  finish: nothing,
};

const commandEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("output"), stream: z.enum(["stdout", "stderr"]), bytes }),
  z.object({
    type: z.literal("exit"),
    exit: z.object({
      exitCode: count.max(255),
      signal: z.string().max(20).nullable(),
      timedOut: z.boolean(),
      outOfMemory: z.boolean(),
      sandboxStopped: z.boolean(),
    }),
  }),
]);

/** The methods that every driver has. */
export type RemoteRunner = Omit<Runner, "probe">;

export const RUNNER: Answers<RemoteRunner> = {
  ...party,
  start: recordable(eventSchemas["run.assurances"]),
  dial: z.string().max(100).nullable(),
  stop: detail,
  finish: nothing,
  startCommand: nothing,
  readCommand: z.array(commandEvent),
  writeCommand: z.boolean(),
  steerCommand: nothing,
  readFile: bytes,
  writeFile: nothing,
  listDirectory: z.array(
    z.object({
      name: z.string(),
      path: z.string(),
      type: z.enum(["file", "directory", "symlink", "other"]),
      size: z.number(),
    }),
  ),
};
