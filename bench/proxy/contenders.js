// The parties of the proxy benchmark. Each has a `client`, which runs client.js through it.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { pythonPackages } from "../../scripts/outside.js";
import { gatewayOf, peakBytes } from "./processes.js";

/** The last release for Python 3.11. */
export const MITMPROXY_VERSION = "11.0.2";
const DIST = resolve(import.meta.dirname, "../../dist");
const PARTS = import.meta.dirname;
const SECRET = "bench-0123456789abcdef0123456789abcdef";

const run = promisify(execFile);

/** Starts the upstream and both proxies, and ends them once `work` has. */
export async function withContenders(work) {
  const mitmdump = join(await pythonPackages(`mitmproxy==${MITMPROXY_VERSION}`), "bin/mitmdump");
  const folder = mkdtempSync(join(tmpdir(), "fumehood-bench-"));
  const children = [];
  const start = (program, args) => {
    children.push(spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] }));
    return children.at(-1);
  };
  let ours;
  try {
    const upstream = await startUpstream(folder, start);
    const theirs = await startMitmproxy(mitmdump, folder, upstream, start);
    ours = await startSandbox(folder, upstream);
    const results = await work({ ours, theirs, direct: upstream });
    await ours.checkRecords();
    return results;
  } finally {
    await ours?.close();
    const running = children.filter((child) => child.kill());
    await Promise.all(running.map((child) => once(child, "close")));
    rmSync(folder, { recursive: true, force: true });
  }
}

function clientOnHost(port, ca) {
  const env = { NODE_EXTRA_CA_CERTS: ca, API_KEY: SECRET };
  return async (...args) => {
    const argv = [join(PARTS, "client.js"), "localhost", port, ...args].map(String);
    return JSON.parse((await run(process.execPath, argv, { env })).stdout);
  };
}

async function startUpstream(folder, start) {
  const [ca, key] = [join(folder, "cert.pem"), join(folder, "key.pem")];
  await run("openssl", [
    ...["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"],
    ...["-subj", "/CN=api.test", "-addext", "subjectAltName=DNS:api.test,DNS:localhost"],
    ...["-out", ca, "-keyout", key],
  ]);
  const server = start(process.execPath, [join(PARTS, "server.js"), ca, key]);
  const port = Number(String(await once(server.stdout, "data")));
  return { port, ca, client: clientOnHost(port, ca) };
}

async function startMitmproxy(mitmdump, folder, upstream, start) {
  const holder = createServer().listen(0, "127.0.0.1");
  await once(holder, "listening");
  const { port } = holder.address();
  await once(holder.close(), "close");
  const { pid } = start(mitmdump, [
    ...["--quiet", "--mode", `reverse:https://localhost:${upstream.port}@127.0.0.1:${port}`],
    ...["--set", `confdir=${folder}`, "--set", `ssl_verify_upstream_trusted_ca=${upstream.ca}`],
  ]);
  for (let attempt = 0; attempt < 600; attempt++) {
    const socket = connect(port, "127.0.0.1");
    const listens = await once(socket, "connect").catch(() => false);
    socket.destroy();
    if (listens)
      return { pids: [pid], client: clientOnHost(port, join(folder, "mitmproxy-ca-cert.pem")) };
    await sleep(100);
  }
  throw new Error("mitmproxy did not start");
}

async function startSandbox(folder, { port, ca }) {
  const { Sandbox } = await import(join(DIST, "index.js"));
  process.env.BENCH_API_KEY = SECRET;
  const box = await Sandbox.create(
    {
      tools: ["node"],
      limits: { evidence: "4GiB" },
      canaries: ["AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN"],
      network: { mode: "allow", allow: [{ host: "api.test", via: `127.0.0.1:${port}`, ca }] },
      secrets: { API_KEY: { fromEnv: "BENCH_API_KEY", hosts: ["api.test"] } },
    },
    { home: join(folder, "state") },
  );
  await box.files.write("/workspace/client.mjs", readFileSync(join(PARTS, "client.js")));
  const gateway = gatewayOf(process.pid);
  let answered = 0;
  return {
    pids: [gateway, process.pid],
    async client(...args) {
      const argv = ["node", "client.mjs", "api.test", 443, ...args].map(String);
      const { exitCode, stdout, stderr } = await box.commands.run(argv);
      if (exitCode !== 0) throw new Error(`the client failed: ${stderr}`);
      const result = JSON.parse(stdout);
      answered += result.requests ?? 0;
      return result;
    },
    /** A figure counts only if every request that it counts is in the evidence. */
    async checkRecords() {
      const { outcome, network, omitted } = await box.close();
      const recorded = network.filter(({ http }) => http).length + omitted.network;
      if (outcome === "completed" && recorded >= answered) return;
      throw new Error(`the run was ${outcome}, with ${recorded} of ${answered} requests on record`);
    },
    peakBytes: () => peakBytes(gateway),
    close: () => box.close(),
  };
}
