import { FumehoodError } from "../../errors/error.ts";
import { Host } from "../../host/host.ts";
import type { Description } from "../../runner/images/description.ts";
import type { Home } from "../../store/home.ts";
import { resolveImage } from "../../store/image-names.ts";

/** The images that one client of the bridge asks about. */
export class Images {
  readonly #helper: string;
  /** Samples that start together share one download. */
  readonly #pulls = new Map<string, Promise<unknown>>();

  constructor(helper: string) {
    this.#helper = helper;
  }

  /** How an image asks to be started, if it does. With `pull`, one that is missing is fetched. */
  async startupOf(
    home: Home,
    { image, pull }: { image: string; pull: boolean },
  ): Promise<Description["startup"]> {
    const { ImageKeeper } = await import("../../runner/images/keeper.ts");
    const keeper = new ImageKeeper(home, new Host(this.#helper), (_, work) =>
      work(() => undefined),
    );
    if (pull && !keeper.store.digests().includes(resolveImage(home.path, image) ?? "")) {
      const key = `${home.path} ${image}`;
      const pulling =
        this.#pulls.get(key) ?? keeper.pull(image).finally(() => this.#pulls.delete(key));
      this.#pulls.set(key, pulling);
      await pulling;
    }
    const { digest, startup, kernel, diskFormat } = keeper.store.describe(image);
    // Neither an image that fumehood built nor a bootable disk has such settings.
    if (startup || kernel || diskFormat) return startup;
    const message = `${image} was stored without its USER, ENTRYPOINT, CMD and WORKDIR`;
    throw new FumehoodError("bad-image", message, {
      hint: `Pull or import it again, after: fumehood image remove ${digest}`,
    });
  }
}
