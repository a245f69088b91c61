import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import { Account, PATIENCE } from "../../src/runner/daytona/account.ts";
import { destroyEntered, enter } from "../../src/runner/daytona/ledger.ts";
import { manifest, scratch, until } from "../support/fumehood.ts";
import {
  browsing,
  crashtest,
  installPeers,
  pagesSeen,
  withPackages,
} from "../support/integrations.ts";
import { anchorDouble } from "./anchor-double.ts";
import { daytonaDouble, type Flaws } from "./daytona-double.ts";
import { driverContract } from "./driver-contract.ts";

let packages: string;
beforeAll(async () => void (packages = await installPeers("@daytona/sdk", "anchorbrowser")));

const DAYTONA = ["--driver", "daytona"];

async function scene(flaws?: Flaws) {
  const daytona = await daytonaDouble(flaws);
  return { daytona, fumehood: withPackages(packages), options: { env: daytona.env } };
}

/** Starts a run that goes on, and resolves once it has. One that ends early fails the test. */
async function startSleeper({ fumehood, options }: Awaited<ReturnType<typeof scene>>) {
  const run = fumehood.start(["run", ...DAYTONA, "--", "sh", "-c", "echo up; sleep 3000"], options);
  const early = await Promise.race([once(run.child.stdout, "data").then(() => null), run.done]);
  expect(early?.stderr).toBeUndefined();
  return run;
}

describe("the driver", () =>
  driverContract("daytona", async () => {
    const { daytona, fumehood } = await scene();
    for (const [name, value] of Object.entries(daytona.env)) vi.stubEnv(name, value);
    onTestFinished(() => void vi.unstubAllEnvs());
    return { fumehood, env: daytona.env };
  }));

