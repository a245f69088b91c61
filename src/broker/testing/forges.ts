import { execFileSync } from "node:child_process";
import { generateKeyPairSync, randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { GitHubDouble } from "../doubles/github.ts";
import { GitLabDouble } from "../doubles/gitlab.ts";

export const FORGES = ["github", "gitlab"] as const;
export type ForgeName = (typeof FORGES)[number];

const REPOSITORY = { name: "acme/widgets", id: 77 };
const ALL_WRITES = { contents: "write", issues: "write", pullRequests: "write" } as const;

/** A key takes long to make, so the tests of one file share it. */
const APP = generateKeyPairSync("rsa", { modulusLength: 2048 });

export function folder() {
  const path = mkdtempSync(join(tmpdir(), "fumehood-forge-"));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

/** A bare repository with one commit on `main`, and a way for somebody else to work on it. */
function bareRepository(path: string) {
  const identity = ["-c", "user.name=Somebody", "-c", "user.email=somebody@forge.test"];
  const git = (...args: string[]) =>
    execFileSync("git", ["--git-dir", path, ...identity, ...args], {
      input: "",
      env: { PATH: process.env.PATH },
    })
      .toString()
      .trim();
  git("init", "--quiet", "--bare", "--initial-branch=main");
  const refs = () => {
    const lines = git("for-each-ref", "--format=%(refname) %(objectname)").split("\n");
    return Object.fromEntries(lines.filter(Boolean).map((line) => line.split(" ")));
  };
  const commit = (branch: string) => {
    const tips = refs();
    const parent = tips[`refs/heads/${branch}`] ?? tips["refs/heads/main"];
    const message = ["-m", randomBytes(8).toString("hex"), ...(parent ? ["-p", parent] : [])];
    const made = git("commit-tree", git("mktree"), ...message);
    git("update-ref", `refs/heads/${branch}`, made);
    return made;
  };
  commit("main");
  return { git, refs, commit };
}

/** A double on a loopback port, and the manifest section that leads to it. */
export async function startForge(
  forge: ForgeName,
  tls?: { cert: string; key: string; ca: string },
) {
  const root = folder();
  const gitRoot = join(root, "repository.git");
  const secret =
    forge === "github"
      ? APP.privateKey.export({ type: "pkcs1", format: "pem" }).toString()
      : `glpat-${randomBytes(15).toString("hex")}`;
  const secretFile = join(root, "secret");
  writeFileSync(secretFile, `${secret}\n`);
  const double =
    forge === "github"
      ? new GitHubDouble({ ...REPOSITORY, gitRoot, appId: 5, publicKey: APP.publicKey })
      : new GitLabDouble({ ...REPOSITORY, gitRoot, personalToken: secret });

  const server = tls ? createSecureServer(tls, double.handle) : createServer(double.handle);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  if (tls) writeFileSync(join(root, "ca.pem"), tls.ca);

  const issuer = (source: object) =>
    forge === "github" ? { github: { app: 5, key: source } } : { gitlab: { token: source } };
  const section = {
    url: `https://forge.test/${REPOSITORY.name}`,
    id: REPOSITORY.id,
    ...issuer({ file: secretFile }),
    permissions: ALL_WRITES,
    ...(tls
      ? { via: `127.0.0.1:${port}`, ca: join(root, "ca.pem") }
      : { via: `http://127.0.0.1:${port}` }),
  };
  return {
    forge,
    double,
    root,
    port,
    secret,
    secretFile,
    section,
    issuer,
    ...bareRepository(gitRoot),
  };
}

export type TestForge = Awaited<ReturnType<typeof startForge>>;

export const isMint = ({ method, path }: { method: string; path: string }) =>
  method === "POST" && path.endsWith("/access_tokens");

/** Holds back the reply to the next request that matches, whose work the forge has done. */
export function holdReply({ double }: TestForge, matches: typeof isMint) {
  let release!: (verdict?: "drop") => void;
  const released = new Promise((resolve) => (release = resolve));
  const arrived = new Promise<void>((resolve) => {
    double.beforeReply = (asked) => {
      if (!matches(asked)) return undefined;
      double.beforeReply = undefined;
      resolve();
      return released;
    };
  });
  return { arrived, release };
}
