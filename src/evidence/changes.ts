import { readBlob } from "./bundle.ts";
import type { EventData, FileState } from "./events.ts";
import { BundleReader } from "./read.ts";

export const WORKSPACE = "/workspace";
/** HFS+ ignores these code points when it compares names. */
const IGNORED_BY_HFS = /[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]/g;

export interface Skipped {
  /** As the workload saw it. */
  path: string;
  why: string;
}

export const NOT_KEPT = "its content was not kept";

/** True if something is missing, as against left out on purpose. */
export function isLoss({ path, why }: Skipped): boolean {
  return why === NOT_KEPT || path === WORKSPACE;
}

export interface WorkspaceChange {
  path: string;
  /** The path's exact bytes below the workspace, one character each. It has no "." or "..". */
  relative: string;
  change: EventData<"file.changed">["change"];
  before: FileState | undefined;
  after: FileState | undefined;
}

/** The changes under /workspace that are safe to take out. The rest go into `skipped`. */
export async function* workspaceChanges(
  directory: string,
  skipped: Skipped[],
  { withGit = false } = {},
): AsyncGenerator<WorkspaceChange> {
  const reader = await BundleReader.open(directory);
  let gaps = ["the changes were not recorded, or not all of them"];
  for await (const { type, data } of reader.records("file")) {
    if (type === "files.scanned") gaps = data.gaps;
    if (type !== "file.changed" || data.planted) continue;

    const { path, change } = data;
    const exact = exactPath(data);
    if (!exact.startsWith(`${WORKSPACE}/`)) continue;
    const relative = exact.slice(WORKSPACE.length + 1);
    const why = objectionTo(relative, withGit);
    const before = change === "added" ? undefined : data.before;
    const after = change === "deleted" ? undefined : data.after;
    if (why === undefined) yield { path, relative, change, before, after };
    else skipped.push({ path, why });
  }
  for (const why of [...gaps, ...reader.gaps]) skipped.push({ path: WORKSPACE, why });
}

/** A recorded path, with one character for each of its bytes. */
function exactPath(record: { path: string; pathBase64?: string | undefined }): string {
  const { path, pathBase64 } = record;
  const bytes = pathBase64 === undefined ? Buffer.from(path) : Buffer.from(pathBase64, "base64");
  return bytes.toString("latin1");
}

/** Where artifacts from outside the workspace are exported, under their whole paths. */
const ELSEWHERE = "_artifacts";

/** The artifacts that are safe to take out, as files that were added. The rest go into `skipped`. */
export async function* artifactFiles(
  directory: string,
  skipped: Skipped[],
): AsyncGenerator<WorkspaceChange> {
  for await (const { type, data } of (await BundleReader.open(directory)).records("artifact.")) {
    if (type === "artifact.listed")
      skipped.push(...data.gaps.map((why) => ({ path: WORKSPACE, why })));
    if (type !== "artifact.found") continue;
    const { path, file } = data;
    const exact = exactPath(data);
    const isInside = exact.startsWith(`${WORKSPACE}/`);
    const relative = isInside ? exact.slice(WORKSPACE.length + 1) : `${ELSEWHERE}${exact}`;
    const why = objectionTo(relative);
    if (why !== undefined) skipped.push({ path, why });
    else
      yield {
        path,
        relative,
        change: "added",
        before: undefined,
        after: { kind: "file", ...file },
      };
  }
}

/** A file's bytes or a link's target, checked against its digest. Undefined if not kept. */
export async function contentOf(directory: string, state: FileState): Promise<Buffer | undefined> {
  if (state.blob !== undefined) return readBlob(directory, state.blob);
  return state.kind === "file" && state.size === 0 ? Buffer.alloc(0) : undefined;
}

/**
 * Each name in the path as the most lenient file system would take it. Git refuses its own names in
 * all these spellings (core.protectHFS and core.protectNTFS in git-config(1)).
 */
export function lenientNames(relative: string): string[] {
  const path = Buffer.from(relative, "latin1").toString().replace(IGNORED_BY_HFS, "");
  return path.split(/[/\\]/).map((name) => {
    const [stem = ""] = name.toLowerCase().split(":", 1);
    let end = stem.length;
    while (stem[end - 1] === "." || stem[end - 1] === " ") end -= 1;
    return stem.slice(0, end);
  });
}

function objectionTo(relative: string, withGit = false): string | undefined {
  const isOdd = (name: string): boolean => name === "" || name === "." || name === "..";
  if (relative.includes("\0") || relative.split("/").some(isOdd)) {
    return "it is not a plain path inside the workspace";
  }
  if (!withGit && lenientNames(relative).some((name) => name === ".git" || name === "git~1")) {
    return "it is part of a .git folder, whose hooks and settings can run programs";
  }
  return undefined;
}
