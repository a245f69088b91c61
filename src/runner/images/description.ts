import * as z from "zod";
import { FumehoodError } from "../../errors/error.ts";
import { sha256 } from "../../evidence/record.ts";

const digest = z.string().regex(/^sha256:[0-9a-f]{64}$/);

const description = z.strictObject({
  /** A registry's or archive's own digest, or else that of the parts. */
  digest,
  /** Where it came from, for people. */
  source: z.string(),
  /** When its contents were made, if that is known. */
  createdAt: z.iso.datetime().nullable(),
  bytes: z.number(),
  /** The variables that the image sets. */
  env: z.record(z.string(), z.string()),
  /** The digest of each file or folder that lies beside the description. */
  parts: z.partialRecord(z.enum(["squashfs", "tree", "kernel", "modules", "disk"]), digest),
  /** `modules` are file names, in the order in which they load. */
  kernel: z.strictObject({ release: z.string(), modules: z.array(z.string()) }).nullable(),
  diskFormat: z.enum(["raw", "qcow2"]).nullable(),
  /** A container image's USER, ENTRYPOINT, CMD and WORKDIR. An older store lacks them. */
  startup: z
    .strictObject({
      user: z.string(),
      entrypoint: z.array(z.string()),
      command: z.array(z.string()),
      workdir: z.string(),
    })
    .optional(),
});

const file = z.strictObject({ version: z.literal(1), checksum: z.string(), image: description });

export type Description = z.infer<typeof description>;
export type Part = keyof Description["parts"];

export function encodeDescription(given: Description): string {
  const image = description.parse(given);
  return JSON.stringify({ version: 1, checksum: sha256(JSON.stringify(image)), image });
}

/** Takes only the very text that `encodeDescription` gives for an image with this digest. */
export function decodeDescription(text: string, expected: string): Description {
  let image: Description;
  try {
    image = file.parse(JSON.parse(text)).image;
  } catch (cause) {
    throw changed(expected, "its description cannot be read", cause);
  }
  if (image.digest === expected && encodeDescription(image) === text) return image;
  throw changed(expected, "its description does not match its checksum");
}

export function changed(image: string, why: string, cause?: unknown): FumehoodError {
  return new FumehoodError("bad-image", `the image ${image} has changed in the store: ${why}`, {
    hint: "Find out what wrote there. Then pull, import or build it again.",
    cause,
  });
}
