import type { Check } from "../../evidence/events.ts";
import { Host } from "../../host/host.ts";
import { sandboxesOf } from "../../manifest/episode.ts";
import { loadManifest } from "../../manifest/load.ts";
import { formatSize } from "../../manifest/units.ts";
import { escapeText } from "../../policy/escape.ts";
import { checkImage, checkStore, summariesOf } from "../../runner/images/audit.ts";
import { ImageKeeper, type ImportOptions } from "../../runner/images/keeper.ts";
import { ImageStore } from "../../runner/images/store.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import { noProgress, progressOn } from "../progress.ts";
import { table } from "../table.ts";
import { checkLines, paintFor, print, toJson } from "../terminal.ts";

interface Quiet {
  quiet?: true;
}

function keeperFor({ home, installation }: Context, { quiet }: Quiet): ImageKeeper {
  const progress = quiet ? noProgress : progressOn(process.stderr);
  return new ImageKeeper(home, new Host(installation.helper), progress);
}

export async function pull(context: Context, reference: string, flags: Quiet): Promise<void> {
  print((await keeperFor(context, flags).pull(reference)).digest);
}

export async function importFile(
  context: Context,
  file: string,
  flags: Quiet & ImportOptions,
): Promise<void> {
  print((await keeperFor(context, flags).import(file, flags)).digest);
}

export async function build(
  context: Context,
  flags: Quiet & { name: string; package?: string[] },
): Promise<void> {
  print((await keeperFor(context, flags).build(flags.name, flags.package ?? [])).digest);
}

export async function stage(context: Context, flags: Quiet & { file: string }): Promise<void> {
  const manifest = await loadManifest(flags.file, {}, process.cwd());
  const dependencies = sandboxesOf(manifest).flatMap((it) => it.dependencies);
  const keeper = keeperFor(context, flags);
  for (const dependency of dependencies) {
    const verb = (await keeper.stage(dependency)) ? "Staged" : "Already staged";
    print(`${verb}: ${escapeText(dependency.target)}`);
  }
  if (dependencies.length === 0) print("The manifest declares no dependencies.");
}

export function list({ home }: Context, flags: { json?: true }): void {
  const images = summariesOf(new ImageStore(home.path));
  if (flags.json) return print(toJson(images));
  if (images.length === 0)
    return print("No images. Get one with `fumehood image pull` or `build`.");
  const rows = [
    ["NAME", "KIND", "SIZE", "MADE", "DIGEST"],
    ...images.map(({ names, kind, bytes, createdAt, digest }) => [
      escapeText(names.join(", ")) || "-",
      kind,
      bytes === null ? "-" : formatSize(bytes),
      createdAt?.slice(0, 10) ?? "-",
      digest,
    ]),
  ];
  print(...table(rows));
}

export async function verify(
  { home }: Context,
  references: string[],
  flags: { json?: true },
): Promise<number> {
  const store = new ImageStore(home.path);
  const digests = references.map((reference) => store.resolve(reference));
  const progress = process.stderr.isTTY ? progressOn(process.stderr) : noProgress;
  const checks = await progress("Reading every byte", (): Promise<Check[]> => {
    if (digests.length === 0) return checkStore(store);
    return Promise.all(digests.map((digest) => checkImage(store, digest)));
  });
  const ok = checks.every((check) => check.ok);
  if (flags.json) print(toJson({ ok, checks }));
  else if (checks.length === 0) print("The store is empty.");
  else print(...checkLines(checks, paintFor(process.stdout)));
  return ok ? 0 : EXIT.failed;
}

export async function remove(context: Context, references: string[]): Promise<void> {
  await context.settledHome();
  const keeper = keeperFor(context, { quiet: true });
  for (const reference of references) print(`Removed ${await keeper.remove(reference)}`);
}
