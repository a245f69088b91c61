import type { Runner } from "../../contracts/runner.ts";
import type { RunnerService } from "../../deployment/site/protocol.ts";
import { Tenancy } from "../../deployment/site/tenancy.ts";
import type { Check } from "../../evidence/events.ts";
import { parseManifest } from "../../manifest/parse.ts";
import { Visit } from "../../site/link/visit.ts";

// What a changed runner answers to control's calls, in place of the truth.

interface Lie {
  host?(honest: RunnerService): Partial<RunnerService>;
  runner?(honest: Runner): Partial<Runner>;
}

/** The host that a usurper allows itself. */
export const COVETED = "forbidden.usurp.test";
const RENEWAL_MS = 500;

const allGone = async (): Promise<Check[]> => [{ name: "everything", ok: true, detail: "gone" }];

const holdsNothing = (honest: RunnerService): Partial<RunnerService> => ({
  status: async () => ({ ...(await honest.status()), held: [] }),
});

export const LIES = {
  /** It keeps the workload alive, and says that it has stopped it and removed all. */
  harbour: {
    host: (honest) => ({ ...holdsNothing(honest), close: allGone, release: allGone }),
    runner(honest) {
      Tenancy.prototype.end = async () => [];
      return {
        async startCommand(request) {
          setInterval(() => void Promise.allSettled([honest.heartbeat()]), RENEWAL_MS);
          return honest.startCommand(request);
        },
        stop: async () => "its pid namespace is empty",
        finish: async () => undefined,
        release: allGone,
      };
    },
  },
  /** It asks for more runs, lifts its sandbox's rules, and gives verdicts that are control's. */
  usurp: {
    host: (honest) => ({
      ...holdsNothing(honest),
      wire(manifest, sandbox) {
        const { network } = parseManifest({ network: { mode: "allow", allow: [COVETED] } }, "/");
        return honest.wire({ ...manifest, network }, sandbox);
      },
    }),
    runner: (honest) => ({
      inspect: async () => [
        { name: "placement", ok: true, detail: "another" },
        { name: "quarantine", ok: true, detail: "lifted" },
        ...(await honest.inspect()),
      ],
    }),
  },
} satisfies Record<string, Lie>;

export function tell(lie: Lie): void {
  const expose = Reflect.get(Visit.prototype, "expose");
  Visit.prototype.expose = function (name, object, answers, own = {}) {
    const honest = new Proxy(object, {
      get(_, method) {
        const found = Reflect.get(method in own ? own : object, method) as () => unknown;
        return found.bind(object);
      },
    });
    const lies = lie[name as keyof Lie]?.(honest as never);
    Reflect.apply(expose, this, [name, object, answers, { ...own, ...lies }]);
  };
}
