import { setTimeout as sleep } from "node:timers/promises";
import { FumehoodError, messageOf } from "../../errors/error.ts";
import { importOptional } from "../../host/optional.ts";
import { MINUTE, SECOND } from "../../manifest/units.ts";
import { escapeText } from "../../policy/escape.ts";
import { refuseDotenv } from "./dotenv.ts";
import type { Client, CreateParams, Package, RemoteSandbox, ServiceError } from "./sdk.ts";

const DEFAULT_URL = "https://app.daytona.io/api";
const SECURE =
  /^(https:\/\/[^\s@?#]+|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(\/[^\s?#]*)?)$/;
const LABEL = "fumehood.run";
const GONE = "Daytona has no sandbox with its id, its name or its label";
const NEVER_CAME = "the request for a sandbox got no clear answer, and one may yet come";
const LONGEST_WAIT_MS = 20 * SECOND;

export const PATIENCE = {
  /** The SDK's own default is a day. */
  requestMs: 30 * SECOND,
  createMs: 3 * MINUTE,
  deleteMs: MINUTE,
  /** How long after a request with no clear answer a sandbox is watched for. */
  settleMs: 45 * SECOND,
  /** The first pause between tries. Each is twice the last. */
  pauseMs: 250,
  tries: 5,
};

export type Env = Readonly<Record<string, string | undefined>>;

const statusOf = (error: unknown): number | undefined => (error as ServiceError | null)?.statusCode;
const nameOf = (runId: string): string => `fumehood-${runId}`;

/** A request that failed. Its cause is not kept, since that holds the key. */
export class ServiceFailure extends FumehoodError {
  /** False if the service may have acted on the request, or may yet. */
  readonly wasTurnedDown: boolean;

  constructor(status: number | undefined, said: string) {
    const wasTurnedDown = status !== undefined && status < 500 && status !== 408;
    const isOurs = wasTurnedDown && status !== 429;
    const message = status ? `Daytona answered ${status}: ${said}` : `Daytona: ${said}`;
    super(isOurs ? "refused" : "harness-fault", message, {
      hint: isOurs
        ? "Check $DAYTONA_API_KEY, the account's quota and the snapshot's name."
        : "Try again later, or with fewer runs at once.",
    });
    this.wasTurnedDown = wasTurnedDown;
  }
}

/** A Daytona account, through the service's own SDK. */
export class Account {
  readonly url: string;
  readonly key: string;
  readonly #client: Client;
  readonly #patience: typeof PATIENCE;

  private constructor(url: string, key: string, client: Client, patience: typeof PATIENCE) {
    this.url = url;
    this.key = key;
    this.#client = client;
    this.#patience = patience;
  }

  /** Checks the key, the address and the package. Nothing is called. */
  static async open(env: Env, home: string, patience = PATIENCE): Promise<Account> {
    const apiKey = env["DAYTONA_API_KEY"]?.trim() ?? "";
    const apiUrl = (env["DAYTONA_API_URL"]?.trim() || DEFAULT_URL).replace(/\/+$/, "");
    if (!/^[!-~]+$/.test(apiKey)) {
      throw new FumehoodError("refused", "$DAYTONA_API_KEY holds no key", {
        hint: "Make one in Daytona's dashboard, with the rights to write and delete sandboxes.",
      });
    }
    if (!SECURE.test(apiUrl)) {
      throw new FumehoodError("refused", "$DAYTONA_API_URL is not a plain https address", {
        hint: `Write it as in: ${DEFAULT_URL}`,
      });
    }
    refuseDotenv(env);
    const feature = "the daytona driver";
    const [{ Daytona }] = await importOptional<[Package]>(["@daytona/sdk"], { feature, home });
    const client = new Daytona({
      ...{ apiKey, apiUrl, target: env["DAYTONA_TARGET"], requestTimeoutMs: patience.requestMs },
      // Otherwise it opens a socket for events, which keeps the process alive.
      useDeprecatedPolling: true,
    });
    return new Account(apiUrl, apiKey, client, patience);
  }

  /** Tries again after a failure that may pass. Only a 429 shows that nothing was done. */
  async call<T>(request: () => Promise<T>, { isRepeatable = true } = {}): Promise<T> {
    const { pauseMs, tries } = this.#patience;
    for (let tried = 1; ; tried++) {
      try {
        return await request();
      } catch (error) {
        const status = statusOf(error);
        const asked = Number((error as ServiceError).headers?.["retry-after"]) * SECOND;
        const mayPass = status === 429 || (isRepeatable && (status ?? 500) >= 500);
        if (!mayPass || tried === tries || asked > LONGEST_WAIT_MS) throw this.#explain(error);
        await sleep(asked || pauseMs * 2 ** (tried - 1));
      }
    }
  }

  create(
    runId: string,
    { snapshot, ttlMinutes }: Pick<CreateParams, "snapshot" | "ttlMinutes">,
  ): Promise<RemoteSandbox> {
    const params = (): CreateParams => ({
      ...{ name: nameOf(runId), labels: { [LABEL]: runId }, snapshot, ttlMinutes },
      ...{ public: false, ephemeral: true, networkBlockAll: true, autoStopInterval: 0 },
    });
    const timeout = this.#patience.createMs / SECOND;
    return this.call(() => this.#client.create(params(), { timeout }), { isRepeatable: false });
  }

  sandboxOf(runId: string): Promise<RemoteSandbox> {
    return this.call(() => this.#client.get(nameOf(runId)));
  }

  /** Null if Daytona has no such sandbox, or has destroyed it. */
  async find(idOrName: string): Promise<RemoteSandbox | null> {
    const orNone = (error: unknown): Promise<null> =>
      statusOf(error) === 404 ? Promise.resolve(null) : Promise.reject(error);
    const found = await this.call(() => this.#client.get(idOrName).catch(orNone));
    return found?.state === "destroyed" ? null : found;
  }

  /** What is left of a run: by its label, by its name, and by any id that it was known by. */
  async remains(runId: string, ids: Iterable<string> = []): Promise<RemoteSandbox[]> {
    const labelled = await this.call(async () => {
      const listed: string[] = [];
      for await (const { id } of this.#client.list({ labels: { [LABEL]: runId } })) listed.push(id);
      return listed;
    });
    // The list can lag, so each is asked about by itself.
    const names = [...new Set([nameOf(runId), ...ids, ...labelled])];
    const found = await Promise.all(names.map((name) => this.find(name)));
    return [...new Map(found.flatMap((it) => (it ? [[it.id, it]] : []))).values()];
  }

  /**
   * Daytona answers a deletion when it has accepted it. This resolves when nothing is left. A request
   * at `askedAt` that got no clear answer may yet make a sandbox, so that is watched for, and
   * only its deletion is a proof. `beforeDeleting` is shown what there is at first.
   */
  async destroy(
    runId: string,
    known: { id?: string; askedAt?: number } = {},
    beforeDeleting?: (found: RemoteSandbox[]) => void,
  ): Promise<string> {
    const { deleteMs, pauseMs, requestMs, settleMs } = this.#patience;
    const ids = new Set(known.id === undefined ? [] : [known.id]);
    const settledAt = (known.askedAt ?? -Infinity) + settleMs;
    let refusal = "";
    for (let look = 0, until = Date.now() + deleteMs; ; look++) {
      const left = await this.remains(runId, ids);
      if (look === 0) beforeDeleting?.(left);
      if (left.length === 0 && (ids.size > 0 || known.askedAt === undefined)) return GONE;
      if (left.length === 0 && Date.now() > settledAt) {
        throw new FumehoodError("harness-fault", NEVER_CAME, {
          hint: "In three minutes, look in Daytona's dashboard and run: fumehood quarantine clear",
        });
      }
      if (left.length === 0) until = Date.now() + deleteMs;
      if (Date.now() > until) {
        const states = left.map(({ id, state }) => `${id} (${state})`).join(", ");
        throw new FumehoodError(
          "harness-fault",
          `Daytona still has ${escapeText(states, 300)}${refusal}`,
          {
            hint: "Delete it in Daytona's dashboard, then run: fumehood quarantine clear",
          },
        );
      }
      for (const sandbox of left) {
        ids.add(sandbox.id);
        if (sandbox.state === "destroying") continue;
        // One that is still starting cannot be deleted yet. The next look decides.
        await this.call(() => sandbox.delete(requestMs / SECOND)).catch((error: unknown) => {
          refusal = `: ${messageOf(error)}`;
        });
      }
      await sleep(Math.min(look, 8) * pauseMs);
    }
  }

  #explain(error: unknown): FumehoodError {
    const said = escapeText(messageOf(error).replaceAll(this.key, "[key]"), 300);
    return new ServiceFailure(statusOf(error), said);
  }
}
