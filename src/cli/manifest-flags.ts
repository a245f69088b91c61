import type { Command } from "@commander-js/extra-typings";
import { FumehoodError } from "../errors/error.ts";
import type { Manifest, ManifestInput } from "../manifest/schema.ts";

export type AccessFlags = {
  file?: string;
  observe?: true;
  allow?: string[];
  secret?: string[];
  modelAccess?: string;
  baseUrl?: string;
  model?: string[];
};

export type ManifestFlags = AccessFlags & {
  workspace?: string;
  mount?: string[];
  tool?: string[];
  env?: string[];
  canary?: string[];
  label?: string[];
  driver?: string;
  image?: string;
  user?: string;
  timeout?: string;
  tty?: true;
};

export const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

/** The flags that say what a run can reach. */
export function withAccessFlags(command: Command): Command<[], AccessFlags> {
  return command
    .option("-f, --file <manifest>", "a manifest in YAML or JSON; flags override it")
    .option("--observe", "give the workload a fake internet, and record all that it sends")
    .option("--allow <host[:port]>", "let it reach this host, under inspection", collect)
    .option("--secret <name@host>", "keep this variable outside, and send it to that host", collect)
    .option(
      "--model-access <preset>",
      "let it call anthropic, openai, openai-compatible or bedrock",
    )
    .option("--base-url <url>", "the model's endpoint, if it is not the provider's own")
    .option("--model <name>", "let it call only this model", collect);
}

/** The flags and arguments that say what a run is. `run` and `approve` share them. */
export function withManifestFlags(command: Command): Command<[string[]], ManifestFlags> {
  return withAccessFlags(command)
    .usage("[options] [-- command...]")
    .argument("[command...]", "the program and its arguments")
    .passThroughOptions()
    .option("--workspace <folder>", "show this folder at /workspace; the original never changes")
    .option("--mount <source:target>", "show a file or folder, read-only", collect)
    .option("--tool <name>", "bring in a program that is installed under your home", collect)
    .option("--env <name=value>", "set a variable; none is inherited", collect)
    .option("--canary <name>", "plant a fake secret in this variable, and watch for it", collect)
    .option("--label <name=value>", "label the run, to find it by", collect)
    .option("--driver <driver>", "what isolates the workload: container, vm, daytona or tart")
    .option("--image <image>", "its root file system: host, or a name or digest from `image list`")
    .option("--user <user>", "root, to be root inside the sandbox only")
    .option("--timeout <time>", "such as 90s or 2h (default: 10m)")
    .option("--tty", "give the command a terminal");
}

function pairsFrom(flag: string, given: string[], hint: string): Record<string, string> {
  return Object.fromEntries(
    given.map((pair) => {
      const at = pair.indexOf("=");
      if (at > 0) return [pair.slice(0, at), pair.slice(at + 1)];
      throw new FumehoodError("bad-usage", `${flag} takes NAME=VALUE`, { hint });
    }),
  );
}

function variablesFrom(flags: string[]): Record<string, string> {
  const hint = `Nothing is inherited. To pass a variable on, write --env NAME="$NAME".`;
  return pairsFrom("--env", flags, hint);
}

export function labelsFrom(flags: string[]): Record<string, string> {
  return pairsFrom("--label", flags, "Write it as in --label suite=nightly.");
}

function secretsFrom(flags: string[]): Record<string, { hosts: string[] }> {
  const secrets = new Map<string, { hosts: string[] }>();
  for (const flag of flags) {
    const [, name, host] = /^(\w+)@([^@]+)$/.exec(flag) ?? [];
    if (name === undefined || host === undefined) {
      // The flag is not repeated, since it may hold the value.
      throw new FumehoodError("bad-usage", "--secret takes NAME@HOST", {
        hint: "Export the value as NAME, and give only its name, as in API_KEY@api.example.com.",
      });
    }
    secrets.set(name, { hosts: [...(secrets.get(name)?.hosts ?? []), host] });
  }
  return Object.fromEntries(secrets);
}

function modeFrom({ observe, allow, modelAccess }: ManifestFlags): string | undefined {
  if (!allow && !modelAccess) return observe && "observe";
  if (!observe) return "allow";
  throw new FumehoodError("bad-usage", "--observe lets nothing out, so nothing can be allowed", {
    hint: "To have all other names answered, set network.unlisted to sinkhole in a manifest.",
  });
}

function modelAccessFrom({ modelAccess, baseUrl, model }: ManifestFlags): object | undefined {
  const given = { preset: modelAccess, baseUrl, models: model };
  return Object.values(given).some((value) => value !== undefined) ? given : undefined;
}

export async function manifestFrom(command: string[], flags: ManifestFlags): Promise<Manifest> {
  const { loadManifest } = await import("../manifest/load.ts");
  const overrides = {
    command: command.length > 0 ? command : undefined,
    driver: flags.driver,
    image: flags.image,
    user: flags.user,
    workspace: flags.workspace,
    mounts: flags.mount,
    tools: flags.tool,
    env: flags.env && variablesFrom(flags.env),
    canaries: flags.canary,
    labels: flags.label && labelsFrom(flags.label),
    tty: flags.tty,
    limits: { time: flags.timeout },
    network: { mode: modeFrom(flags), allow: flags.allow },
    secrets: flags.secret && secretsFrom(flags.secret),
    modelAccess: modelAccessFrom(flags),
  };
  // The loader checks what the flags hold, as it does a file.
  return loadManifest(flags.file, overrides as ManifestInput, process.cwd());
}
