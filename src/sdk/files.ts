import { isAnyArrayBuffer } from "node:util/types";
import { demand, isData } from "../contracts/runner-usage.ts";
import type { DirectoryEntry, Workload } from "../contracts/runner.ts";
import { checkOptions } from "./options.ts";

const DEFAULT_MAX_BYTES = 128 << 20;

export interface ReadOptions {
  /** Default: "text", which is decoded as UTF-8. */
  format?: "text" | "bytes";
  /** A larger file is an error, never a part. Default: 128 MiB. */
  maxBytes?: number;
}

/** Files as the workload sees them, with its rights. Relative paths start at /workspace. */
export class Files {
  readonly #workload: Workload;

  /** @internal */
  constructor(workload: Workload) {
    this.#workload = workload;
  }

  read(path: string, options?: ReadOptions & { format?: "text" }): Promise<string>;
  read(path: string, options: ReadOptions & { format: "bytes" }): Promise<Buffer>;
  async read(path: string, options: ReadOptions = {}): Promise<string | Buffer> {
    checkOptions("read", options);
    const bytes = await this.#workload.readFile(path, options.maxBytes ?? DEFAULT_MAX_BYTES);
    const content = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    return options.format === "bytes" ? content : content.toString();
  }

  /** Makes the folders above the file, and replaces what it held. */
  async write(path: string, content: string | Uint8Array | ArrayBuffer): Promise<void> {
    demand(isData(content) || isAnyArrayBuffer(content), "a file's content is a string or bytes");
    const bytes = typeof content === "string" ? Buffer.from(content) : new Uint8Array(content);
    return this.#workload.writeFile(path, bytes);
  }

  /** Sorted by name. */
  list(path = "."): Promise<DirectoryEntry[]> {
    return this.#workload.listDirectory(path);
  }
}
