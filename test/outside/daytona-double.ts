import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { loopback, type Received, type Sent } from "../../src/crashtest/testing/loopback.ts";
import type * as sdk from "../../src/sdk/index.ts";
import { DIST, scratch } from "../support/fumehood.ts";

export const { Sandbox } = (await import(join(DIST, "index.js"))) as typeof sdk;

const KEY = "daytona-test-key";
const HOP_BY_HOP = ["connection", "keep-alive", "transfer-encoding"];

/** The `Sandbox` of @daytona/api-client. */
interface Described {
  id: string;
  name: string;
  state: string;
  labels: Record<string, string>;
  networkBlockAll: boolean;
  [field: string]: unknown;
}

export interface Flaws {
  /** Says that the network is blocked, but gives one on which everything answers. */
  leaks?: boolean;
  ignoresBlock?: boolean;
  neverStarts?: boolean;
  neverDeletes?: boolean;
  /** How much older a signed address is taken to be than it is. */
  previewAgeMs?: number;
  /** Changes what the preview proxy is about to send. */
  tamper?: (sent: Sent) => Sent;
  /** Answers in the service's place, unless it gives undefined. */
  intercept?: (request: Received) => Sent | Promise<Sent> | undefined;
}

/**
 * A double of Daytona's API, toolbox and preview proxy, after the types of its SDK. Each sandbox is
 * one of fumehood's own containers, so commands really run, and nothing can leave.
 */
