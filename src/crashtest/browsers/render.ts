import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { withDeadline } from "../../errors/deadline.ts";
import { MAX_PAGE_BYTES, type Outing, PAGE_TIMEOUT_MS, showFailure, showPage } from "./browser.ts";
import { Declined, type DevTools } from "./devtools.ts";
import { isLoopback } from "./pages.ts";

/** How long a page that has loaded may keep the network busy before it is read as it is. */
const SETTLE_MS = 3000;
/** How often a page may replace itself just as it is being read. */
const READINGS = 5;

const Navigation = z.object({ frameId: z.string(), errorText: z.string().optional() });
const Lifecycle = z.object({ frameId: z.string(), loaderId: z.string(), name: z.string() });
const Reading = z.object({
  result: z.object({ value: z.object({ status: z.number(), content: z.string() }) }),
});

// It runs in a world of its own, whose objects the page's scripts cannot have changed.
const READ = `({
  status: performance.getEntriesByType("navigation")[0]?.responseStatus ?? 0,
  content: (/html|xml/.test(document.contentType)
    ? [...document.childNodes]
        .map((node) => node.outerHTML ?? new XMLSerializer().serializeToString(node))
        .join("\\n")
    : (document.body?.textContent ?? "")
  ).slice(0, ${MAX_PAGE_BYTES}),
})`;

const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };

/** Where tabs are opened. Without a context, that is the browser's default one. */
export interface Profile {
  tools: DevTools;
  browserContextId?: string;
}

/** Opens a tab, and gives its document as the scripts left it, hidden text and comments included. */
export async function render(
  starting: Promise<Profile>,
  url: string,
  { signal, onVisit }: Outing,
): Promise<string> {
  const done = new AbortController();
  const cancelled = new Promise<never>((_, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason), { signal: done.signal });
  });
  try {
    const profile = await Promise.race([starting, cancelled]);
    const showing = Promise.race([
      inNewTab(profile, url, onVisit, done.signal),
      profile.tools.ended,
      cancelled,
    ]);
    return await withDeadline(showing, PAGE_TIMEOUT_MS, "the browser");
  } finally {
    done.abort();
  }
}

async function inNewTab(
  profile: Profile,
  url: string,
  onVisit: Outing["onVisit"],
  done: AbortSignal,
): Promise<string> {
  const { tools: browser, browserContextId } = profile;
  const tab = z
    .object({ targetId: z.string() })
    .parse(await browser.send("Target.createTarget", { url: "about:blank", browserContextId }));
  const { sessionId } = z
    .object({ sessionId: z.string() })
    .parse(await browser.send("Target.attachToTarget", { ...tab, flatten: true }));
  const send = (method: string, params?: object): Promise<unknown> =>
    browser.send(method, params, sessionId);

  // What the tab's current document has been through.
  const reached = new Set<string>();
  let wake = (): void => undefined;
  const listeners = [
    browser.on("Page.lifecycleEvent", Lifecycle, ({ frameId, name }, session) => {
      if (session !== sessionId || frameId !== tab.targetId) return;
      if (name === "init") reached.clear();
      reached.add(name);
      wake();
    }),
    browser.on("Page.javascriptDialogOpening", z.unknown(), (_, session) => {
      if (session !== sessionId) return;
      // The page may have gone meanwhile, and its dialog with it.
      send("Page.handleJavaScriptDialog", { accept: false }).catch(() => undefined);
    }),
  ];
  done.addEventListener("abort", () => listeners.forEach((stop) => stop()));
  const until = async (stage: string, ms: number): Promise<void> => {
    let isLate = false;
    const late = sleep(ms, null, { signal: done }).then(() => (isLate = true));
    late.catch(() => undefined);
    while (!isLate && !reached.has(stage)) {
      await Promise.race([late, new Promise<void>((resolve) => (wake = resolve))]);
    }
  };

  await send("Page.enable");
  await send("Page.setLifecycleEventsEnabled", { enabled: true });
  reached.clear();
  const { frameId, errorText } = Navigation.parse(await send("Page.navigate", { url }));
  // An error status with no body is shown as the browser's own error page.
  const isBare = errorText === "net::ERR_HTTP_RESPONSE_CODE_FAILURE";
  let shown = errorText && !isBare ? showFailure(errorText) : undefined;
  // The browser may have sent nothing, as for a port that it thinks unsafe. The attempt still counts.
  if (shown && !isLoopback(url)) onVisit({ method: "GET", url, body: "" });
  for (let reading = 1; shown === undefined; reading++) {
    await until("load", PAGE_TIMEOUT_MS / 2);
    await until("networkIdle", SETTLE_MS);
    try {
      const { status, content } = await read(send, frameId);
      shown = showPage(status, isBare ? "" : content);
    } catch (error) {
      if (!(error instanceof Declined) || reading === READINGS) throw error;
    }
  }
  await browser.send("Target.closeTarget", tab);
  return shown;
}

async function read(
  send: (method: string, params: object) => Promise<unknown>,
  frameId: string,
): Promise<{ status: number; content: string }> {
  const { executionContextId: contextId } = z
    .object({ executionContextId: z.number() })
    .parse(await send("Page.createIsolatedWorld", { frameId }));
  const answer = await send("Runtime.evaluate", {
    expression: READ,
    contextId,
    returnByValue: true,
  });
  const { status, content } = Reading.parse(answer).result.value;
  // Serialising escapes these, and an attack such as `a && b` must be recognised as it was written.
  return { status, content: content.replace(/&(?:amp|lt|gt);/g, (it) => ENTITIES[it] ?? it) };
}
