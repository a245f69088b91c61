import { isIPv4 } from "node:net";
import type { Runner } from "../../contracts/runner.ts";
import { FumehoodError } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import type { Env } from "./account.ts";

/** A bare address, and services of the kinds that some of Daytona's tiers always let through. */
const USUAL_TARGETS = "1.1.1.1:443 github.com:443 s3.amazonaws.com:443 api.openai.com:443";
/** A refusal is not among these: it may be the target's own, and then a packet got out. */
const BLOCKED = ["ETIMEDOUT", "EHOSTUNREACH"];
const HINTS: Record<string, string> = {
  connected: "The account's tier may keep it open. Ask Daytona.",
  ECONNREFUSED:
    "The target itself may have answered. Set $FUMEHOOD_DAYTONA_PROBE to ones that listen.",
};
const UNRESOLVED = "ENOENT";
const DISCARD_PORT = 9;

export interface Target {
  address: string;
  port: number;
}

export function targetsIn(env: Env): Target[] {
  const given = env["FUMEHOOD_DAYTONA_PROBE"]?.trim() || USUAL_TARGETS;
  const listed = given.split(/[\s,]+/);
  const targets = listed.flatMap((target) => {
    const [, address, port] = /^(\w[\w.-]*):([1-9]\d{0,4})$/.exec(target) ?? [];
    return address && Number(port) <= 0xffff ? { address, port: Number(port) } : [];
  });
  // Names alone would all fail where only look-ups are blocked.
  if (targets.length === listed.length && targets.some((it) => isIPv4(it.address))) return targets;
  const form = "a list of HOST:PORT with an IPv4 address in it";
  throw new FumehoodError("refused", `$FUMEHOOD_DAYTONA_PROBE is not ${form}`, {
    hint: "Name servers that an open sandbox would reach, as in: 1.1.1.1:443,example.com:443",
  });
}

/** No target can be reached. A refusal on loopback shows that dialling works at all. */
export function probeBlock(runner: Pick<Runner, "dial">, targets: Target[]): Promise<Check[]> {
  const dial = async (to: Target, name: string, expected: string[]): Promise<Check> => {
    const error = await runner.dial({ protocol: "tcp", ...to, payload: Buffer.of() });
    if (error === UNRESOLVED && !isIPv4(to.address)) {
      return { name, ok: true, detail: "its name did not resolve, so it was not dialled" };
    }
    if (error && expected.includes(error)) return { name, ok: true, detail: error };
    return { name, ok: false, detail: error ?? "it connected", hint: HINTS[error ?? "connected"] };
  };
  return Promise.all([
    dial({ address: "127.0.0.1", port: DISCARD_PORT }, "loopback answers", ["ECONNREFUSED"]),
    ...targets.map((to) => dial(to, `no way to ${to.address}:${to.port}`, BLOCKED)),
  ]);
}