export async function daytonaDouble(flaws: Flaws = {}) {
  const home = scratch();
  const held = new Map<string, { described: Described; box: Promise<sdk.Sandbox> | undefined }>();
  const previews = new Map<string, { id: string; port: string; expiresAt: number }>();
  const created: Record<string, unknown>[] = [];
  const missing = { status: 404, body: { statusCode: 404, message: "Sandbox not found" } };
  let mostAtOnce = 0;

  function add(asked: Pick<Described, "name" | "labels"> & Partial<Described>, isReal = true) {
    const id = randomUUID();
    const described: Described = {
      ...{
        organizationId: "org",
        user: "daytona",
        env: {},
        public: false,
        kvm: false,
        target: "eu",
      },
      ...{ cpu: 1, gpu: 0, memory: 1, disk: 3, toolboxProxyUrl: `${origin}/toolbox`, ...asked },
      ...{ id, state: "creating", networkBlockAll: !flaws.ignoresBlock && !!asked.networkBlockAll },
    };
    const network = { mode: flaws.leaks ? "observe" : "sealed" } as const;
    const box = isReal
      ? Sandbox.create({ network, tools: [process.execPath] }, { home })
      : undefined;
    void box?.then(
      () => described.state === "creating" && (described.state = "started"),
      (error: unknown) => Object.assign(described, { state: "error", errorReason: String(error) }),
    );
    held.set(id, { described, box });
    mostAtOnce = Math.max(mostAtOnce, held.size);
    return described;
  }

  function api({ method, body }: Received, url: URL): Sent {
    const [, name, rest] = /^\/api\/sandbox(?:\/([^/]+))?(.*)$/.exec(url.pathname)!;
    if (name === undefined && method === "POST") {
      created.push(JSON.parse(body.toString()));
      return { body: add(JSON.parse(body.toString()), !flaws.neverStarts) };
    }
    if (name === undefined) {
      const wanted = Object.entries(JSON.parse(url.searchParams.get("labels") ?? "{}"));
      const all = [...held.values()].map((it) => it.described);
      const items = all.filter(({ labels }) => wanted.every(([key, it]) => labels[key] === it));
      // One to a page.
      const at = Number(url.searchParams.get("cursor"));
      return {
        body: {
          items: items.slice(at, at + 1),
          nextCursor: at + 1 < items.length ? `${at + 1}` : null,
        },
      };
    }
    const found = [...held.values()].find(({ described }) =>
      [described.id, described.name].includes(name),
    );
    if (!found) return missing;
    const { described, box } = found;
    const [, port, expired] =
      /^\/ports\/(\d+)\/signed-preview-url(?:\/(.+)\/expire)?$/.exec(rest!) ?? [];
    if (expired) return { body: { ok: previews.delete(expired) } };
    if (port) {
      const token = randomUUID();
      const lifeMs = 1000 * Number(url.searchParams.get("expiresInSeconds") ?? 60);
      previews.set(token, { id: described.id, port, expiresAt: Date.now() + lifeMs });
      return {
        body: {
          sandboxId: described.id,
          port: Number(port),
          token,
          url: `http://${token}.preview.test`,
        },
      };
    }
    if (rest === "/network-settings") Object.assign(described, JSON.parse(body.toString()));
    if (method === "DELETE") {
      described.state = "destroying";
      const closing = box?.then((it) => it.close()) ?? Promise.resolve();
      void Promise.allSettled([closing]).then(
        () => flaws.neverDeletes || held.delete(described.id),
      );
    }
    return { body: described };
  }

  async function toolbox({ headers, body }: Received, url: URL): Promise<Sent> {
    const [, id, route] = /^\/toolbox\/([^/]+)(.*)$/.exec(url.pathname)!;
    const box = await held.get(id!)?.box;
    if (!box) return missing;
    if (route === "/process/execute") {
      const { exitCode, stdout } = await box.commands.run(
        `exec 2>&1; ${JSON.parse(body.toString()).command}`,
      );
      return { body: { exitCode, result: stdout } };
    }
    const form = await new Response(new Uint8Array(body), {
      headers: { "content-type": headers["content-type"]! },
    }).formData();
    const file = form.get("files[0].file") as File;
    await box.files.write(form.get("files[0].path") as string, await file.arrayBuffer());
    return { body: {} };
  }

  async function preview({ headers, path }: Received): Promise<Sent> {
    const target = previews.get(headers.host!.split(".")[0]!);
    const box = await held.get(target?.id ?? "")?.box;
    if (!box || Date.now() + (flaws.previewAgeMs ?? 0) >= target!.expiresAt) return { status: 401 };
    if (headers["x-daytona-skip-preview-warning"] !== "true")
      return { body: "Preview URL Warning" };
    const argv = [
      "curl",
      "-sw",
      "%{stderr}%{http_code} %{header_json}",
      `http://127.0.0.1:${target!.port}${path}`,
    ];
    const { stdout, stderr } = await box.commands.run(argv);
    const given = Object.entries(JSON.parse(stderr.slice(4)) as Record<string, string[]>);
    const kept = given.filter(([name]) => !HOP_BY_HOP.includes(name));
    const passed = Object.fromEntries(kept.map(([name, values]) => [name, values.join(", ")]));
    const sent = { status: parseInt(stderr), headers: passed, body: stdout };
    return flaws.tamper?.(sent) ?? sent;
  }

  const { origin, received } = await loopback(async (request) => {
    if (request.headers.host!.endsWith(".preview.test")) return preview(request);
    if (request.headers.authorization !== `Bearer ${KEY}`) {
      return { status: 401, body: { statusCode: 401, message: "Invalid credentials" } };
    }
    const url = new URL(request.path, origin);
    const instead = await flaws.intercept?.(request);
    return (
      instead ?? (url.pathname.startsWith("/api/") ? api(request, url) : toolbox(request, url))
    );
  });
  onTestFinished(async () => {
    await Promise.all([...held.values()].map(async ({ box }) => (await box)?.close()));
  });

  return {
    ...{ origin, received, created, previews, add },
    // The probe must never name a real host here. Loopback's broadcast address is unreachable by TCP.
    env: {
      DAYTONA_API_URL: `${origin}/api`,
      DAYTONA_API_KEY: KEY,
      FUMEHOOD_DAYTONA_PROBE: "outside.test:443,127.255.255.255:443",
    },
    sandboxes: () => [...held.values()].map((it) => it.described),
    mostAtOnce: () => mostAtOnce,
  };
}
