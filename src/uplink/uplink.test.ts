import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:net";
import { buffer, text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { narrow } from "../policy/network/narrow.ts";
import { readStoreLedger } from "./store-ledger.ts";
import { emptyStores } from "./stores.ts";
import { connectionsFor } from "./sweep.ts";
import { listening, uplinkWith } from "./testing/harness.ts";

const echo = () =>
  listening(createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket)));
const via = (host: string, port: number) => ({ host, port: 443, via: `127.0.0.1:${port}` });
const closed = (socket: NodeJS.EventEmitter) => new Promise((done) => socket.once("close", done));

describe("connections", () => {
  test("carry bytes whole, in both directions, and are counted", async () => {
    const { uplink, open, records } = await uplinkWith({
      allow: [via("a.test", (await echo()).port)],
    });
    const bytes = randomBytes(8 << 20);
    const socket = await open("a.test", 443);
    expect((await buffer(socket.end(bytes))).equals(bytes)).toBe(true);
    await uplink.finish();
    expect(
      records.filter(({ type }) => type.startsWith("uplink.")).map(({ data }) => data),
    ).toMatchObject([
      { host: "a.test", allowed: true, addresses: [{ address: "127.0.0.1", kind: "loopback" }] },
      { address: "127.0.0.1", sent: bytes.length, received: bytes.length },
    ]);
  });

  test("a server that speaks first is heard", async () => {
    const { port } = await listening(createServer((socket) => socket.end("220 hello")));
    const { open } = await uplinkWith({ allow: [via("a.test", port)] });
    expect(await text(await open("a.test", 443))).toBe("220 hello");
  });

  test("N10: a gateway that asks for an unlisted name causes no lookup", async () => {
    const { ask, lookups, records } = await uplinkWith({ allow: ["a.test"] });
    expect(await ask("b.test", 443)).toMatchObject({ result: "denied" });
    expect(await ask("a.test", 443)).toMatchObject({ result: "failed" });
    expect(lookups).toEqual(["a.test"]);
    expect(records).toContainEqual(
      expect.objectContaining({
        data: expect.objectContaining({ host: "b.test", allowed: false }),
      }),
    );
  });

  test("a name is checked at each connection, and dialled at the address that was checked", async () => {
    const { port, sockets } = await echo();
    const names = { "a.test": ["127.0.0.1"], "b.test": ["127.0.0.1"] };
    const allow = [{ host: "a.test", port, addresses: "127.0.0.1" }, `b.test:${port}`];
    const { ask, open, lookups } = await uplinkWith({ allow, names });
    expect(await text((await open("a.test", port)).end("x"))).toBe("x");

    names["a.test"] = ["127.0.0.1", "127.0.0.2"];
    const refusal = { result: "denied", reason: expect.stringMatching(/loopback address, which/) };
    expect(await ask("a.test", port)).toEqual(refusal);
    expect(await ask("b.test", port)).toEqual(refusal);
    expect(lookups).toEqual(["a.test", "a.test", "b.test"]);
    expect(sockets).toHaveLength(1);
  });

  test("a failure names no address", async () => {
    const server = createServer();
    const { port } = await listening(server);
    const { ask } = await uplinkWith({ allow: [via("a.test", port)] });
    server.close();
    expect(await ask("a.test", 443)).toEqual({
      result: "failed",
      reason: "a.test:443 could not be reached (ECONNREFUSED)",
    });
  });

  test.each(["A.test", "a.test.", "", "a.test/x"])("the gateway cannot name %j", async (host) => {
    const { ask } = await uplinkWith({ allow: ["a.test"] });
    await expect(ask(host, 443)).rejects.toThrow("no destination");
  });

  test("a gateway that breaks the protocol is a fault", async () => {
    const { channel, faults } = await uplinkWith({ allow: [] });
    await closed(channel.end(Buffer.alloc(64, 0xff)));
    expect(faults).toEqual(["bad-message"]);
  });
});

