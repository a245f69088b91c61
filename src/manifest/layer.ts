import * as z from "zod";
import { expected, type Path } from "./problems.ts";
import { canary } from "./sections/canaries.ts";
import { dependency, imageReference } from "./sections/image.ts";
import { artifacts, generate, labels, ports, readiness, serviceRule } from "./sections/episode.ts";
import { limits } from "./sections/limits.ts";
import { modelAccess } from "./sections/model-access.ts";
import { mount } from "./sections/mounts.ts";
import { network } from "./sections/network.ts";
import { pattern } from "./sections/patterns.ts";
import { repository } from "./sections/repository.ts";
import { secrets } from "./sections/secrets.ts";
import { tripwire } from "./sections/tripwires.ts";
import { command, cString, dictionary, pathText, reject } from "./sections/values.ts";
import { sandboxPath, text, variableRule } from "./sections/values.ts";
import { vm } from "./sections/vm.ts";
import type { Sought } from "./slips.ts";
import { versionOne, writtenAs } from "./written-form.ts";

const MAX_ENTRIES = 256;
/** Those that can put a sandbox on the run's own network, as a service or a check needs. */
const OWN_DRIVERS = ["container", "vm"] as const;

export const GENERAL_HINT = "See docs/manifest.md for each key and what it takes.";

const version = z.unknown().transform((input, context) => {
  if (input === 1 || input === "1") return 1;
  const hint =
    input === undefined
      ? 'Start the file with "version: 1".'
      : "This fumehood reads version 1. A later version needs a newer fumehood.";
  return reject(context, expected("1", input), hint);
});

// A key with nothing after it is null in YAML, and means the same as leaving the key out.
const fields = {
  command: command.nullish().describe("The program and its arguments, or a line for /bin/sh"),
  setup: command.nullish().describe("What runs first, before setupOnly rules are withdrawn"),
  driver: z
    .enum([...OWN_DRIVERS, "daytona", "tart"])
    .optional()
    .describe("What isolates the workload"),
  vm: vm.nullish().describe("The virtual machine, under that driver"),
  image: imageReference.optional().describe("The root file system"),
  user: z.enum(["user", "root"]).optional().describe("Who the workload is, inside its sandbox"),
  dependencies: z.array(dependency).max(MAX_ENTRIES).nullish().describe("Hash-checked files"),
  workspace: pathText.nullish().describe("The host folder that appears at /workspace"),
  mounts: z.array(mount).max(MAX_ENTRIES).nullish().describe("Host paths to show read-only"),
  tools: z.array(cString.min(1)).max(MAX_ENTRIES).nullish().describe("Programs to bring in"),
  env: dictionary(variableRule, text).nullish().describe("Environment variables"),
  tty: z.boolean().optional().describe("Gives the command a terminal"),
  limits: limits.nullish().describe("What the workload may use up"),
  canaries: z.array(canary).max(MAX_ENTRIES).nullish().describe("Fake secrets to watch for"),
  network: network.nullish().describe("What the workload can reach"),
  secrets: secrets.nullish().describe("Real values that the workload gets placeholders for"),
  modelAccess: modelAccess.nullish().describe("The model that the workload may call"),
  repository: repository.nullish().describe("The repository that it gets a credential for"),
  patterns: z.array(pattern).max(MAX_ENTRIES).nullish().describe("Text that must not leave"),
  tripwires: z.array(tripwire).max(MAX_ENTRIES).nullish().describe("What contains the run"),
  transcript: sandboxPath.nullish().describe("The file in which the workload says what it did"),
};

/** What a service or a check says of its own sandbox. */
const sandboxFields = {
  command: command.describe("What it runs"),
  driver: z.enum(OWN_DRIVERS).optional().describe("What isolates it"),
  vm: fields.vm,
  image: fields.image,
  user: fields.user,
  dependencies: fields.dependencies,
  workspace: fields.workspace,
  mounts: fields.mounts,
  tools: fields.tools,
  env: fields.env,
  limits: fields.limits,
};

const service = z.strictObject({
  ...sandboxFields,
  ports: ports.describe("The TCP ports on which it can be reached"),
  ready: readiness.nullish().describe("What must hold before the workload starts"),
});

const episodeFields = {
  services: dictionary(serviceRule, service).nullish().describe("Further sandboxes, by name"),
  generate: generate.nullish().describe("Secrets that are made anew for each attempt"),
  check: z.strictObject(sandboxFields).nullish().describe("What scores the run afterwards"),
  artifacts: artifacts.nullish().describe("Files to keep whole"),
  labels: labels.nullish().describe("Names and values to find the run by"),
};

/** One source of settings: a file, the flags or an object. It has no defaults yet. */
export const objectLayer = z.strictObject({
  version: version.optional(),
  ...fields,
  ...episodeFields,
});

export const fileLayer = z.strictObject({
  version: writtenAs(versionOne, version),
  ...fields,
  ...episodeFields,
});

export type Layer = z.output<typeof objectLayer>;

/** Where a file's `1.10` or `007` is text, and must not be read as a number. */
export function isText(path: Path): boolean {
  const [section] = path;
  if (section === "image" || section === "dependencies") return true;
  if (section === "services")
    return path[2] === "ready" ? path.length > 2 && path[3] !== "within" : isText(path.slice(2));
  if (section === "check") return isText(path.slice(1));
  if (section === "labels" || section === "generate") return path.length > 1;
  if (section === "network") return path[3] === "headers" || path[3] === "body";
  if (section === "modelAccess") return path[1] === "models" || path[1] === "plant";
  if (section === "patterns") return path.length > 1 && path[2] !== "enabled";
  if (section === "command" || section === "setup" || section === "workspace") return true;
  return path.length > 1 && ["env", "tools", "mounts", "canaries"].includes(String(section));
}

/** Where a file holds words for a reader. */
export function isProse([section, key, , field]: Path): boolean {
  if (section === "network") return field === "body";
  return section === "labels" || (section === "modelAccess" && key === "plant");
}

/** Where a file says what a safeguard looks for. */
export function soughtAt([section, second, third, fourth]: Path): Sought | undefined {
  if (section === "patterns" && (third === "text" || third === "regex")) return "text";
  if (section === "tripwires" && third === "program") return "program";
  return section === "network" && second === "deny" && fourth === "paths" ? "path" : undefined;
}
