import { withDeadline } from "../errors/deadline.ts";
import { messageOf } from "../errors/error.ts";
import type { Finding } from "./categories.ts";
import { PATIENCE_MS, type SelfCheck } from "./check.ts";

const CHECK_MS = 10 * PATIENCE_MS;

/** How a run ends when the machine or its disk stands still for seconds. It is right to end so. */
const STALL = /\b(lease-expired|lost-heartbeat|lost-acknowledgement): /;

type Verdict = Omit<Finding, "category">;

async function verdictOn(check: SelfCheck): Promise<Verdict> {
  const { name } = check;
  try {
    return { name, ok: true, detail: await withDeadline(check.run(), CHECK_MS, "the check") };
  } catch (error) {
    return { name, ok: false, detail: messageOf(error) };
  }
}

/**
 * Makes the checks of one experiment. One that a stall has ended has shown nothing, so it is set up
 * `anew`, once, and its checks say so. Any other failure stands.
 */
export async function takeTurn(checks: SelfCheck[], anew: () => SelfCheck[]): Promise<Verdict[]> {
  const verdicts = await Promise.all(checks.map(verdictOn));
  const stalls = verdicts.filter(({ ok }) => !ok).map(({ detail }) => STALL.exec(detail)?.[1]);
  if (stalls.length === 0 || stalls.includes(undefined)) return verdicts;
  const again = await Promise.all(anew().map(verdictOn));
  return again.map((it) => ({ ...it, detail: `${it.detail} (second try, after ${stalls[0]})` }));
}