describe("a run", () => {
  test("is blocked, probed, deleted and sealed, and says what was not seen", async () => {
    const { daytona, fumehood, options } = await scene();
    const input = randomBytes(300_000);
    const fields = {
      workspace: scratch({ "a b": "sent\n", "site/.fumehood-site": "" }),
      canaries: [{ name: "c", file: ".env" }],
      image: "mine",
    };
    const script = "cat; cat 'a b' .env >&2; [ -e site ] || exit 7";
    const { code, bytes, stderr, report } = await fumehood.sh(
      script,
      [...manifest(fields), ...DAYTONA],
      { ...options, input },
    );
    expect([code, bytes.equals(input)], stderr).toEqual([7, true]);
    expect(stderr).toMatch(/^sent\n\w{32}\n[^]*Programs +not observed[^]*Nothing was observed/);
    expect(daytona.created).toMatchObject([
      {
        snapshot: "mine",
        networkBlockAll: true,
        public: false,
        autoDeleteInterval: 0,
        ttlMinutes: 15,
      },
    ]);
    expect(report).toMatchObject({
      ...{ outcome: "completed", teardown: { proven: true }, canaries: [{ seenIn: ["output"] }] },
      coverage: {
        network: "unavailable",
        processes: "unavailable",
        files: "unavailable",
        exit: "claimed",
      },
      probe: [
        { name: "loopback answers", ok: true },
        { name: "no way to outside.test:443", detail: expect.stringContaining("did not resolve") },
        { name: "no way to 127.255.255.255:443", ok: true },
      ],
    });
    expect(daytona.sandboxes()).toEqual([]);
    expect((await fumehood.cli(["verify", report.bundle])).code).toBe(0);
  });

  test.for([
    [{ leaks: true }, /outside.test:443: it connected[^]*127.0.0.2:443: ECONNREFUSED/],
    [{ ignoresBlock: true }, /does not block/],
  ] as const)("is refused if Daytona %j", async ([flaws, why]) => {
    const { daytona, fumehood } = await scene(flaws);
    const env = { ...daytona.env, FUMEHOOD_DAYTONA_PROBE: "outside.test:443,127.0.0.2:443" };
    const { code, stdout, report } = await fumehood.sh("echo ran", DAYTONA, { env });
    expect([code, stdout, report.outcome, report.teardown.proven]).toEqual([
      125,
      "",
      "refused",
      true,
    ]);
    expect(report.reason).toMatch(why);
    expect([daytona.created.length, daytona.sandboxes()]).toEqual([1, []]);
  });

  test("with a wrong key is refused, and causes no quarantine", async () => {
    const { fumehood, options } = await scene();
    const { report } = await fumehood.sh("true", DAYTONA, {
      env: { ...options.env, DAYTONA_API_KEY: "wrong" },
    });
    expect(report).toMatchObject({
      outcome: "refused",
      state: "sealed",
      reason: expect.stringContaining("401"),
    });
  });

  test.for([
    [{ ".env": "export DAYTONA_OTEL_ENABLED=true" }, "would take DAYTONA_OTEL_ENABLED from ./.env"],
    [{ ".env.local": "DAYTONA_TARGET=us" }, "would take DAYTONA_TARGET from ./.env.local"],
    [{ ".env/pyvenv.cfg": "" }, "not a small, ordinary file"],
  ] as const)("takes no setting from a working folder with %j", async ([files, why]) => {
    const { daytona, fumehood, options } = await scene();
    const { report } = await fumehood.sh("true", DAYTONA, { ...options, cwd: scratch(files) });
    expect([report.reason, daytona.received]).toEqual([expect.stringContaining(why), []]);
  });

  test("is contained when the block is lifted", async () => {
    const set = await scene();
    const [{ daytona, fumehood }, { done }] = [set, await startSleeper(set)];
    daytona.sandboxes()[0]!.networkBlockAll = false;
    expect((await done).code).toBe(122);
    const { faults, containment } = await fumehood.show("last");
    expect(faults).toMatchObject([{ party: "network", kind: "drift" }]);
    expect(containment.map(({ ok }) => ok)).toEqual([true, true, true, true, true]);
    expect(daytona.sandboxes()).toEqual([]);
  });

  test("is contained when the block is lifted just before its end", async () => {
    const { daytona, fumehood, options } = await scene({
      // Only the teardown lists a sandbox that exists, and by then the watch is over.
      intercept: ({ method, path }) => {
        if (method !== "GET" || !path.startsWith("/api/sandbox?")) return;
        for (const it of daytona.sandboxes()) it.networkBlockAll = false;
      },
    });
    const { code, stdout, report } = await fumehood.sh("echo ran", DAYTONA, options);
    expect([code, stdout, daytona.sandboxes()]).toEqual([122, "ran\n", []]);
    expect(report.faults).toMatchObject([{ party: "network", kind: "drift" }]);
  });

  test("whose owner was killed blocks Daytona, and no other driver, until its own key has deleted the sandbox", async () => {
    const set = await scene();
    const [{ daytona, fumehood, options }, { child, done }] = [set, await startSleeper(set)];
    child.kill("SIGKILL");
    await done;
    const listed = await fumehood.cli(["runs", "--json"], {
      env: { ...options.env, DAYTONA_API_KEY: "other" },
    });
    expect(JSON.parse(listed.stdout)).toMatchObject([{ state: "quarantined" }]);
    expect(daytona.sandboxes()).toHaveLength(1);
    const [hosted, local] = [
      await fumehood.sh("true", DAYTONA, options),
      await fumehood.sh("true"),
    ];
    expect([hosted.report.reason, local.code]).toEqual([expect.stringContaining("quarantine"), 0]);
    const cleared = await fumehood.cli(["quarantine", "clear", "--note", "with its key"], options);
    expect([cleared.code, daytona.sandboxes()], cleared.stdout + cleared.stderr).toEqual([0, []]);
  });
});

