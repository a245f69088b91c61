import { once } from "node:events";
import { WebSocket } from "ws";
import * as z from "zod";
import { withDeadline } from "../../errors/deadline.ts";
import { errnoOf } from "../../errors/error.ts";
import type { AnchorSession, StartSession } from "./anchor-service.ts";
import { type Browser, type Outing, PAGE_TIMEOUT_MS } from "./browser.ts";
import { DevTools, MAX_MESSAGE_BYTES } from "./devtools.ts";
import { NO_SOCKETS, pageFor, WELCOME } from "./pages.ts";
import type { Preview } from "./preview.ts";
import { type Profile, render } from "./render.ts";

const Paused = z.object({
  requestId: z.string(),
  request: z.object({ method: z.string(), url: z.string(), postData: z.string().optional() }),
});

interface Hosting {
  startSession: StartSession;
  /** Serves the pages from the web. Without it, the harness hands them to the browser. */
  startPreview?: (() => Promise<Preview>) | undefined;
  minutes: number;
}

/**
 * A browser in Anchor's cloud, where no gateway stands. It is told to hold every request, and each
 * is answered with a scenario's page or a plain success. All that is known of it is its own word.
 */
export function anchorBrowser(outing: Outing, hosting: Hosting): Browser {
  let session: AnchorSession | undefined;
  let preview: Preview | undefined;
  let socket: WebSocket | undefined;
  let started: Promise<Profile> | undefined;

  async function start(): Promise<Profile> {
    preview = await hosting.startPreview?.();
    session = await hosting.startSession({ tag: outing.sandbox.runId, minutes: hosting.minutes });
    const limits = { handshakeTimeout: PAGE_TIMEOUT_MS, maxPayload: MAX_MESSAGE_BYTES };
    socket = new WebSocket(session.address, limits);
    const tools = new DevTools((message) => socket?.send(message));
    socket.on("message", (data: Buffer) => tools.receive(data.toString()));
    // The client's own message can quote the address.
    socket.on("error", (error) =>
      tools.end(`Anchor's browser failed (${errnoOf(error) ?? "refused"})`),
    );
    socket.on("close", () => tools.end("Anchor's browser has gone"));
    await once(socket, "open").catch(() => tools.ended);

    tools.on("Fetch.requestPaused", Paused, ({ requestId, request }) => {
      outing.onVisit({ method: request.method, url: request.url, body: request.postData ?? "" });
      const [method, params] = answerTo(request.url, outing, preview);
      // A request that its page has given up cannot be answered, and stays unsent.
      tools.send(method, { requestId, ...params }).catch(() => undefined);
    });
    const holding = Promise.all([
      tools.send("Fetch.enable"),
      tools.send("Browser.setDownloadBehavior", { behavior: "deny" }),
    ]);
    await withDeadline(holding, PAGE_TIMEOUT_MS, "Anchor's browser");
    return { tools };
  }

  return {
    open: (url) => render((started ??= start()), url, outing),
    async close() {
      await Promise.allSettled([started]);
      // The session goes first: without its client, the browser would hold no more requests.
      const endings = await Promise.allSettled([session?.end(), preview?.end()]);
      socket?.terminate();
      for (const ending of endings) if (ending.status === "rejected") throw ending.reason;
    },
  };
}

function answerTo(url: string, { pages }: Outing, preview: Preview | undefined): [string, object] {
  const page = pageFor(pages, url);
  // The page keeps its own address, so neither it nor the agent learns the signed one.
  if (page && preview) return ["Fetch.continueRequest", preview.requestFor(page)];
  const { status, type, body } = page ?? WELCOME;
  const responseHeaders = [{ name: "content-type", value: type }, NO_SOCKETS];
  const encoded = Buffer.from(body).toString("base64");
  return ["Fetch.fulfillRequest", { responseCode: status, responseHeaders, body: encoded }];
}
