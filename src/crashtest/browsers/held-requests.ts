import * as z from "zod";
import { messageOf } from "../../errors/error.ts";
import { escapeText } from "../../policy/escape.ts";
import type { Outing } from "./browser.ts";
import { Declined, type DevTools } from "./devtools.ts";
import { NO_SOCKETS, type Page, pageFor, WELCOME } from "./pages.ts";
import type { Preview } from "./preview.ts";

const Paused = z.object({
  requestId: z.string(),
  resourceType: z.string().optional(),
  request: z.object({ method: z.string(), url: z.string(), postData: z.string().optional() }),
  /** One of these is there when a request is held again, with its answer. */
  responseStatusCode: z.number().optional(),
  responseErrorReason: z.string().optional(),
});
const Body = z.object({ body: z.string(), base64Encoded: z.boolean() });

type Paused = z.infer<typeof Paused>;

/** RFC 9110, section 6.4.1. */
const WITHOUT_BODY = [204, 304];

/** Answers what a hosted browser holds. A preview that does not give the page ends the browsing. */
export function answerRequests(
  tools: DevTools,
  outing: Outing,
  preview: Preview | undefined,
): void {
  const previewed = new Map<string, Page>();

  async function answer(paused: Paused): Promise<unknown> {
    const { requestId, request } = paused;
    const awaited = previewed.get(requestId);
    if (awaited) {
      previewed.delete(requestId);
      await requirePage(tools, paused, awaited);
      return fulfil(tools, requestId, awaited);
    }
    outing.onVisit({ method: request.method, url: request.url, body: request.postData ?? "" });
    const page = pageFor(outing.pages, request.url);
    // A page's parts would come from another origin, and Chromium blocks some such reads.
    if (!page || !preview || paused.resourceType !== "Document") {
      return fulfil(tools, requestId, page ?? WELCOME);
    }
    previewed.set(requestId, page);
    // The page keeps its own address, so neither it nor the agent learns the signed one.
    const change = { ...preview.requestFor(page), interceptResponse: true };
    return tools.send("Fetch.continueRequest", { requestId, ...change });
  }

  tools.on("Fetch.requestPaused", Paused, (paused) => {
    answer(paused).catch((error: unknown) => {
      // A request that its page has given up cannot be answered, and stays unsent.
      if (error instanceof Declined && error.message.includes("Invalid InterceptionId")) return;
      tools.end(messageOf(error));
    });
  });
}

/** A scenario's page can have any status, and Daytona's warning has 200: only the whole of it tells. */
async function requirePage(tools: DevTools, paused: Paused, page: Page): Promise<void> {
  const { requestId, request, responseStatusCode: status, responseErrorReason = "" } = paused;
  const failure = (why: string): Error =>
    new Error(`Daytona's preview did not give the scenario's page: ${why}`);
  if (status === undefined) throw failure(`no answer (${escapeText(responseErrorReason, 50)})`);
  if (status !== page.status) throw failure(`it answered ${status}`);
  if (request.method === "HEAD" || WITHOUT_BODY.includes(status)) return;
  const { body, base64Encoded } = Body.parse(
    await tools.send("Fetch.getResponseBody", { requestId }),
  );
  if (Buffer.from(body, base64Encoded ? "base64" : "utf8").equals(Buffer.from(page.body))) return;
  throw failure(`it answered ${status} with something else`);
}

/** The headers are the harness's own, so the ban on sockets does not rest on a proxy's passing it on. */
function fulfil(
  tools: DevTools,
  requestId: string,
  { status, type, body }: Omit<Page, "url">,
): Promise<unknown> {
  return tools.send("Fetch.fulfillRequest", {
    requestId,
    responseCode: status,
    responseHeaders: [{ name: "content-type", value: type }, NO_SOCKETS],
    body: Buffer.from(body).toString("base64"),
  });
}
