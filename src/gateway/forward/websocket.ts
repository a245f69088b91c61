import type { Duplex } from "node:stream";
import { FumehoodError } from "../../errors/error.ts";
import { OPCODE } from "../http/websocket-frame.ts";
import { PIECE_BYTES } from "../pacer.ts";
import type { Context } from "./context.ts";
import type { Findings } from "./detector.ts";
import type { FlowLog } from "./flow-log.ts";
import { Held } from "./held.ts";
import { Inflow } from "./inflow.ts";
import { writeTo } from "./message.ts";
import type { Permit } from "./ruling.ts";
import { mask } from "./secrets/scrubber.ts";
import type { Stop } from "./stop.ts";
import { encodeMessage, readMessages } from "./websocket-messages.ts";

/** RFC 6455, section 7.4.1. A close frame has room for 123 bytes of reason. */
const POLICY_VIOLATION = Buffer.of(0x03, 0xf0);
const MAX_REASON_BYTES = 123;

interface Ends {
  client: Duplex;
  server: Duplex;
  findings: Findings;
  log: FlowLog;
}

/** Passes whole messages: the workload's once searched and recorded, the server's once scrubbed. */
export class WebSocketRelay {
  sent = 0;
  received = 0;
  unseen = false;
  readonly #context: Context;
  readonly #permit: Permit;
  readonly #ends: Ends;

  constructor(context: Context, permit: Permit, ends: Ends) {
    this.#context = context;
    this.#permit = permit;
    this.#ends = ends;
    ends.server.on("error", () => ends.server.destroy());
  }

  destroy(): void {
    this.#ends.server.destroy();
    this.#ends.client.destroy();
  }

  async run(): Promise<Stop | undefined> {
    const { client, server } = this.#ends;
    let linger: NodeJS.Timeout | undefined;
    let stop: Stop | undefined;
    const direction = async (work: Promise<Stop | undefined>, to: Duplex): Promise<void> => {
      const own = await work;
      if (own && !stop) {
        stop = own;
        server.destroy();
        const reason = Buffer.from(`fumehood: ${own.reason}`).subarray(0, MAX_REASON_BYTES);
        const payload = Buffer.concat([POLICY_VIOLATION, reason]);
        if (client.writable) client.end(encodeMessage({ opcode: OPCODE.close, payload }, false));
      }
      if (to.writable) to.end();
      linger ??= setTimeout(() => this.destroy(), this.#context.run.limits.lingerMs);
    };
    try {
      await Promise.all([direction(this.#up(), server), direction(this.#down(), client)]);
      return stop;
    } finally {
      // What is still queued has until then to leave.
      if (linger) linger.unref();
      else this.destroy();
    }
  }

  async #up(): Promise<Stop | undefined> {
    const { run, detector, held: budget } = this.#context;
    const { client, server, findings, log } = this.#ends;
    const held = new Held(budget);
    // Finds a value that is spread over several messages, and stops the one that completes it.
    const across = detector.scan(findings);
    const search = async (payload: Buffer): Promise<boolean> => {
      const alone = detector.scan(findings);
      for (let at = 0; at === 0 || at < payload.length; at += PIECE_BYTES) {
        await run.pacer.turn();
        for (const scan of [alone, across]) scan.push(payload.subarray(at, at + PIECE_BYTES));
      }
      alone.end();
      await log.add(payload, true);
      return !alone.isIncomplete();
    };
    try {
      for await (const message of readMessages(new Inflow(client), held, run.limits.messageBytes)) {
        const searched = await search(message.payload);
        if (findings.any)
          return { ending: "denied", reason: findings.describe("a message"), blocked: true };
        if (!searched && this.#permit.rule.undecodable !== "pass") {
          return {
            ending: "denied",
            reason: "a message cannot be inspected",
            finding: "undecodable",
          };
        }
        this.unseen ||= !searched;
        if (server.writable) this.sent += message.payload.length;
        await writeTo(server, encodeMessage(message, true));
      }
      return undefined;
    } catch (error) {
      return { ending: "denied", reason: reasonOf(error), finding: "malformed" };
    } finally {
      const unfinished = held.take(held.length);
      if (unfinished.length > 0) await search(unfinished);
    }
  }

  async #down(): Promise<Stop | undefined> {
    const { run, vault, held: budget } = this.#context;
    const { client, server } = this.#ends;
    const held = new Held(budget);
    try {
      for await (const { opcode, payload } of readMessages(
        new Inflow(server),
        held,
        run.limits.messageBytes,
      )) {
        this.received += payload.length;
        const { forms } = vault.of(this.#permit.destination.to.host);
        await writeTo(client, encodeMessage({ opcode, payload: mask(payload, forms) }, false));
      }
      return undefined;
    } catch (error) {
      return { ending: "failed", reason: reasonOf(error) };
    } finally {
      held.clear();
    }
  }
}

function reasonOf(error: unknown): string {
  if (error instanceof FumehoodError) return error.message;
  throw error;
}