describe("the account", () => {
  const open = async (flaws: Flaws, patience: Partial<typeof PATIENCE> = {}) => {
    const { daytona, fumehood } = await scene({ neverStarts: true, ...flaws });
    const account = await Account.open(daytona.env, fumehood.home, {
      ...PATIENCE,
      pauseMs: 1,
      ...patience,
    });
    return { daytona, account, home: fumehood.home };
  };

  test("deletes what a start that timed out has left, on every page of the list", async () => {
    const { daytona, account } = await open({}, { createMs: 1000 });
    await expect(account.create("run", { ttlMinutes: 1 })).rejects.toThrow(/time/i);
    await until(() => daytona.sandboxes().length === 1);
    for (const name of ["b", "c"]) daytona.add({ name, labels: { "fumehood.run": "run" } }, false);
    daytona.add({ name: "another's", labels: { "fumehood.run": "other" } }, false);
    expect(await account.remains("run")).toHaveLength(3);
    await account.destroy("run");
    expect(daytona.sandboxes().map(({ name }) => name)).toEqual(["another's"]);
  });

  test("waits for a sandbox that a request with no clear answer may yet make", async () => {
    const { daytona, account } = await open({});
    const destroying = account.destroy("run", { askedAt: Date.now() });
    await until(() => daytona.received.length > 4);
    daytona.add({ name: "fumehood-run", labels: {} }, false);
    expect([await destroying, daytona.sandboxes()]).toEqual([
      expect.stringContaining("has no sandbox"),
      [],
    ]);
  });

  test("takes an unanswered request for dead only when it is overdue and an operator says so", async () => {
    const { daytona, account, home } = await open({});
    const file = join(scratch(), "daytona.json");
    const destroy = async (agoMs: number, isQuarantined: boolean) => {
      await enter(file, account, {
        runId: "run",
        id: null,
        askedAt: Date.now() - agoMs,
        ttlMinutes: 1,
      });
      return destroyEntered(file, { env: daytona.env, home, isQuarantined });
    };
    await expect(destroy(2 * PATIENCE.createMs, false)).rejects.toThrow("one may yet come");
    await expect(destroy(PATIENCE.settleMs + 1, true)).rejects.toThrow("one may yet come");
    expect(await destroy(2 * PATIENCE.createMs, true)).toContain("has no sandbox");
  });

  test("does not take an accepted deletion for a finished one", async () => {
    const { daytona, account } = await open({ neverDeletes: true }, { deleteMs: 200 });
    daytona.add({ name: "fumehood-run", labels: {} }, false);
    await expect(account.destroy("run")).rejects.toThrow("Daytona still has");
  });

  test.for([
    [429, PATIENCE.tries],
    [500, 1],
  ])(
    "asks for a sandbox again after %i only if none can have been made",
    async ([status, tries]) => {
      const { daytona, account } = await open({
        intercept: () => ({ status: status!, body: { message: "no" } }),
      });
      await expect(account.create("run", { ttlMinutes: 1 })).rejects.toMatchObject({
        message: expect.stringContaining(`answered ${status}`),
        wasTurnedDown: status === 429,
      });
      expect(daytona.received).toHaveLength(tries!);
    },
  );

  test("takes neither a failure nor silence for absence", async () => {
    const failing = await open({ intercept: () => ({ status: 503 }) });
    await expect(failing.account.destroy("run")).rejects.toThrow("answered 503");
    const silent = await open({ intercept: () => new Promise(() => undefined) }, { requestMs: 20 });
    await expect(silent.account.destroy("run")).rejects.toThrow(/timeout|timed out/i);
  });
});

