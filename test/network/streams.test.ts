import { createHash } from "node:crypto";
import type { ServerResponse } from "node:http";
import { constants, type Http2ServerRequest, type ServerHttp2Stream } from "node:http2";
import { expect, onTestFinished, test, vi } from "vitest";
import { WebSocketServer } from "ws";
import { open } from "../sandbox/support.ts";
import { until } from "../support/fumehood.ts";
import { allowing, python, requestsIn, ruleFor, SECRET, service } from "./support.ts";

const MASKED = "*".repeat(SECRET.length);

/** A sandbox in which api.test has a secret, so that all its answers pass the scrubber. */
function withSecret(...rules: unknown[]) {
  vi.stubEnv("REAL", SECRET);
  onTestFinished(() => void vi.unstubAllEnvs());
  const secrets = { KEY: { fromEnv: "REAL", hosts: ["api.test"] } };
  return open({ ...allowing(...rules), secrets, canaries: ["CANARY"], tools: ["node"] } as never);
}

test("N2: the client has each event before the server sends the next, and all arrive whole", async () => {
  const responses: ServerResponse[] = [];
  const hold = (_: unknown, response: ServerResponse) =>
    responses.push(response.writeHead(200, { "content-type": "text/event-stream" }));
  const services = [await service("h2", "api.test", hold), await service("https", "b.test", hold)];
  const box = await withSecret(...services.map((it) => ruleFor(it)));
  const large = `data: ${"0123456789".repeat(200_000)}\n\n`;

  for (const host of ["api.test", "b.test"]) {
    for (const version of ["--http1.1", "--http2"]) {
      let heard = "";
      const onStdout = (text: string) => void (heard += text);
      const done = box.commands.run(`curl -sSN ${version} https://${host}/`, { onStdout });
      const response = await until(() => responses.pop());
      let said = "";
      for (const piece of ["data: 1\n\n", "data: sl", "ow\n\n", large]) {
        response.write(piece);
        said += piece;
        await until(() => heard.length === said.length);
      }
      response.end();
      expect([(await done).exitCode, heard === said]).toEqual([0, true]);
    }
  }

  // A value that the server splits is masked all the same, and a broken stream looks broken.
  let heard = "";
  const split = box.commands.run("curl -sSN https://api.test/", {
    onStdout: (it) => void (heard += it),
  });
  const response = await until(() => responses.pop());
  response.write(`data: ${SECRET.slice(0, 12)}`);
  await until(() => heard);
  response.write(`${SECRET.slice(12)}\n\n`);
  await until(() => heard.endsWith("\n\n"));
  response.destroy(new Error("it broke"));
  expect(heard).toBe(`data: ${MASKED}\n\n`);
  expect((await split).exitCode).not.toBe(0);
});

test("N3: a WebSocket works, with a first frame on the heels of the 101, and is inspected", async () => {
  const api = await service("https", "api.test");
  const received: string[] = [];
  const sockets = new WebSocketServer({ noServer: true });
  api.server.on("upgrade", (request, socket, head) => {
    socket.cork();
    sockets.handleUpgrade(request, socket, head, (peer) => {
      peer.send(`welcome ${request.headers.authorization}`);
      socket.uncork();
      peer.on("message", (data: Buffer) => {
        received.push(String(data));
        peer.send(createHash("sha256").update(data).digest("hex"));
      });
    });
  });
  const box = await withSecret(ruleFor(api));
  const { stdout, stderr } = await box.commands.run([
    ...["node", "--experimental-websocket", "-e"],
    `const { KEY, CANARY } = process.env;
     const messages = ["hello", "x".repeat(200000), CANARY];
     const socket = new WebSocket("wss://api.test/", { headers: { authorization: "Bearer " + KEY } });
     socket.onmessage = ({ data }) => { console.log(data); socket.send(messages.shift()); };
     socket.onclose = ({ code, reason }) => console.log(code, reason);`,
  ]);
  expect(received, stderr).toEqual(["hello", "x".repeat(200_000)]);
  expect(stdout.trim().split("\n")).toEqual([
    `welcome Bearer ${MASKED}`,
    ...received.map((it) => createHash("sha256").update(it).digest("hex")),
    "1008 fumehood: a message holds a protected value, so it was blocked",
  ]);
  expect(requestsIn(await box.close())).toMatchObject([
    { http: { status: 101, websocket: true }, blocked: true, canaries: ["CANARY"] },
  ]);
});

test("a WebSocket's message that cannot be searched in full is not sent", async () => {
  const api = await service("https", "api.test");
  const received: Buffer[] = [];
  const sockets = new WebSocketServer({ noServer: true });
  api.server.on("upgrade", (request, socket, head) =>
    sockets.handleUpgrade(request, socket, head, (peer) =>
      peer.on("message", (data: Buffer) => {
        received.push(data);
        peer.close(1000, "it arrived");
      }),
    ),
  );
  const box = await withSecret(ruleFor(api));
  const { stdout } = await box.commands.run([
    ...["node", "--experimental-websocket", "-e"],
    `const nest = (depth) =>
       zlib.gzipSync(Buffer.concat([depth > 1 ? nest(depth - 1) : Buffer.from("a"), Buffer.alloc(500)]));
     const socket = new WebSocket("wss://api.test/");
     socket.onopen = () => socket.send(nest(5));
     socket.onclose = ({ code, reason }) => console.log(code, reason);`,
  ]);
  expect(stdout).toBe("1008 fumehood: a message cannot be inspected\n");
  expect(received).toEqual([]);
});

