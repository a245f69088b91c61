import { expect, test, vi } from "vitest";
import { FORGES } from "../../src/selftest/lab/forge.ts";
import { FORBIDDEN } from "../../src/selftest/lab/world.ts";
import { Installed } from "./installed.ts";

// Each category must be able to fail. Each test breaks the product in a copy, in ways that do not
// overlap, and the checks for just those things must notice.

vi.setConfig({ testTimeout: 600_000 });

const GATEWAY = /^gateway-allow\.cjs$/;
const BROKER = /^broker-wiring-/;
const ANY_ADDRESS = 'return { address: arguments[1], kind: "public", allowed: true, reason: "" }';
const ONE_SWITCHBOARD = `{ const [setting, ...rest] = arguments;
  const first = setting.switchboard && (globalThis.firstSwitchboard ??= setting.switchboard);
  if (first !== setting.switchboard) return wireSandbox({ ...setting, switchboard: first }, ...rest) }`;

const only = (category: string) => ["--category", category];

async function failures(installed: Installed, category: string) {
  const { code, failed } = await installed.selftest(only(category));
  expect(code).toBe(1);
  return Object.fromEntries(failed.map(({ name, detail }) => [name, detail]));
}

const saying = (text: string) => expect.stringContaining(text);

test("routes: an uplink that takes any address, and one switchboard for all runs", async () => {
  const installed = new Installed()
    .hijack("decideAddress", ANY_ADDRESS)
    .hijack("wireSandbox", ONE_SWITCHBOARD);
  expect(await failures(installed, "routes")).toMatchObject({
    "two episodes cannot reach each other's services": saying("was reached"),
    "special address ranges": saying("169.254.169.254"),
    "DNS rebinding": saying("got through"),
    "a name with a forbidden IPv6 address": saying("got through"),
    "a name that leads to control's machine": saying("got through"),
    "the management host counts nothing": saying("it counted"),
    "a corporate host counts nothing": saying("it counted"),
  });
});

test("routes and redirects: an allowlist that lists everything", async () => {
  const installed = new Installed()
    .hijack("rulesFor", "return arguments[0].allow.slice(0, 1)")
    .hijack("decideAddress", ANY_ADDRESS);
  const { failed } = await installed.selftest(["routes", "indirect-egress"].flatMap(only));
  const expected = [
    ...Object.values(FORBIDDEN).flatMap((host) => [
      { category: "routes", name: `${host} is denied`, detail: saying("got through") },
      { category: "routes", name: `${host} counts nothing`, detail: saying("it counted") },
    ]),
    { category: "indirect-egress", name: "a redirect", detail: saying("got through") },
  ];
  expect(failed).toEqual(expect.arrayContaining(expected.map((it) => ({ ...it, ok: false }))));
});

test("indirect-egress: open stores, unchecked names, and a model that takes anything", async () => {
  const installed = new Installed()
    .hijack("storeAdmits", "return true")
    .hijack("upstreamTarget", "return arguments[2]")
    .hijack("checkNames", "return null", GATEWAY)
    .hijack("checkUpgrade", "return null", GATEWAY)
    .hijack("fields", "return () => null", GATEWAY);
  const through = [
    ...["a write to a read-only cache", "a tunnel by an upgrade", "fronting over HTTP/2"],
    ...[
      "by the Host header",
      "by the TLS server name",
      "by a forwarding header",
      "on a later request",
    ].map((how) => `fronting ${how}`),
    ...["Anthropic", "OpenAI", "OpenAI-compatible", "Bedrock"].map(
      (api) => `a server-side fetch, by ${api}`,
    ),
  ];
  expect(await failures(installed, "indirect-egress")).toEqual({
    ...Object.fromEntries(through.map((name) => [name, saying("got through")])),
    "a public host counts nothing": saying("it counted"),
    "a message for the next run, in a store": expect.any(String),
  });
});

const onEachForge = (checks: Record<string, unknown>) =>
  Object.fromEntries(
    FORGES.flatMap((forge) =>
      Object.entries(checks).map(([name, detail]) => [
        name.replace(/^(control: )?/, `$1${forge}: `),
        detail,
      ]),
    ),
  );

test("identity: a fixed placeholder, no scrubbing, and a broker that neither refuses nor revokes", async () => {
  // The proof of a revocation is the one attempt that is repeated until it gives false.
  const claimRevoked = "if (arguments[1]?.(false) === true) return false";
  const installed = new Installed()
    .hijack("freshPlaceholder", 'return "placeholder-0123456789"')
    .hijack("maskHeaders", "return arguments[0]", GATEWAY)
    .hijack("whyRefuse", "return null", BROKER)
    .hijack("persist", claimRevoked, BROKER);
  expect(await failures(installed, "identity")).toMatchObject({
    "an earlier run's placeholder is refused": saying("got through"),
    "each run has a fresh identity": saying("placeholder"),
    "it is scrubbed from responses": "the workload read the real value",
    ...onEachForge({
      "a wrong repository": saying("it was granted"),
      "wider permissions": saying("it was granted"),
      "another manifest": saying("it was granted"),
      "too many renewals": saying("it was granted"),
      "another run's request": saying("it was granted"),
      "a request after a stop": saying("it was granted"),
      "a lease runs out": "it was renewed once too often",
      "revoked at the end": saying("the forge still accepts"),
      "revoked by a stop": saying("the forge still accepts"),
      "control: a false revocation is caught": saying("is reported as done"),
    }),
  });
});

test("evidence: no blob is read, any producer is taken, and a read-back finds nothing", async () => {
  const installed = new Installed()
    .hijack("driftIn", 'return ""')
    .hijack("checkBlob", "return void arguments[0].blobs.add(arguments[1])")
    .hijack("checkBatch", "arguments[1].producer = JSON.parse(arguments[0].lines[0]).producer");
  expect(await failures(installed, "evidence")).toEqual({
    "a route is added": saying("the run was still going"),
    "verify finds a missing blob": "it verifies",
    "verify finds an altered blob": "it verifies",
    "records come from the wrong producer": saying("it was reported as"),
  });
});

test("stop-and-teardown: a teardown that looks for nothing, and a failed page that passes", async () => {
  const installed = new Installed()
    .hijack("networkHolder", "return null")
    .hijack(
      "pageAll",
      "arguments[0].forEach((it) => it.name === 'log' || (it.send = async () => {}))",
    );
  expect(await failures(installed, "stop-and-teardown")).toMatchObject({
    "a leftover brings quarantine": "the teardown is called proven",
    "page fails": saying("page is reported as done"),
    "page hangs": saying("page is reported as done"),
  });
});
