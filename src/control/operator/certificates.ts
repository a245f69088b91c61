import { X509Certificate } from "node:crypto";
import { messageOf } from "../../errors/error.ts";
import type { Check } from "../../evidence/events.ts";
import { readText } from "../../manifest/read-bytes.ts";
import { formatDuration } from "../../manifest/units.ts";
import { escapeText } from "../../policy/escape.ts";
import { failed, passed } from "./checks.ts";

const BEGIN = /(?=-----BEGIN CERTIFICATE-----)/;

interface Validity {
  subject: string;
  from: number;
  to: number;
}

/** Judges a PEM file by its weakest certificate: a chain ends when any of its links does. */
export async function checkCertificates(file: string, warnBeforeMs: number): Promise<Check> {
  const name = `certificate: ${file}`;
  let all: Validity[];
  try {
    all = validitiesIn(await readText(file));
  } catch (error) {
    const hint = "Put a PEM certificate there, or take the path out of assure.certificates.";
    return failed(name, `cannot be read: ${messageOf(error)}`, hint);
  }
  const now = Date.now();
  const early = all.find(({ from }) => from > now);
  if (early) {
    const detail = `${early.subject} is not valid until ${new Date(early.from).toISOString()}`;
    return failed(name, detail, "Check this machine's clock, or use the current certificate.");
  }
  const { subject, to } = all.reduce((first, next) => (next.to < first.to ? next : first));
  const end = new Date(to).toISOString();
  const hint = `Renew it, and replace ${file}.`;
  if (to < now) return failed(name, `${subject} expired at ${end}`, hint);
  if (to - now > warnBeforeMs) return passed(name, `valid until ${end}`);
  return failed(name, `${subject} expires at ${end}, within ${formatDuration(warnBeforeMs)}`, hint);
}

function validitiesIn(pem: string): Validity[] {
  const blocks = pem.split(BEGIN).filter((block) => BEGIN.test(block));
  if (blocks.length === 0) throw new Error("it holds no PEM certificate");
  return blocks.map((block, index) => {
    try {
      const { subject, validFrom, validTo } = new X509Certificate(block);
      const [from, to] = [validFrom, validTo].map((date) => Date.parse(date));
      if (from === undefined || to === undefined || Number.isNaN(from + to)) {
        throw new Error("its dates cannot be read");
      }
      // A certificate may name itself in its extensions alone.
      const shown = subject ? subject.replaceAll("\n", ", ") : `certificate ${index + 1}`;
      return { subject: escapeText(shown, 200), from, to };
    } catch (cause) {
      throw new Error(`its certificate ${index + 1} is damaged`, { cause });
    }
  });
}
