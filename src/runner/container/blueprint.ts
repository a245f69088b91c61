import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import type { PlantedCanary, SandboxSpec } from "../../contracts/runner.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { failedCheck, type Host } from "../../host/host.ts";
import { HOME, WORKSPACE } from "../../manifest/places.ts";
import type { Manifest } from "../../manifest/schema.ts";
import type { FileSystemPlan } from "./filesystem.ts";
import { hostImage, identityFiles, searchPath, USER } from "./host-image.ts";
import { type Entry, HostView } from "./layout.ts";
import { siteFoldersIn } from "./site-keys.ts";
import type * as storedImage from "./stored-image.ts";
import { gatherTools, type Toolkit } from "./tools.ts";
import { TRUST_VARIABLES, trustFiles } from "./trust.ts";
import { examineWorkspace, type Workspace } from "./workspace.ts";

/** Where the native helper appears inside. */
export const INIT = "/init";

export interface Blueprint extends FileSystemPlan {
  hostname: string;
  /** Inside the sandbox's own user namespace. */
  isRoot: boolean;
  env: Record<string, string>;
}

/** What a manifest takes from the host, once each part has been found and checked. */
export class Materials {
  readonly checks: Check[] = [];
  readonly #manifest: Manifest;
  readonly #shown: Entry[] = [];
  #toolkit: Toolkit = { entries: [], path: [], env: {}, system: [] };
  #workspace: Workspace | null = null;
  #root: storedImage.StoredRoot | null = null;

  private constructor(manifest: Manifest) {
    this.#manifest = manifest;
  }

  static async gather(manifest: Manifest, host: Host, stateFolder: string): Promise<Materials> {
    const materials = new Materials(manifest);
    await materials.#gatherStored(host, stateFolder);
    await materials.#gather(host, new HostView(stateFolder));
    return materials;
  }

  /** The stored image's files, if it has one and they are verified. */
  get tree(): string | undefined {
    return this.#root?.tree;
  }

  blueprint({ attachment, authority, canaries, env }: SandboxSpec): Blueprint {
    const hostname = randomBytes(6).toString("hex");
    const [root, isRoot] = [this.#root, this.#manifest.user === "root"];
    const identity = identityFiles(hostname, attachment.resolver);
    const entries = [
      ...(root?.withAccounts(identity) ?? identity),
      ...this.#shown,
      ...(root?.trustFiles(authority) ?? trustFiles(authority, this.#shown)),
      ...canaries.flatMap(canaryFile),
    ];
    return {
      hostname,
      isRoot,
      root,
      workspace: this.#workspace,
      diskBytes: this.#manifest.limits.disk,
      entries: root ? entries.map((entry) => root.place(entry)) : entries,
      env: {
        LANG: "C.UTF-8",
        ...root?.env,
        PATH: [...this.#toolkit.path, ...(root ? [root.env["PATH"]] : searchPath())].join(":"),
        HOME,
        USER: isRoot ? "root" : USER,
        ...TRUST_VARIABLES,
        ...this.#toolkit.env,
        ...this.#manifest.env,
        ...env,
        ...Object.fromEntries(canaries.flatMap((it) => (it.env ? [[it.env, it.value]] : []))),
      },
    };
  }

  async #gatherStored(host: Host, stateFolder: string): Promise<void> {
    if (this.#manifest.image === "host" && this.#manifest.dependencies.length === 0) return;
    const { supply } = createRequire(host.helper)("./stored-image.cjs") as typeof storedImage;
    const { checks, root, dependencies } = await supply(this.#manifest, host, stateFolder);
    this.checks.push(...checks);
    this.#root = root;
    this.#shown.push(...dependencies);
  }

  async #gather(host: Host, view: HostView): Promise<void> {
    const { image, workspace, mounts, tools } = this.#manifest;
    // A copy, since a mount would show the workload where fumehood is installed, and its name.
    const init = (): Entry => ({
      kind: "text",
      target: INIT,
      content: readFileSync(host.helper),
      use: "program",
    });
    const hideSites = async (source: string, target: string): Promise<void> => {
      const places = await siteFoldersIn(source, target, host);
      this.#shown.push(...places.map((it): Entry => ({ kind: "hidden", target: it })));
    };
    if (this.#root) this.#shown.push(...this.#root.fittings(), init());
    if (image === "host") {
      await this.#check("image", async () => {
        this.#shown.push(...hostImage(view), init());
        return "the host's system folders, which no digest pins";
      });
    }
    if (workspace !== null) {
      await this.#check("workspace", async () => {
        this.#workspace = await examineWorkspace(workspace, view, host);
        this.#shown.push(...view.hideState(this.#workspace.source, WORKSPACE));
        if (this.#workspace.survey.hasSite) await hideSites(this.#workspace.source, WORKSPACE);
        return `${this.#workspace.survey.entries - 1} entries`;
      });
    }
    if (tools.length > 0) {
      await this.#check("tools", async () => {
        this.#toolkit = await gatherTools(tools, view);
        const lacking = this.#toolkit.system.find((path) => this.#root?.lacks(path));
        if (lacking !== undefined) {
          throw new FumehoodError(
            "refused",
            `${lacking} is a system program that the image lacks`,
            {
              hint: "Use an image that has it: fumehood image build --package NAME",
            },
          );
        }
        this.#shown.push(...this.#toolkit.entries);
        return tools.join(", ");
      });
    }
    for (const { source, target } of mounts) {
      await this.#check(`mount ${target}`, async () => {
        const entries = view.show(view.admit(source, "the mount"), target, true);
        this.#shown.push(...entries);
        for (const it of entries) if (it.kind === "folder") await hideSites(it.source, it.target);
        return "read-only";
      });
    }
  }

  async #check(name: string, gather: () => Promise<string>): Promise<void> {
    this.checks.push(
      await gather().then(
        (detail) => ({ name, ok: true, detail }),
        (error: unknown) => failedCheck(name, error),
      ),
    );
  }
}

function canaryFile({ file, value }: PlantedCanary): Entry[] {
  return file ? [{ kind: "text", target: file, content: `${value}\n`, use: "secret" }] : [];
}
