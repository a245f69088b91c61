import { setTimeout as sleep } from "node:timers/promises";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import { importOptional } from "../../host/optional.ts";
import { SECOND } from "../../manifest/units.ts";
import { type Env, optional, required } from "../endpoints/credentials.ts";
import { endpointAt, withoutSecrets } from "../endpoints/endpoint.ts";
import { EndpointError } from "../endpoints/failure.ts";
import { guardedFetch } from "../endpoints/fetch.ts";
import { type Patience, withRetries } from "../endpoints/retry.ts";

const DEFAULT_URL = "https://api.anchorbrowser.io";
const CONFIRMATIONS = 10;
/** Anchor does not publish its states. One that is not known to be an end is not taken for one. */
const ENDED = /^(completed|terminated|ended|closed|stopped|deleted|failed|expired|timeout)$/i;

/** What is used of `anchorbrowser`, which is not installed to be compiled against. */
interface Client {
  sessions: {
    create(body: object): Promise<{ data?: { id?: string; cdp_url?: string } }>;
    delete(id: string): Promise<unknown>;
    all: {
      status(): Promise<{
        data?: { count?: number; items?: { session_id: string; status: string }[] };
      }>;
    };
  };
}
type Package = { Anchorbrowser: new (options: object) => Client };

export interface AnchorSession {
  /** It holds the key, so it is never shown. */
  address: string;
  /** Resolves once Anchor no longer has the session running. */
  end(): Promise<void>;
}

export type StartSession = (options: { tag: string; minutes: number }) => Promise<AnchorSession>;

/** Checks the key, the address and the package. Nothing is called. */
export async function connectAnchor(
  { env, home }: { env: Env; home: string },
  { retries, timeoutMs }: Patience,
): Promise<StartSession> {
  const apiKey = required(env, "ANCHORBROWSER_API_KEY");
  const given = optional(env, "ANCHORBROWSER_BASE_URL") ?? DEFAULT_URL;
  const { url } = endpointAt(given, "$ANCHORBROWSER_BASE_URL", [apiKey]);
  const [{ Anchorbrowser }] = await importOptional<[Package]>(["anchorbrowser"], {
    feature: "--browser anchor",
    home,
  });
  // The key has to survive in a session's address, so it is removed from errors only.
  const fetch = guardedFetch({ url, secrets: [] }, timeoutMs);
  const { sessions } = new Anchorbrowser({
    apiKey,
    baseURL: url,
    fetch,
    maxRetries: 0,
    logLevel: "off",
  });

  const call = async <T>(request: () => Promise<T>, isRepeatable: boolean): Promise<T> => {
    const attempt = (): Promise<T> =>
      request().catch((error: unknown) => {
        const cause = error instanceof Error && error.cause ? error.cause : error;
        const wasTurnedAway = cause instanceof EndpointError && cause.failure === "rate-limited";
        throw isRepeatable || wasTurnedAway ? cause : new Error(messageOf(cause));
      });
    return withRetries(attempt, retries).catch((error: unknown) => {
      throw new FumehoodError(
        "harness-fault",
        withoutSecrets(`Anchor: ${messageOf(error)}`, [apiKey]),
      );
    });
  };

  const end = async (id: string): Promise<void> => {
    // Whatever this answers, the list decides.
    const refusal = await call(() => sessions.delete(id), true).then(() => "", messageOf);
    for (let look = 1; look <= CONFIRMATIONS; look++) {
      const { data } = await call(() => sessions.all.status(), true);
      const own = data?.items?.find((it) => it.session_id === id);
      // Both fields are optional, and only a whole list shows that a session is not in it.
      const isWhole = data?.items ? data.items.length >= (data.count ?? 0) : data?.count === 0;
      if (own ? ENDED.test(own.status) : isWhole) return;
      await sleep((look * SECOND) / 10);
    }
    throw new FumehoodError("harness-fault", `Anchor's session ${id} has not ended. ${refusal}`, {
      hint: "It ends at its time limit, or in Anchor's dashboard.",
    });
  };

  return async ({ tag, minutes }) => {
    const [on, off] = [{ active: true }, { active: false }];
    const settings = {
      session: {
        ...{ tags: [tag], recording: off, live_view: { read_only: true } },
        timeout: { max_duration: minutes, idle_timeout: 1 },
      },
      // A blocker would change the page under test.
      browser: { headless: on, adblock: off, popup_blocker: off },
    };
    // A request that failed may have started a browser, and a second try would start another.
    const { id, cdp_url: address } =
      (await call(() => sessions.create(settings), false)).data ?? {};
    if (
      id &&
      address &&
      /^(wss:\/\/|ws:\/\/127\.0\.0\.1[:/])/.test(address) &&
      URL.canParse(address)
    ) {
      return { address, end: () => end(id) };
    }
    if (id) await end(id);
    throw new FumehoodError("harness-fault", "Anchor gave no session with a secure address");
  };
}
