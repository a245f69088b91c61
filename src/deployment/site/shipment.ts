import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { FumehoodError } from "../../errors/error.ts";
import { Host } from "../../host/host.ts";
import type { Manifest } from "../../manifest/schema.ts";
import { HostView } from "../../runner/container/layout.ts";
import { openDependency } from "../../runner/images/dependencies.ts";
import { measure } from "../../runner/images/integrity.ts";
import { ImageStore } from "../../runner/images/store.ts";
import type { Line } from "../../site/link/line.ts";
import type { Home } from "../../store/home.ts";
import { DEFAULT_IMAGE, resolveImage } from "../../store/image-names.ts";
import { SITE_MARKER } from "../../store/site-marker.ts";
import { packFiles } from "./archive.ts";
import { IMAGE_UPLOAD, RUNNER_HOST } from "./protocol.ts";

/** Crash tests ask for this very Node as a tool. Into a stored image it goes as one file. */
async function withOwnNode(manifest: Manifest): Promise<Manifest> {
  const { image, tools, dependencies } = manifest;
  const node = process.execPath;
  if (image === "host" || !tools.includes(node)) return manifest;
  const sha256 = (await measure(node)).digest.slice("sha256:".length);
  return {
    ...manifest,
    tools: tools.filter((tool) => tool !== node),
    dependencies: [...dependencies, { source: node, sha256, target: node }],
  };
}

/**
 * What a runner may know. The check would tell it how to pass. It must hear of a tripwire on a
 * program and of a canary that is still to be planted, or it could not refuse what it cannot do.
 */
export function runnersPart(manifest: Manifest): Manifest {
  return {
    ...manifest,
    ...{ services: [], check: null, patterns: [] },
    canaries: manifest.canaries.filter(({ value }) => value === undefined),
    tripwires: manifest.tripwires.filter(({ on }) => on === "program"),
    network: { ...manifest.network, allow: [], deny: [], proxy: null, pages: [] },
  };
}

/** Sends a runner what its sandboxes need from control's disk. A runner can fetch nothing itself. */
export class Shipment {
  readonly #line: Line;
  readonly #home: Home;
  readonly #host: Host;
  readonly #images = new Map<string, Promise<void>>();
  #uploads = 0;

  constructor(line: Line, home: Home, helper: string) {
    this.#line = line;
    this.#home = home;
    this.#host = new Host(helper);
  }

  /** Resolves with the manifest for the runner: its own sandbox's part, with the uploads' paths. */
  async send(manifest: Manifest): Promise<Manifest> {
    const { workspace, mounts, dependencies, tools } = await withOwnNode(manifest);
    const runner = this.#line.remote("host", RUNNER_HOST);
    const view = new HostView(this.#home.path);
    const share = (path: string, what: string): Promise<string> => {
      const real = view.admit(path, what);
      const hidden = view.hideState(real, ".").map(({ target }) => `./${target}`);
      return this.#upload(real, hidden);
    };
    const sent: Manifest = {
      ...runnersPart(manifest),
      ...{ workspace: null, mounts: [], dependencies: [], tools },
    };
    await this.#sendImages(manifest);
    if (workspace !== null) sent.workspace = await share(workspace, "the workspace");
    for (const { source, target } of mounts) {
      sent.mounts.push({ target, source: await share(source, "the mount") });
    }
    for (const dependency of dependencies) {
      const { source } = await openDependency(this.#home.path, dependency);
      const isThere = await runner.hasDependency(dependency.sha256);
      sent.dependencies.push({ ...dependency, source: isThere ? "" : await this.#upload(source) });
    }
    return sent;
  }

  /** An image without a kernel boots with the default image's. */
  async #sendImages({ image, driver }: Manifest): Promise<void> {
    if (driver === "tart") return;
    const store = new ImageStore(this.#home.path);
    const fallback = resolveImage(this.#home.path, DEFAULT_IMAGE);
    const wanted = [
      ...(image === "host" ? [] : [store.resolve(image)]),
      ...(driver === "vm" && fallback ? [fallback] : []),
    ];
    const runner = this.#line.remote("host", RUNNER_HOST);
    const send = async (digest: string): Promise<void> => {
      if (!(await runner.hasImage(digest))) {
        await store.verify(digest);
        await runner.takeImage(
          digest,
          await this.#upload(store.folderOf(digest), [], IMAGE_UPLOAD),
        );
      }
    };
    for (const digest of wanted) {
      if (!this.#images.has(digest)) this.#images.set(digest, send(digest));
      await this.#images.get(digest);
    }
    if (driver === "vm" && fallback) await runner.setDefaultImage(fallback);
  }

  async #upload(path: string, hidden: string[] = [], kind = ""): Promise<string> {
    if (path === "/") {
      throw new FumehoodError("refused", "control's whole disk cannot be sent to a runner", {
        hint: "Name the folder that the workload needs.",
      });
    }
    const name = `${kind}${++this.#uploads}`;
    const what = statSync(path).isDirectory()
      ? { folder: path, member: "" }
      : { folder: dirname(path), member: basename(path) };
    const tar = packFiles(this.#host, what, { paths: hidden, foldersWith: SITE_MARKER });
    try {
      await Promise.all([tar.done, this.#line.upload(name, tar.output)]);
    } finally {
      tar.kill();
    }
    return join(name, what.member);
  }
}
