import { FumehoodError } from "../errors/error.ts";
import type { Check } from "../evidence/events.ts";
import { failedCheck } from "../host/host.ts";
import { apiPathOf } from "../manifest/sections/repository-rules.ts";
import type { Repository } from "../manifest/types/repository.ts";
import { attribute, type Attribution, checkNameOf } from "../policy/repository/attribution.ts";
import { KEPT_AS, type ThingKind, type Write } from "../policy/repository/writes.ts";
import { type Connect, ForgeClient } from "./client.ts";
import type { Forge } from "./forge.ts";
import { GitHub } from "./github.ts";
import { GitLab } from "./gitlab.ts";
import { ObjectCleanup } from "./object-cleanup.ts";
import { persist } from "./patience.ts";
import { Remote, removeRefs } from "./ref-cleanup.ts";
import { type OnEnd, Tokens } from "./tokens.ts";
import type { Vault } from "./vault.ts";

const RETRY_HINT = "Once the forge answers again, clear the quarantine. That finishes the removal.";

export interface EstateOptions {
  runId: string;
  repository: Repository;
  vault: Vault;
  connect: Connect;
  /** What the run has asked of the forge, as the evidence has it. */
  writes(): Promise<Write[]>;
}

function forgeOf(repository: Repository, connect: Connect): Forge {
  const { issuer } = repository;
  return issuer.forge === "github"
    ? new GitHub(repository, issuer.app, connect)
    : new GitLab(repository, connect);
}

/** All that a run has on a forge. Its owner winds it up, or after a crash any other process. */
export class Estate {
  readonly forge: Forge;
  readonly tokens: Tokens;
  readonly #options: EstateOptions;

  constructor(options: EstateOptions, onEnd?: OnEnd) {
    this.#options = options;
    this.forge = forgeOf(options.repository, options.connect);
    this.tokens = new Tokens(this.forge, options.vault, options.runId, onEnd);
  }

  /** Rejects unless every token is shown to be of no more use. */
  async revoke(): Promise<string> {
    const checks = await this.tokens.endAll();
    const failed = checks.filter(({ ok }) => !ok);
    const said = (list: Check[]): string => list.map((it) => `${it.name}: ${it.detail}`).join("; ");
    if (failed.length === 0) return said(checks);
    throw new FumehoodError("harness-fault", said(failed), { hint: failed[0]?.hint });
  }

  async release(): Promise<Check[]> {
    // While a token of the run works, more can be made.
    const revoked = await this.tokens.endAll();
    const issued = this.#options.vault.entries.length;
    const removed = await this.#removeThings().catch((error: unknown) => [
      { hint: RETRY_HINT, ...failedCheck("what the run made on the forge", error) },
    ]);
    const hasOwnToken = this.#options.vault.entries.length > issued;
    return [...removed, ...(hasOwnToken ? await this.tokens.endAll() : revoked)];
  }

  async #removeThings(): Promise<Check[]> {
    const { refs, objects } = attribute(await this.#options.writes());
    const made = refs.filter(({ origin }) => origin !== "others");
    const isKept = ({ kind }: { kind: ThingKind }): boolean =>
      this.#options.repository.keep.includes(KEPT_AS[kind]);
    const kept = [...made, ...objects]
      .filter(isKept)
      .map((it) => ({ name: checkNameOf(it), ok: true, detail: "kept, as the manifest asks" }));
    const rest = {
      refs: made.filter((it) => !isKept(it)),
      objects: objects.filter((it) => !isKept(it)),
    };
    if (rest.refs.length + rest.objects.length === 0) return kept;
    return [...kept, ...(await this.#remove(rest))];
  }

  /** By id, so that a repository which has taken over the name is never touched. */
  async #remove({ refs, objects }: Attribution): Promise<Check[]> {
    const { repository, connect } = this.#options;
    const { forge, tokens } = this;
    const own = await persist(() => forge.ownAccess());
    const { token: credential, name } = own ?? (await tokens.obtain(repository.permissions));
    const base = apiPathOf({ ...repository, name });
    // A pull request goes before its branch, and a release before its tag.
    const desk = { forge, base, credential, authors: tokens.authors };
    const closed = await new ObjectCleanup(desk, objects).run();
    const remote = new Remote(new ForgeClient(repository.git, connect), name, credential);
    return [...closed, ...(await removeRefs(remote, refs))];
  }
}