describe("giving up access", () => {
  test("narrowing cuts what it forbids, and only that", async () => {
    const [a, b] = [await echo(), await echo()];
    const allow = [via("a.test", a.port), via("b.test", b.port)];
    const { uplink, policy, ask, open } = await uplinkWith({ allow });
    const [kept, lost] = [await open("a.test", 443), await open("b.test", 443)];
    await uplink.narrow(narrow(policy, [{ host: "a.test" }]));
    await once(lost.resume(), "end");
    expect(await text(kept.end("still here"))).toBe("still here");

    await uplink.narrow(policy);
    expect(await ask("b.test", 443)).toMatchObject({ result: "denied" });
  });

  test("a cut resets open connections, and refuses new ones", async () => {
    const { port, sockets } = await echo();
    const { uplink, ask, open } = await uplinkWith({ allow: [via("a.test", port)] });
    const socket = await open("a.test", 443);
    socket.write("x");
    await once(socket, "data");
    const broken = once(sockets[0]!, "error");
    expect(await uplink.cut()).toContain("reset 1");
    expect(await broken).toMatchObject([{ code: "ECONNRESET" }]);
    expect(await ask("a.test", 443)).toMatchObject({ result: "denied" });
    expect(await uplink.release()).toMatchObject([{ ok: true }]);
  });

  test("after a freeze, nothing that it still holds goes out before control has looked", async () => {
    const { port } = await echo();
    const { uplink, open, records, stopHeart } = await uplinkWith({ allow: [via("a.test", port)] });
    const socket = await open("a.test", 443);
    stopHeart();
    await new Promise(setImmediate);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 60_000 });
    onTestFinished(() => void vi.useRealTimers());
    await new Promise((written) => socket.write("late", written));
    for (let turn = 0; turn < 10; turn++) await new Promise(setImmediate);
    await Promise.all([uplink.heartbeat(), uplink.finish()]);
    expect(records.find(({ type }) => type === "uplink.closed")?.data).toMatchObject({ sent: 0 });
  });
});

describe("a company proxy", () => {
  async function company() {
    const asked: string[] = [];
    const server = createHttpServer().on("connect", ({ url, headers }, socket) => {
      asked.push(`${url} ${headers["proxy-authorization"]}`);
      socket.end(
        url?.startsWith("no.") ? "HTTP/1.1 407 No\r\n\r\n" : "HTTP/1.1 200 OK\r\n\r\nbanner",
      );
    });
    const { port } = await listening(server);
    vi.stubEnv("PROXY_LOGIN", "user:password");
    onTestFinished(() => void vi.unstubAllEnvs());
    const proxy = {
      host: "127.0.0.1",
      port,
      secure: false,
      fromEnv: "PROXY_LOGIN",
      authorities: null,
    };
    return { asked, proxy };
  }

  test("is given the name only where the manifest says that it resolves", async () => {
    const { asked, proxy } = await company();
    const allow = ["a.test", "no.test", via("inner.test", (await echo()).port)];
    const { ask, open, lookups } = await uplinkWith({ allow, proxy: { ...proxy, resolves: true } });
    expect(await text(await open("a.test", 443))).toBe("banner");
    expect(await ask("no.test", 443)).toMatchObject({ reason: expect.stringContaining("407") });
    expect(await text((await open("inner.test", 443)).end("direct"))).toBe("direct");
    const login = `Basic ${btoa("user:password")}`;
    expect(asked).toEqual([`a.test:443 ${login}`, `no.test:443 ${login}`]);
    expect(lookups).toEqual([]);
  });

  test("is otherwise not asked for a name that fails the check", async () => {
    const { asked, proxy } = await company();
    const { ask } = await uplinkWith({
      allow: ["a.test"],
      proxy,
      names: { "a.test": ["127.0.0.1"] },
    });
    expect(await ask("a.test", 443)).toMatchObject({ result: "denied" });
    expect(asked).toEqual([]);
  });
});

