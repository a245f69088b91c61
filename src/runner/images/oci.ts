import * as z from "zod";
import { FumehoodError } from "../../errors/error.ts";
import { parseJson } from "../../evidence/parse.ts";
import { variableRule } from "../../manifest/sections/values.ts";
import type { Description } from "./description.ts";
import { type Draft, SQUASHFS_OPTIONS, TIDY_TREE } from "./draft.ts";
import type { Progress } from "./programs.ts";

/** This machine's, as both Debian and the OCI name it. */
export const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;

/** Where, in a draft's working folder, a pull or an import leaves the image for `unpack`. */
export const LAYOUT = "layout:image";

export const SKOPEO = "skopeo --insecure-policy --tmpdir /work";

const words = z.array(z.string()).nullish();

const configuration = z.object({
  os: z.string(),
  architecture: z.string(),
  created: z.string().nullish(),
  config: z
    .object({
      Env: words,
      Entrypoint: words,
      Cmd: words,
      User: z.string().nullish(),
      WorkingDir: z.string().nullish(),
    })
    .nullish(),
});

// umoci reads no zstd, so skopeo unpacks such layers first. Both check each blob's digest.
const UNPACK = `
  ${SKOPEO} inspect --config --raw oci:${LAYOUT} > config.json
  if ${SKOPEO} inspect --raw oci:${LAYOUT} | grep -q 'tar+zstd'; then
    ${SKOPEO} copy -q --dest-decompress oci:${LAYOUT} dir:plain
    ${SKOPEO} copy -q --dest-oci-accept-uncompressed-layers dir:plain oci:${LAYOUT}
  fi
  umoci --log error raw unpack --rootless --image ${LAYOUT} tree
  rm -rf layout plain
  mksquashfs tree squashfs ${SQUASHFS_OPTIONS} -all-root -root-mode 755 -exit-on-error
  ${TIDY_TREE}`;

/** A JSON file that a script left in the working folder. */
export function readJson<T>(draft: Draft, path: string, schema: z.ZodType<T>): T {
  const parsed = parseJson(Buffer.from(draft.read(path) ?? ""), schema);
  if (parsed.ok) return parsed.value;
  throw new FumehoodError("bad-image", `its ${path} cannot be used: ${parsed.why}`, {
    hint: "Check that it is a container image, and not another kind of artifact.",
  });
}

/** Flattens the layers, inside a sandbox, and stores the result under the image's own digest. */
export async function unpack(
  draft: Draft,
  origin: { digest: string; source: string },
  progress: Progress,
): Promise<Description> {
  await progress("Unpacking it in a sandbox", () => draft.run(UNPACK));
  const { os, architecture, created, config } = readJson(draft, "config.json", configuration);
  if (os !== "linux" || architecture !== ARCHITECTURE) {
    throw new FumehoodError("bad-image", `it is for ${os}/${architecture}`, {
      hint: `Use one that was built for linux/${ARCHITECTURE}.`,
    });
  }
  const variables = (config?.Env ?? []).flatMap((line): [string, string][] => {
    const [, name = "", value = ""] = /^([^=]*)=([^\0]*)$/.exec(line) ?? [];
    return variableRule(name) === null && name !== "__proto__" ? [[name, value]] : [];
  });
  const time = Date.parse(created ?? "");
  // An image that claims to come from the future would never count as old.
  const createdAt = time > 0 ? new Date(Math.min(time, Date.now())).toISOString() : null;
  return progress("Storing it", () =>
    draft.commit(["squashfs", "tree"], {
      ...origin,
      createdAt,
      env: Object.fromEntries(variables),
      startup: {
        user: config?.User ?? "",
        entrypoint: config?.Entrypoint ?? [],
        command: config?.Cmd ?? [],
        workdir: config?.WorkingDir ?? "",
      },
    }),
  );
}
