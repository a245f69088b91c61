import { siteChecks } from "../../contracts/site.ts";
import type { Control } from "../../control/control.ts";
import { recordSelftest } from "../../control/operator/selftest-record.ts";
import { FumehoodError } from "../../errors/error.ts";
import { escapeText } from "../../policy/escape.ts";
import { CATEGORIES, type Category, type Finding } from "../../selftest/categories.ts";
import { requireGuests } from "../../selftest/examine.ts";
import type { Deployment } from "../../selftest/lab/protocol.ts";
import type { Trial } from "../../selftest/scratch.ts";
import { selftest as runChecks } from "../../selftest/selftest.ts";
import type { Context } from "../context.ts";
import { EXIT } from "../exit-codes.ts";
import { Interruption } from "../signals.ts";
import { complain, paintFor, plural, print, toJson } from "../terminal.ts";

const NAME_WIDTH = 48;

interface Flags {
  driver: string;
  deployment?: string;
  category?: string[];
  json?: true;
}

export async function selftest(context: Context, flags: Flags): Promise<number> {
  requireOneOf("driver", flags.driver, ["container", "vm"]);
  requireOneOf("deployment", flags.deployment ?? "local", ["local", "site"]);
  for (const name of flags.category ?? []) requireOneOf("category", name, CATEGORIES);
  const categories = CATEGORIES.filter((name) => flags.category?.includes(name) ?? true);

  // The result is bound to the policy as it was when the checks began.
  const control = await context.control();
  const { policyDigest } = await control.operator();

  const deployment = (flags.deployment ?? control.deployment.name) as Deployment;
  const began = performance.now();
  const trial: Trial =
    flags.driver === "vm" ? { driver: "vm", home: control.home.path } : { driver: "container" };
  if (trial.driver === "vm") await requireGuests(context.installation, trial);
  const onFinding = flags.json ? () => undefined : printer();
  const live =
    deployment === "site" && categories.includes("routes") ? await liveFindings(control) : [];
  live.forEach(onFinding);
  using stop = new Interruption();
  const scope = { categories, trial, deployment, onFinding, signal: stop.signal };
  const inLab = await runChecks(context.installation, scope);
  if (!inLab) {
    complain(`interrupted by ${await stop.happened}; the lab is gone, and no result was stored`);
    return stop.exitCode;
  }

  const checks = [...live, ...inLab];
  const failed = checks.filter((check) => !check.ok);
  const ok = failed.length === 0;
  const isFull = categories.length === CATEGORIES.length && deployment === control.deployment.name;
  if (isFull) {
    const result = { ok, driver: flags.driver, checks };
    await recordSelftest(control.home, { version: control.version, policyDigest }, result);
  }

  if (flags.json) {
    print(toJson({ ok, checks }));
  } else {
    const took = `${Math.round((performance.now() - began) / 1000)} s`;
    print(
      "",
      ok
        ? `All ${checks.length} checks passed in ${took}.`
        : `${failed.length} of ${plural(checks.length, "check")} failed. Do not trust this machine with a hostile workload. \`fumehood doctor\` may say why.`,
      isFull
        ? "The result is stored."
        : "Only a full self-test of this home's deployment is stored.",
    );
  }
  return ok ? 0 : EXIT.failed;
}

/** The checks break hosts, which only a lab's may suffer. A real site adds what its router sees. */
async function liveFindings({ site }: Control): Promise<Finding[]> {
  const checks = site ? siteChecks(await site.status()) : [];
  return checks.map(({ name, ok, detail }) => ({
    category: "routes",
    name: `this site: ${name}`,
    ok,
    detail,
  }));
}

function requireOneOf(what: string, name: string, known: readonly string[]): void {
  if (known.includes(name)) return;
  throw new FumehoodError("bad-usage", `this release has no ${what} called "${name}"`, {
    hint: `Give --${what} ${known.length > 1 ? "one of: " : ""}${known.join(", ")}.`,
  });
}

function printer(): (finding: Finding) => void {
  const paint = paintFor(process.stdout);
  let heading: Category | undefined;
  return ({ category, name, ok, detail }) => {
    if (category !== heading) print(...(heading ? [""] : []), paint("bold", category));
    heading = category;
    const mark = ok ? paint("green", "ok  ") : paint("red", "FAIL");
    const seen = escapeText(detail, 1000);
    print(`  ${mark}  ${name.padEnd(NAME_WIDTH)}  ${ok ? paint("dim", seen) : seen}`);
  };
}