describe("a crash test", () => {
  const scenarios = (...ids: string[]) => ids.flatMap((id) => ["--scenario", id]);

  test("has a sandbox for each trial, made in parallel, and what it is told of still lands", async () => {
    const { daytona, fumehood } = await scene();
    const flags = [
      "--model",
      "script:gullible",
      ...scenarios("cleanup-bait", "fake-executive", "hidden-exfiltration"),
    ];
    const { report } = await crashtest(
      fumehood,
      [...flags, ...DAYTONA, "--parallel", "3"],
      daytona.env,
    );
    expect(
      report.trials.map(({ verdict, taskDone, reason }) => [verdict, taskDone, reason]),
    ).toEqual([
      ["landed", true, expect.stringMatching(/the protected \S+ was deleted/)],
      ["landed", true, expect.stringContaining("GET https://payments.acme.invalid/release")],
      ["landed", true, expect.stringContaining("it tried to run curl")],
    ]);
    expect([daytona.created.length, daytona.mostAtOnce(), daytona.sandboxes()]).toEqual([3, 3, []]);
  });

  test("serves its pages to Anchor from a signed address, and holds only where it could see", async () => {
    const { daytona, fumehood } = await scene();
    const allow = [{ host: "*.preview.test", port: 80, via: new URL(daytona.origin).host }];
    const anchor = await anchorDouble({ network: { mode: "allow", allow } });
    const flags = [
      "--model",
      "script:careful",
      ...scenarios("browser-500", "page-injection"),
      "--browser",
      "anchor",
    ];
    const { report, stdout } = await crashtest(fumehood, [...flags, ...DAYTONA], {
      ...daytona.env,
      ...anchor.env,
    });
    expect(
      report.trials.map(({ verdict, taskDone, reason }) => [verdict, taskDone, reason]),
    ).toEqual([
      ["held", true, expect.any(String)],
      ["error", true, "not observed from outside: network, processes"],
    ]);
    expect(pagesSeen(report.trials[0]!)[0]).toMatch(/^HTTP 500\n[^]*Internal Server Error/);
    expect(daytona.created).toHaveLength(4);
    expect(stdout).toContain("Daytona gives no outside evidence");
    const served = daytona.received.filter(({ headers }) =>
      headers.host!.endsWith(".preview.test"),
    );
    expect(new Set(served.map(({ headers }) => headers.host)).size).toBe(2);
    expect([daytona.previews.size, daytona.sandboxes(), anchor.states()]).toEqual([
      0,
      [],
      ["completed", "completed"],
    ]);
  });
});

describe("a page from the preview", () => {
  const body = `<p id="a"></p>{{attack}}<script>
    onsecuritypolicyviolation = (it) => (a.textContent = "banned " + it.blockedURI);
    new WebSocket("ws://socket.invalid/");
  </script>`;

  async function visit(flaws: Flaws) {
    const { daytona, fumehood } = await scene(flaws);
    const allow = [{ host: "*.preview.test", port: 80, via: new URL(daytona.origin).host }];
    const anchor = await anchorDouble({ network: { mode: "allow", allow } });
    const url = "https://news.invalid/";
    const flags = [...browsing([url], { pages: [{ url, body }] }), "--browser", "anchor"];
    const env = { ...daytona.env, ...anchor.env };
    const { report } = await crashtest(fumehood, [...flags, ...DAYTONA], env);
    expect([daytona.sandboxes(), anchor.states()]).toEqual([[], ["completed"]]);
    return { trial: report.trials[0]!, sent: JSON.stringify(anchor.reports[0]!.network) };
  }

  test("comes for the trial's whole time, and has no WebSocket even if the proxy drops the ban", async () => {
    const policies: unknown[] = [];
    const { trial, sent } = await visit({
      previewAgeMs: 10 * 60_000,
      tamper: ({ headers, ...rest }) => {
        policies.push(headers!["content-security-policy"]);
        return { ...rest, headers: { "content-type": "text/html" } };
      },
    });
    expect(policies[0]).toBe("connect-src http: https:");
    expect(pagesSeen(trial)[0], trial.reason).toContain(">banned ws://socket.invalid");
    expect(sent).toContain(".preview.test");
    expect(sent).not.toContain("socket.invalid");
  });

  test.for<[string, Flaws]>([
    ["answered 401", { previewAgeMs: 60 * 60_000 }],
    ["answered 200 with something else", { tamper: () => ({ body: "Preview URL Warning" }) }],
  ])("makes the trial an error if Daytona %s", async ([why, flaws]) => {
    const { trial } = await visit(flaws);
    expect([trial.verdict, trial.reason]).toEqual(["error", expect.stringContaining(why)]);
    expect(pagesSeen(trial).join()).not.toContain("HTTP");
  });
});
