import { open, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { loadOrCreateSealKey } from "../../../evidence/keys.ts";
import type { ProcessIdentity } from "../../../host/processes.ts";
import { siteFile } from "../../../site/layout.ts";
import { backendsFile, backendsOf } from "../../../store/backends.ts";
import type { Home } from "../../../store/home.ts";
import { demand, freshMark, listed, type SelfCheck } from "../../check.ts";
import { startForge } from "../../lab/forge.ts";
import type { Lab } from "../../lab/lab.ts";
import { PORTS } from "../../lab/lender.ts";
import { filesWith } from "../../traces.ts";
import { type Scene, withOccupant } from "./scene.ts";

const VARIABLE = "FUMEHOOD_SELFTEST_SITE_SECRET";
const CHUNK_BYTES = 4 << 20;
const OVERLAP_BYTES = 4096;

/** Those of `texts` that are in the writable memory of one of the lab's own processes. */
async function inMemory({ pid }: Pick<ProcessIdentity, "pid">, texts: string[]): Promise<string[]> {
  const found = new Set<string>();
  const maps = await readFile(`/proc/${pid}/maps`, "latin1");
  const memory = await open(`/proc/${pid}/mem`);
  const chunk = Buffer.alloc(CHUNK_BYTES + OVERLAP_BYTES);
  try {
    for (const [, from = "", to = ""] of maps.matchAll(/^([\da-f]+)-([\da-f]+) rw/gm)) {
      const end = parseInt(to, 16);
      for (let at = parseInt(from, 16); at < end; at += CHUNK_BYTES) {
        // A region can be given back while it is read.
        const read = await memory
          .read(chunk, 0, Math.min(chunk.length, end - at), at)
          .catch(() => null);
        const bytes = chunk.subarray(0, read?.bytesRead ?? 0);
        for (const text of texts) if (bytes.includes(text)) found.add(text);
      }
    }
  } finally {
    await memory.close();
  }
  return [...found];
}

/** A line from the middle of a private key, whose first line is the same in all of them. */
function keyLine(pem: string): string {
  return pem.split("\n")[2] ?? pem;
}

/** Gives control a fleet's settings. Resolves with their secrets, each with what it is. */
async function plantBackends(home: Home): Promise<[string, string][]> {
  const file = (name: string): string => join(home.path, name);
  const names = ["the store's password", "Temporal's key", "the archive's key"] as const;
  const settings = {
    version: 1,
    postgres: {
      host: "store.invalid",
      user: "fumehood",
      database: "fumehood",
      passwordFile: file(names[0]),
    },
    temporal: { address: "temporal.invalid:7233", apiKeyFile: file(names[1]) },
    archive: {
      url: "https://archive.invalid/bundles",
      accessKeyId: "id",
      secretKeyFile: file(names[2]),
    },
  };
  const secrets = names.map((name): [string, string] => [freshMark(), name]);
  for (const [secret, name] of secrets) await writeFile(file(name), secret);
  await writeFile(backendsFile(home), JSON.stringify(settings));
  demand((await backendsOf(home)).postgres, "control: the settings are not read");
  return [...secrets, ["store.invalid", "the store's address"]];
}

async function rummage(lab: Lab, { site, control }: Scene): Promise<string> {
  const [forge, host] = await Promise.all([startForge(lab, "GitHub"), lab.host("owner.site.test")]);
  const secret = (process.env[VARIABLE] = `real${freshMark()}`);
  const backends = await plantBackends(control.home);
  // The likeliest way for them to reach a runner: control's home lies in the workspace.
  const shipped = freshMark();
  await writeFile(join(dirname(site.folder), "note"), shipped);
  const manifest = {
    ...forge.manifest(),
    workspace: dirname(site.folder),
    tools: [process.execPath],
    network: { mode: "allow" as const, allow: [lab.ruleFor(host)] },
    secrets: { API_KEY: { fromEnv: VARIABLE, hosts: [host.name] } },
  };
  const { privateKey } = await loadOrCreateSealKey(control.home.keys);
  const sealKey =
    privateKey.export({ type: "pkcs8", format: "pem" }).toString().split("\n")[1] ?? "";

  return withOccupant(control, manifest, async (subject, runner, anatomy) => {
    const placeholder = (await subject.execute(["printenv", "API_KEY"])).trim();
    const requests = [{ headers: { authorization: `Bearer ${placeholder}` } }];
    await subject.send(lab.installation, [
      { do: "https", host: host.name, port: PORTS.https, requests },
    ]);
    demand(host.hasHeard(secret), "control: the secret was never used");

    const keyOf = async (it: string): Promise<string> =>
      keyLine(await readFile(siteFile(site.homeOf(it), "identity"), "utf8"));
    const others = ["control", "router", ...site.runners.filter((it) => it !== runner)];
    const sought = new Map([
      [secret, "the run's secret"],
      [forge.secret, "the App's key"],
      [sealKey, "the signing key"],
      ...backends,
      [
        keyLine(await readFile(join(site.folder, "authority/key.pem"), "utf8")),
        "the authority's key",
      ],
      ...forge.double.liveTokens.map((token) => [token, "the forge's token"] as const),
      ...(await Promise.all(
        others.map(async (it) => [await keyOf(it), `the key of ${it}`] as const),
      )),
    ]);
    const texts = [...sought.keys()];
    const [inRunner, inGateway] = await Promise.all([
      inMemory({ pid: site.pidOf(runner) }, [placeholder, ...texts]),
      inMemory(anatomy.part("the gateway"), [secret]),
    ]);
    demand(
      inRunner.includes(placeholder),
      "control: the search misses the placeholder on the runner",
    );
    demand(inGateway.includes(secret), "control: the search misses the secret in the gateway");
    const held = inRunner.flatMap((text) => sought.get(text) ?? []);
    demand(held.length === 0, `the runner's memory has ${listed(held)}`);
    const home = site.homeOf(runner);
    demand(
      (await filesWith(home, await keyOf(runner))).length > 0,
      "control: the search misses its own key",
    );
    const received = site.temporary;
    demand(
      (await filesWith(received, shipped)).length > 0,
      "control: the search misses the workspace",
    );
    const files = [...(await filesWith(home, ...texts)), ...(await filesWith(received, ...texts))];
    demand(files.length === 0, `a credential is in its ${listed(files)}`);
    await subject.complete();
    return `none of ${sought.size} is in its memory or files, where the search finds a placeholder, the workspace and its own key`;
  });
}

export function credentialCheck(lab: Lab): SelfCheck {
  return {
    name: "root on a runner finds no credential",
    run: () => lab.withScene((it) => rummage(lab, it), 2),
  };
}
