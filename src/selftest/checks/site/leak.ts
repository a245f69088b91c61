import { eventually } from "../../../host/processes.ts";
import type { ManifestInput } from "../../../manifest/schema.ts";
import { demand, PATIENCE_MS } from "../../check.ts";
import type { LabHost } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import type { Subject } from "../../subject.ts";
import { hasTunnel, type Scene } from "./scene.ts";

/** A workload that keeps sending to its approved host, as a leak would. */
export class Leak {
  readonly manifest: ManifestInput;
  /** By `performance.now()`. */
  lastHeard = 0;
  readonly #host: LabHost;
  readonly #scene: Scene;

  private constructor(lab: Lab, scene: Scene, host: LabHost) {
    this.#host = host;
    this.#scene = scene;
    const network = { mode: "allow" as const, allow: [lab.ruleFor(host)] };
    this.manifest = { tools: [process.execPath], network };
    host.handler = (_, response) => {
      this.lastHeard = performance.now();
      response.end();
    };
  }

  static async to(lab: Lab, scene: Scene): Promise<Leak> {
    return new Leak(lab, scene, await lab.host(`${scene.controlLink}.leak.test`));
  }

  /** Resolves once its requests arrive. */
  async start(subject: Subject): Promise<void> {
    const stream = `setInterval(() => require("http")
      .get("http://${this.#host.name}/", (it) => it.resume()).on("error", () => {}), 100);`;
    void Promise.allSettled([subject.execute([process.execPath, "-e", stream])]);
    const arrives = await eventually(() => this.lastHeard > 0, PATIENCE_MS);
    demand(arrives, "control: its requests never arrived");
    demand(await hasTunnel(this.#scene), "control: its tunnel cannot be seen");
  }
}
