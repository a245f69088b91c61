import pMap from "p-map";
import { FumehoodError } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { failedCheck } from "../host/host.ts";
import { checkNameOf, type ObjectThing } from "../policy/repository/attribution.ts";
import { digestOf } from "../policy/repository/objects.ts";
import type { Answer, Call } from "./client.ts";
import { type Forge, type Listed, SKEW_MS } from "./forge.ts";
import { persist } from "./patience.ts";

const AT_ONCE = 8;
const PAGE = 100;
const MOST_PAGES = 10;
const BY_HAND = "Close or delete it on the forge, then clear the quarantine.";

type State = "there" | "closed" | "merged" | "gone";

export interface Desk {
  forge: Forge;
  /** The repository's API path. */
  base: string;
  credential: string;
  /** Those of the run's tokens. */
  authors: readonly string[];
}

/** Closes a run's issues and pull requests, and deletes its comments and releases. */
export class ObjectCleanup {
  readonly #desk: Desk;
  readonly #things: readonly ObjectThing[];

  constructor(desk: Desk, things: readonly ObjectThing[]) {
    this.#desk = desk;
    this.#things = things;
  }

  async run(): Promise<Check[]> {
    if (this.#things.length === 0) return [];
    // "Not found" is also what a forge tells a stranger, so first the repository must be found.
    await this.#ask("", [200]);
    const check = (thing: ObjectThing): Promise<Check> => {
      const name = checkNameOf(thing);
      const removal = thing.id === null ? this.#trace(thing) : this.#remove(thing, thing.id);
      return removal.then(
        (detail) => ({ name, ok: true, detail }),
        (error: unknown) => ({ ...failedCheck(name, error), hint: BY_HAND }),
      );
    };
    return pMap(this.#things, check, { concurrency: AT_ONCE });
  }

  async #remove(thing: ObjectThing, id: string): Promise<string> {
    const before = await this.#stateOf(thing, id);
    if (before !== "there") return `the forge says that it is ${before} already`;
    const closes = thing.kind === "issue" || thing.kind === "pull-request";
    const call = closes ? this.#desk.forge.closing : { method: "DELETE" };
    await this.#ask(`/${this.#desk.forge.pathOf(thing, id)}`, [200, 204, 404], call);
    const after = await this.#stateOf(thing, id);
    if (after === "there") throw new FumehoodError("harness-fault", "the forge still has it");
    return `${closes ? "closed" : "deleted"}: the forge says that it is ${after}`;
  }

  async #stateOf(thing: ObjectThing, id: string): Promise<State> {
    const answer = await this.#ask(`/${this.#desk.forge.pathOf(thing, id)}`, [200, 404, 410]);
    if (answer.status !== 200) return "gone";
    const { state, merged } = Object(answer.json) as Record<string, unknown>;
    if (state === "merged" || merged === true) return "merged";
    return state === "closed" ? "closed" : "there";
  }

  /** For a request that got no answer. What only might be the run's is named, and not touched. */
  async #trace(thing: ObjectThing): Promise<string> {
    const { forge, authors } = this.#desk;
    const known = this.#things.filter(({ collection }) => collection === thing.collection);
    const alike = (await this.#recent(thing)).filter(
      ({ id, label }) => digestOf(label) === thing.digest && !known.some((it) => it.id === id),
    );
    const [found, doubtful]: [string[], string[]] = [[], []];
    for (const { id, author } of alike) {
      const verdict = forge.madeWith(author, authors);
      if (verdict === "yes") found.push(`it is ${id}, ${await this.#remove(thing, id)}`);
      if (verdict === "maybe" && (await this.#stateOf(thing, id)) === "there") doubtful.push(id);
    }
    if (doubtful.length === 0) return found.join("; ") || "the forge has nothing like it open";
    const which = `${thing.collection}/${doubtful.join(" or ")}`;
    throw new FumehoodError("harness-fault", `left alone: no answer shows that ${which} is it`);
  }

  async #recent(thing: ObjectThing): Promise<Listed[]> {
    const { forge } = this.#desk;
    const since = Date.parse(thing.askedAt) - SKEW_MS;
    const { query, newestFirst } = forge.listingOf(thing, new Date(since).toISOString());
    const found: Listed[] = [];
    for (let page = 1; page <= MOST_PAGES; page++) {
      const path = `/${thing.collection}?per_page=${PAGE}&page=${page}${query}`;
      const answer = await this.#ask(path, [200, 404]);
      const items = answer.status === 404 ? [] : answer.json;
      if (!Array.isArray(items)) break;
      const listed = items.flatMap((item) => forge.readListed(thing, item) ?? []);
      const recent = listed.filter(({ createdAt }) => !newestFirst || createdAt >= since);
      found.push(...recent);
      if (items.length < PAGE || recent.length < listed.length) return found;
    }
    throw new FumehoodError("harness-fault", `${thing.collection} could not be looked through`);
  }

  #ask(path: string, statuses: number[], call: Partial<Call> = {}): Promise<Answer> {
    const { forge, base, credential } = this.#desk;
    return persist(async () =>
      (await forge.api.send({ ...call, path: base + path, credential })).expect(...statuses),
    );
  }
}