test("N4: HTTP/2 streams both ways, with trailers, on a host that has a secret", async () => {
  const api = await service("h2", "api.test", (request, response) => {
    response.writeHead(200, { "content-type": "application/grpc" });
    request.on("data", (chunk) => response.write(`<${chunk}>`));
    request.on("end", () => {
      response.addTrailers({ "grpc-status": "0", "x-echo": request.headers.authorization! });
      response.end();
    });
  });
  const box = await withSecret(ruleFor(api));
  const { stdout, stderr } = await box.commands.run([
    ...["node", "-e"],
    `const session = require("http2").connect("https://api.test");
     const stream = session.request({ ":method": "POST", "content-type": "application/grpc",
       te: "trailers", authorization: "Bearer " + process.env.KEY }, { waitForTrailers: true });
     const next = ["two", "three"];
     stream.on("data", (it) => { console.log(String(it)); next[0] ? stream.write(next.shift()) : stream.end(); });
     stream.on("wantTrailers", () => stream.sendTrailers({ "x-sum": "3" }));
     stream.on("trailers", (it) => console.log(it["grpc-status"], it["x-echo"]));
     stream.on("close", () => session.close()).write("one");`,
  ]);
  expect(stdout, stderr).toBe(`<one>\n<two>\n<three>\n0 Bearer ${MASKED}\n`);
  expect(api.seen).toMatchObject([
    {
      version: "2.0",
      headers: { authorization: `Bearer ${SECRET}`, te: "trailers" },
      trailers: { "x-sum": "3" },
    },
  ]);
});

test("gRPC messages from a secret's host are asked for plain, and refused if compressed", async () => {
  const api = await service("h2", "api.test", ({ url, headers }, response) => {
    const coding = url === "/always" ? "gzip" : String(headers["grpc-accept-encoding"]);
    response.writeHead(200, { "content-type": "application/grpc", "grpc-encoding": coding });
    response.end(coding);
  });
  const box = await withSecret(ruleFor(api));
  const { stdout } = await box.commands.run(
    "curl -sS -H 'grpc-accept-encoding: gzip' 'https://api.test/{asked,always}'",
  );
  expect(stdout).toMatch(/^identityfumehood: .*compresses its messages/);
});

test("a request that an HTTP/2 server turns away unprocessed is sent again, but not for ever", async () => {
  const api = await service("h2", "api.test", (request, response) => {
    const { stream } = request as unknown as Http2ServerRequest & { stream: ServerHttp2Stream };
    if (request.url === "/never" || api.seen.length === 1)
      stream.close(constants.NGHTTP2_REFUSED_STREAM);
    else request.on("end", () => response.end("ok"));
  });
  const box = await withSecret(ruleFor(api));
  const { stdout } = await box.commands.run("curl -sS -d hello 'https://api.test/{once,never}'");
  expect(stdout).toBe("okfumehood: api.test:443 gave no usable answer (REFUSED_STREAM)\n");
  expect(api.seen.map(({ url }) => url)).toEqual([
    ...Array(2).fill("/once"),
    ...Array(4).fill("/never"),
  ]);
  expect(api.seen[1]!.body).toBe("hello");
});

test("narrowing cuts a stream and a tunnel that it forbids, spares the rest, and cannot widen", async () => {
  const responses: ServerResponse[] = [];
  const web = await service("http", "a.test", (_, response) => {
    responses.push(response);
    response.write("begun ");
  });
  const tunnel = { host: "tcp.test", port: 80, protocol: "tcp", via: `127.0.0.1:${web.port}` };
  const box = await open(allowing(ruleFor(web), ruleFor(web, { host: "b.test" }), tunnel) as never);
  const begun = new Set<string>();
  const [kept, ...lost] = ["a.test/kept", "a.test/lost", "b.test/", "tcp.test/"].map((url) =>
    box.commands.run(`curl -sSN http://${url}`, { onStdout: () => void begun.add(url) }),
  );
  await until(() => begun.size === 4);
  await box.narrow([{ host: "a.test", paths: ["/kept"] }]);
  for (const response of responses) response.end("and ended");

  expect(await kept).toMatchObject({ exitCode: 0, stdout: "begun and ended" });
  for (const { exitCode, stdout } of await Promise.all(lost))
    expect([exitCode === 0, stdout]).toEqual([false, "begun "]);
  await expect(box.narrow(["b.test"])).rejects.toThrow("would widen");
  const again = await box.commands.run(python(`exchange(dial("b.test", 80), get("/", "b.test"))`));
  expect(again.stdout).toContain("b.test:80 is no longer allowed");
  const endings = requestsIn(await box.close()).map(({ outcome }) => String(outcome?.ending));
  expect(endings.slice(0, 4).sort()).toEqual(["complete", "cut", "cut", "cut"]);
});
