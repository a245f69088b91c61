import { createHash } from "node:crypto";
import { open, rm, writeFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { FumehoodError } from "../../errors/error.ts";
import { chunksOf, openRegular } from "../../evidence/bundle.ts";
import type { ArchiveSettings } from "../backends.ts";
import { OWNER_ONLY } from "../home.ts";
import { type Chunks, type Request, send } from "./request.ts";

const [NOT_FOUND, ALREADY_THERE] = [404, 412];

/** The three calls of the S3 API that an archive needs. Keys hold nothing that needs escaping. */
export class Bucket {
  readonly #settings: ArchiveSettings;
  readonly #signal: AbortSignal | undefined;

  constructor(settings: ArchiveSettings, signal?: AbortSignal) {
    this.#settings = settings;
    this.#signal = signal;
  }

  /** Never replaces an object. One that is there already must have the same bytes. */
  async put(key: string, path: string): Promise<void> {
    const url = this.#urlOf(key);
    const file = await openRegular(path);
    if (!file) throw new FumehoodError("file-not-found", `${path} has gone`);
    try {
      const [digest, md5] = await digestsOf(chunksOf(file));
      const headers = {
        "content-length": String(file.size),
        // The server checks both. A bucket with Object Lock demands the second.
        "x-amz-content-sha256": digest,
        "content-md5": md5,
        "if-none-match": "*",
      };
      const put = { url, headers, body: () => chunksOf(file), expect: ALREADY_THERE, read: text };
      if ((await this.#send({ method: "PUT", ...put })) !== null) return;
      const stored = await this.#send({ method: "GET", url, read: digestsOf });
      if (stored?.[0] === digest) return;
      throw new FumehoodError("bad-bundle", `${url} is there already, with other bytes`, {
        hint: "One of the two was changed, or another home uses this prefix. Run: fumehood audit",
      });
    } finally {
      await file.handle.close();
    }
  }

  /** False if there is no such object. `path` must be new. */
  async get(key: string, path: string): Promise<boolean> {
    const read = (body: Chunks): Promise<void> => save(body, path);
    const url = this.#urlOf(key);
    return (await this.#send({ method: "GET", url, expect: NOT_FOUND, read })) !== null;
  }

  /** The names of the objects in a folder, of those that are plain words. */
  async *list(folder: string): AsyncGenerator<string> {
    const { origin, pathname } = new URL(this.#urlOf(`${folder}/`));
    const parts = pathname.slice(1).split("/");
    const bucket = this.#settings.bucketIn === "path" ? parts.shift() : "";
    const prefix = parts.join("/");
    for (let after = prefix; ;) {
      const query = new URLSearchParams({ "list-type": "2", prefix, "start-after": after });
      const url = `${origin}/${bucket}?${query.toString()}`;
      const page = (await this.#send({ method: "GET", url, read: text })) ?? "";
      const keys = [...page.matchAll(/<Key>([^<]*)<\/Key>/g)].map(([, key = ""]) => key);
      yield* keys.map((key) => key.slice(prefix.length)).filter((name) => /^\w+$/.test(name));
      const last = keys.at(-1) ?? "";
      if (!page.includes("<IsTruncated>true") || last <= after) return;
      after = last;
    }
  }

  #urlOf(key: string): string {
    return `${this.#settings.url}/${key}`;
  }

  #send<T>(request: Request<T>): Promise<T | null> {
    return send(request, this.#settings, this.#signal);
  }
}

/** Makes a new file, and leaves none if the chunks break off. */
async function save(chunks: Chunks, path: string): Promise<void> {
  const file = await open(path, "wx", OWNER_ONLY.file);
  try {
    await writeFile(file, chunks);
  } catch (error) {
    await rm(path);
    throw error;
  } finally {
    await file.close();
  }
}

async function digestsOf(chunks: Chunks): Promise<[sha256: string, md5: string]> {
  const [strong, weak] = [createHash("sha256"), createHash("md5")];
  for await (const chunk of chunks) for (const hash of [strong, weak]) hash.update(chunk);
  return [strong.digest("hex"), weak.digest("base64")];
}
