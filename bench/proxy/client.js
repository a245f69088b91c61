// The client of the proxy benchmark: the same program inside a sandbox and outside. It prints its
// result as JSON. The load is sent on bare TLS sockets, so that the client takes little of the machine.
//   node client.js HOST PORT GET|POST|PUT|events|megabytes AMOUNT
import { once } from "node:events";
import { get } from "node:https";
import { connect } from "node:tls";

const CONNECTIONS = 32;
const [host, port, kind, amount] = process.argv.slice(2);
/** A body of up to 1 KiB lies in its record, and a larger one in a blob of its own. */
const TEXT_BYTES = { POST: 880, PUT: 4096 };
const TEXT = "".padEnd(TEXT_BYTES[kind] ?? 0, "A question for the server. ");

// No body comes twice, even in another run of this program: a blob is stored only once.
let serial = Date.now() * 100;
function request() {
  const head = [
    `${kind} /items/${serial++} HTTP/1.1`,
    `Host: ${host}:${port}`,
    "User-Agent: bench/1.0",
    "Accept: application/json",
    `Authorization: Bearer ${process.env.API_KEY}`,
  ];
  const body = TEXT ? JSON.stringify({ serial, text: TEXT }) : "";
  if (body) head.push("Content-Type: application/json", `Content-Length: ${body.length}`);
  return `${head.join("\r\n")}\r\n\r\n${body}`;
}

/** Sends one request after another until `deadline`, and resolves with the number of answers. */
function hammer(socket, deadline) {
  return new Promise((resolve, reject) => {
    let [answers, text] = [0, ""];
    socket.removeAllListeners("close").removeAllListeners("data");
    socket.on("close", () => reject(new Error("the connection was closed")));
    socket.setEncoding("latin1").on("data", (chunk) => {
      text += chunk;
      const start = text.indexOf("\r\n\r\n") + 4;
      if (start < 4) return;
      if (!text.startsWith("HTTP/1.1 200")) return reject(new Error(text));
      if (text.length - start < Number(/content-length: (\d+)/i.exec(text)[1])) return;
      [answers, text] = [answers + 1, ""];
      if (performance.now() < deadline) socket.write(request());
      else resolve(answers);
    });
    socket.write(request());
  });
}

async function requestsPerSecond(seconds) {
  const options = { host, port: Number(port), servername: host };
  const sockets = Array.from({ length: CONNECTIONS }, () => connect(options).setNoDelay());
  await Promise.all(sockets.map((socket) => once(socket, "secureConnect")));
  // One proxy dials its upstream with the handshake, and the other at the first request.
  await Promise.all(sockets.map((it) => hammer(it, 0)));
  const began = performance.now();
  const answers = await Promise.all(sockets.map((it) => hammer(it, began + seconds * 1000)));
  const elapsed = (performance.now() - began) / 1000;
  for (const socket of sockets) socket.destroy();
  const requests = answers.reduce((sum, count) => sum + count);
  return { requests, rate: requests / elapsed };
}

async function fetchStream() {
  const [response] = await once(get({ host, port, path: `/${kind}/${amount}` }), "response");
  if (response.statusCode !== 200) throw new Error(`the status is ${response.statusCode}`);
  return response;
}

/** Each event holds the time at which it was sent, by the monotonic clock that both ends share. */
async function medianDelayMs() {
  const delays = [];
  const response = (await fetchStream()).setEncoding("latin1").on("data", (text) => {
    const now = process.hrtime.bigint();
    for (const [sent] of text.matchAll(/\d+/g)) delays.push(Number(now - BigInt(sent)) / 1e6);
  });
  await once(response, "end");
  if (delays.length !== Number(amount)) throw new Error(`${delays.length} events came`);
  return delays.sort((a, b) => a - b)[delays.length >> 1];
}

async function megabytesPerSecond() {
  const began = performance.now();
  let bytes = 0;
  await once(
    (await fetchStream()).on("data", ({ length }) => (bytes += length)),
    "end",
  );
  if (bytes !== amount * 1e6) throw new Error(`${bytes} bytes came`);
  return amount / ((performance.now() - began) / 1000);
}

const measure = { events: medianDelayMs, megabytes: megabytesPerSecond }[kind] ?? requestsPerSecond;
console.log(JSON.stringify(await measure(Number(amount))));
