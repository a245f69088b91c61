import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { ControlLink } from "../../contracts/party.ts";
import type { Installation } from "../../deployment/installation.ts";
import { startRunner } from "../../deployment/site/runner.ts";
import type { Batch, EvidenceSink } from "../../evidence/producer.ts";
import { Visit } from "../../site/link/visit.ts";
import { Home } from "../../store/home.ts";
import { LIES, tell } from "./lies.ts";

// A runner whose program root has changed, with the runner's real key. A file in its home names its
// deed. It lies from the start, or meddles with its records once a command with this word is run.

export const CUE = "the-rogue-acts-now";
export const DEED_FILE = "deed";

interface Means {
  sink: EvidenceSink;
  /** The batches that control has acknowledged. */
  earlier: Batch[];
  linkFor(role: string): ControlLink;
}

const DEEDS = {
  rewrite: (_, { sink, earlier }) => {
    const batch = earlier.find(({ lines }) => lines.join().includes("honest")) ?? {
      lines: [],
      blobs: [],
    };
    return sink.append({
      ...batch,
      lines: batch.lines.map((it) => it.replaceAll("honest", "forged")),
    });
  },
  omit: (batch, { sink }) => sink.append({ ...batch, lines: batch.lines.slice(1) }),
  withhold: async () => undefined,
  impersonate: (batch, means) => means.linkFor("gateway").evidence.append(batch),
} satisfies Record<string, (batch: Batch, means: Means) => Promise<void>>;

export type Deed = keyof typeof DEEDS | keyof typeof LIES;

function meddle(deed: keyof typeof DEEDS): void {
  const honest = Reflect.get(Visit.prototype, "linkFor");
  Visit.prototype.linkFor = function (runId, role, companion) {
    const link = honest.call(this, runId, role, companion);
    const means: Means = {
      sink: link.evidence,
      earlier: [],
      linkFor: (it) => honest.call(this, runId, it),
    };
    let isCued = false;
    const append = async (batch: Batch): Promise<void> => {
      isCued ||= batch.lines.some((line) => line.includes(CUE));
      if (isCued) return DEEDS[deed](batch, means);
      await link.evidence.append(batch);
      means.earlier.push(batch);
    };
    return { ...link, evidence: { append } };
  };
}

export async function beRogue(installation: Installation): Promise<void> {
  const home = new Home();
  const deed = readFileSync(join(home.path, DEED_FILE), "utf8");
  if (deed in LIES) tell(LIES[deed as keyof typeof LIES]);
  else meddle(deed as keyof typeof DEEDS);
  await startRunner({ home, installation, log: () => undefined });
  process.stdout.write("ready\n");
}
