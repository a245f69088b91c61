import { once } from "node:events";
import { WebSocket } from "ws";
import { withDeadline } from "../../errors/deadline.ts";
import { errnoOf } from "../../errors/error.ts";
import type { AnchorSession, StartSession } from "./anchor-service.ts";
import { type Browser, type Outing, PAGE_TIMEOUT_MS } from "./browser.ts";
import { DevTools, MAX_MESSAGE_BYTES } from "./devtools.ts";
import { answerRequests } from "./held-requests.ts";
import type { Preview } from "./preview.ts";
import { type Profile, render } from "./render.ts";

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

    answerRequests(tools, outing, preview);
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
