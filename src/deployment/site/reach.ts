import type { Control } from "../../control/control.ts";
import { dialRouter, dialRunner } from "../../site/link/dial.ts";
import type { Line } from "../../site/link/line.ts";
import { Credentials } from "../../site/pki/credentials.ts";
import { requireRole, type RoleOf } from "../../site/role.ts";
import type { Home } from "../../store/home.ts";
import { Suspects } from "./suspects.ts";

/** A site as control reaches it. */
export class Reach {
  readonly home: Home;
  readonly version: string;
  readonly config: RoleOf<"control">;
  readonly credentials: Credentials;
  readonly suspects: Suspects;

  constructor({ home, version }: Pick<Control, "home" | "version">) {
    this.home = home;
    this.version = version;
    this.config = requireRole(home.path, "control");
    this.credentials = new Credentials(home.path, "control");
    this.suspects = new Suspects(home, this.config.runners);
  }

  router(): Promise<Line> {
    return dialRouter(this.config.router, this.credentials);
  }

  runner(router: Line, name: string): Promise<Line> {
    return dialRunner(router, this.credentials, name);
  }

  /** Lends `work` a line to "router" or to a runner. */
  async with<T>(host: string, work: (line: Line) => Promise<T>): Promise<T> {
    const router = await this.router();
    let line = router;
    try {
      if (host !== "router") line = await this.runner(router, host);
      return await work(line);
    } finally {
      line.close();
      router.close();
    }
  }
}
