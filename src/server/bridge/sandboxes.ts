import { FumehoodError } from "../../errors/error.ts";
import { loadAsWritten } from "../../manifest/as-written.ts";
import type { ManifestInput } from "../../manifest/schema.ts";
import { Sandbox } from "../../sdk/sandbox.ts";
import { Home } from "../../store/home.ts";
import { Images } from "./images.ts";
import type { Request } from "./requests.ts";

export interface Answer {
  result?: unknown;
  bytes?: Uint8Array[];
}

interface Call {
  id: number;
  bytes: Buffer;
  signal: AbortSignal;
  onOutput: (stream: "stdout" | "stderr", text: string) => Promise<void>;
}

/** What one client of the bridge has started. */
export class Sandboxes {
  readonly #images: Images;
  readonly #held = new Map<number, Sandbox>();

  constructor(helper: string) {
    this.#images = new Images(helper);
  }

  async perform(request: Exclude<Request, { method: "cancel" }>, call: Call): Promise<Answer> {
    if ("sandbox" in request) return this.#inSandbox(request, call);
    switch (request.method) {
      case "environment":
        // Secrets and the home are read from here, so it follows the client's own.
        for (const name of Object.keys(process.env)) {
          if (!(name in request.variables)) delete process.env[name];
        }
        Object.assign(process.env, request.variables);
        return {};
      case "load": {
        const { manifest, directory } = await loadAsWritten(request.file);
        return { result: { manifest, directory } };
      }
      case "image":
        return { result: await this.#images.startupOf(new Home(), request) };
      case "create": {
        const [home, { directory }] = [new Home(), request];
        const options = { home: home.path, directory, signal: call.signal };
        const box = await Sandbox.create(request.manifest as ManifestInput, options);
        this.#held.set(call.id, box);
        const [{ runId }, services] = [box, [...box.services.keys()]];
        return { result: { sandbox: call.id, runId, bundle: home.bundle(runId), services } };
      }
      case "quit":
        await Promise.allSettled([...this.#held.keys()].map((id) => this.discard(id)));
        return {};
    }
  }

  async discard(id: number): Promise<void> {
    await this.#held.get(id)?.close();
    this.#held.delete(id);
  }

  async killAll(reason: string): Promise<void> {
    await Promise.allSettled([...this.#held.values()].map((box) => box.kill(reason)));
  }

  async #inSandbox(request: Extract<Request, { sandbox: number }>, call: Call): Promise<Answer> {
    const box = this.#held.get(request.sandbox);
    if (!box) throw new FumehoodError("not-running", "the sandbox is closed");
    const service = "service" in request ? request.service : undefined;
    const inside = service === undefined ? box : box.services.get(service);
    if (!inside) throw new FumehoodError("bad-usage", `the run has no service ${service}`);
    switch (request.method) {
      case "run": {
        const { command, cwd, env, timeoutMs, maxOutputBytes, follow } = request;
        const {
          stdoutBytes,
          stderrBytes,
          stdout: _,
          stderr: __,
          ...result
        } = await inside.commands.run(command, {
          ...{ cwd, env, timeoutMs, maxOutputBytes, stdin: call.bytes, signal: call.signal },
          onStdout: follow ? (text) => call.onOutput("stdout", text) : undefined,
          onStderr: follow ? (text) => call.onOutput("stderr", text) : undefined,
        });
        return { result, bytes: [stdoutBytes, stderrBytes] };
      }
      case "read": {
        const { path, maxBytes } = request;
        return { bytes: [await inside.files.read(path, { format: "bytes", maxBytes })] };
      }
      case "write":
        return { result: await inside.files.write(request.path, call.bytes) };
      case "list":
        return { result: await inside.files.list(request.path) };
      case "narrow":
        return { result: await box.narrow(request.keep) };
      case "close":
      case "kill": {
        const ending = request.method === "kill" ? box.kill(request.reason) : box.close();
        return { result: await ending.finally(() => this.#held.delete(request.sandbox)) };
      }
    }
  }
}
