import { FumehoodError } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { checkNameOf, type RefThing } from "../policy/repository/attribution.ts";
import { FLUSH, lineOf, packet, readPackets } from "../policy/repository/pkt-line.ts";
import type { Call, ForgeClient } from "./client.ts";
import { persist } from "./patience.ts";

const BY_HAND = "Delete or rename it on the forge, then clear the quarantine.";

/** A repository over git's own HTTP protocol (gitprotocol-http(5)), which both forges speak. */
export class Remote {
  readonly #client: ForgeClient;
  readonly #path: string;
  readonly #login: Pick<Call, "user" | "credential">;

  constructor(client: ForgeClient, name: string, credential: string) {
    this.#client = client;
    this.#path = `/${name}.git`;
    this.#login = { user: "x-access-token", credential };
  }

  async tips(): Promise<Map<string, string>> {
    const path = `${this.#path}/info/refs?service=git-receive-pack`;
    const { body } = (await this.#client.send({ path, ...this.#login })).expect(200);
    const lines = readPackets(readPackets(body)?.rest ?? Buffer.of())?.packets ?? [];
    // Even an empty repository has one line, so none is no proof of absence.
    if (lines.length === 0) throw new FumehoodError("harness-fault", "the forge listed no refs");
    return new Map(
      lines.map((line) => {
        const [commit = "", ref = ""] = lineOf(line).split(/[ \0]/);
        return [ref, commit];
      }),
    );
  }

  /** Unlike the APIs, git deletes a ref only if it is still at the commit that is named. */
  async delete(refs: [ref: string, commit: string][]): Promise<void> {
    const commands = refs.map(([ref, commit], index) => {
      const format = commit.length === 64 ? " object-format=sha256" : "";
      const capabilities = index === 0 ? `\0report-status${format}` : "";
      return packet(`${commit} ${"0".repeat(commit.length)} ${ref}${capabilities}`);
    });
    const answer = await this.#client.send({
      ...this.#login,
      method: "POST",
      path: `${this.#path}/git-receive-pack`,
      headers: { "content-type": "application/x-git-receive-pack-request" },
      body: commands.join("") + FLUSH,
    });
    answer.expect(200);
  }
}

/** What is to be said of a ref that is at `tip` now. Null if it is the run's alone, and may go. */
function whyLeave(thing: RefThing, tip: string | undefined): Omit<Check, "name"> | null {
  if (tip === undefined) return { ok: true, detail: "the forge has no such ref" };
  const isWhereLeft = thing.tips.includes(tip);
  if (thing.tips.every((it) => it === null) || (thing.origin === "unknown" && !isWhereLeft)) {
    return { ok: true, warning: true, detail: "left alone: the ref of that name is not the run's" };
  }
  if (thing.origin === "unknown") {
    const detail = "left alone: no answer to the run's push shows who made it";
    return { ok: false, detail, hint: BY_HAND };
  }
  if (isWhereLeft && !thing.shared) return null;
  return { ok: false, detail: "left alone: somebody else has pushed to it", hint: BY_HAND };
}

/** Deletes the refs that are the run's alone, and asks the forge whether they have gone. */
export async function removeRefs(remote: Remote, things: RefThing[]): Promise<Check[]> {
  if (things.length === 0) return [];
  const before = await persist(() => remote.tips());
  const doomed = things.flatMap((thing): [string, string][] => {
    const tip = before.get(thing.ref);
    return tip !== undefined && whyLeave(thing, tip) === null ? [[thing.ref, tip]] : [];
  });
  if (doomed.length > 0) await persist(() => remote.delete(doomed));
  const after = doomed.length > 0 ? await persist(() => remote.tips()) : before;
  return things.map((thing): Check => {
    const name = checkNameOf(thing);
    if (before.has(thing.ref) && !after.has(thing.ref)) {
      return { name, ok: true, detail: "deleted: the forge listed it before, and does not now" };
    }
    const refused = { ok: false, detail: "the forge did not delete it", hint: BY_HAND };
    return { name, ...(whyLeave(thing, after.get(thing.ref)) ?? refused) };
  });
}