describe("a run's store", () => {
  const CLOSES = "closes a connection as it is used again";
  /** What a store writes in answer to a PUT, in place of a whole response. */
  const RAW = {
    "garbles a body": "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\nno size",
    "never ends a body": "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\nx",
    upgrades: "HTTP/1.1 101 Switching\r\nconnection: upgrade\r\nupgrade: other\r\n\r\n",
  };
  type Quirk = "keeps" | "hides" | "deletes slowly" | "resets" | typeof CLOSES | keyof typeof RAW;

  async function store(quirk?: Quirk) {
    const objects = new Set(["/cache/RUN/a", "/cache/RUN/b", "/cache/OTHER/a"]);
    const used = new Set();
    const { port, sockets } = await listening(
      createHttpServer(
        { keepAliveTimeout: 0 },
        ({ method, url = "", headers, socket }, response) => {
          if (quirk === "resets" || (quirk === CLOSES && used.has(socket))) {
            return void socket.resetAndDestroy();
          }
          used.add(socket);
          const known = headers.authorization === "Bearer a-real-token" && quirk !== "hides";
          if (known && method === "PUT") objects.add(url);
          if (known && method === "DELETE" && quirk !== "keeps") objects.delete(url);
          if (method === "PUT" && quirk && quirk in RAW) return void socket.write(RAW[quirk]);
          response.writeHead(known && objects.has(url) ? 200 : 404, { "content-length": 0 });
          if (method !== "DELETE" || quirk !== "deletes slowly") response.end();
          else setTimeout(() => response.end(), 300);
        },
      ),
    );
    vi.stubEnv("STORE_TOKEN", "a-real-token");
    onTestFinished(() => void vi.unstubAllEnvs());
    const rule = {
      ...via("a.test", port),
      store: { scope: "run", root: "/cache", secret: "TOKEN" },
    };
    const made = await uplinkWith({ allow: [rule], variables: { TOKEN: "STORE_TOKEN" } });
    const willStore = (path: string) =>
      made.caller.call("willStore", { body: { host: "a.test", port: 443, secure: false, path } });
    await Promise.all([willStore("/cache/RUN/a"), willStore("/cache/RUN/b")]);
    return { ...made, objects, sockets, willStore };
  }

  test("is emptied at teardown", async () => {
    const { uplink, objects } = await store();
    expect(await uplink.release()).toMatchObject([
      { ok: true },
      { name: "store: a.test:443/cache/RUN/", ok: true },
    ]);
    expect([...objects]).toEqual(["/cache/OTHER/a"]);
  });

  test.each([
    [2000, 5, 16],
    [10, 1500, 16],
    [2000, 300, 200],
    [2000, 1500, 512],
  ])("with %i objects, at %i ms for an answer, gets %i connections", (objects, ms, expected) => {
    expect(connectionsFor(objects, ms)).toBe(expected);
  });

  /** Resolves with the number of connections that it took. */
  async function empty700(quirk?: Quirk) {
    const { ledgerFile, objects, sockets } = await store(quirk);
    const paths = Array.from({ length: 700 }, (_, n) => `/cache/RUN/${n}`);
    for (const path of paths) objects.add(path);
    const [stored] = await readStoreLedger(ledgerFile);
    stored!.paths.push(...paths);
    expect(await emptyStores([stored!])).toMatchObject([{ ok: true }]);
    expect([...objects]).toEqual(["/cache/OTHER/a"]);
    return sockets.length;
  }

  test("is emptied over at most 512 connections", async () => {
    expect(await empty700()).toBeLessThanOrEqual(512);
  });

  test("that is slow only to delete gets more connections too", async () => {
    expect(await empty700("deletes slowly")).toBeGreaterThan(64);
  });

  test.each([CLOSES, "garbles a body", "never ends a body"] as const)(
    "that %s is emptied too",
    async (quirk) => {
      const { uplink, objects } = await store(quirk);
      expect((await uplink.release())[1]).toMatchObject({ ok: true });
      expect([...objects]).toEqual(["/cache/OTHER/a"]);
    },
  );

  test("takes no write in the clear, which teardown would follow with the secret", async () => {
    const allow = [{ host: "a.test", store: { scope: "run", secret: "TOKEN" } }];
    const { caller, ledgerFile } = await uplinkWith({ allow, variables: { TOKEN: "STORE_TOKEN" } });
    const willStore = (secure: boolean) =>
      caller.call("willStore", { body: { host: "a.test", port: 443, secure, path: "/RUN/a" } });
    await expect(willStore(false)).rejects.toThrow("over TLS");
    await willStore(true);
    expect(await readStoreLedger(ledgerFile)).toMatchObject([{ secure: true }]);
  });

  test("is emptied from its ledger alone, which holds no secret", async () => {
    const { ledgerFile, objects } = await store();
    const stored = await readStoreLedger(ledgerFile);
    expect(JSON.stringify(stored)).not.toContain("a-real-token");
    expect(await emptyStores(stored)).toMatchObject([{ ok: true }]);
    expect([...objects]).toEqual(["/cache/OTHER/a"]);
  });

  test.each([
    ["keeps", "still there"],
    ["hides", "just stored"],
    ["upgrades", "no answer"],
  ] as const)("that %s is not proven empty", async (quirk, detail) => {
    const { uplink } = await store(quirk);
    expect((await uplink.release())[1]).toMatchObject({
      ok: false,
      detail: expect.stringContaining(detail),
    });
  });

  test("that resets a new connection is not proven empty, and is asked once", async () => {
    const { uplink, sockets } = await store("resets");
    expect((await uplink.release())[1]).toMatchObject({ ok: false, detail: "read ECONNRESET" });
    expect(sockets).toHaveLength(1);
  });

  test.each(["/cache/OTHER/a", "/cache/RUN/../OTHER/a", "/cache/RUN/%2e%2e/a"])(
    "never has %s deleted for it",
    async (path) => {
      await expect((await store()).willStore(path)).rejects.toThrow("not in this run's folder");
    },
  );
});
