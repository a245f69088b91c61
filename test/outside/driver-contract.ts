// What every driver promises, asked of each in the same words. What a hosted one cannot give, it must
// refuse by name or mark in the report.
import { createHash, randomBytes } from "node:crypto";
import { readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { LOCAL_ROOTS } from "../../src/runner/container/trust.ts";
import type { ManifestInput } from "../../src/sdk/index.ts";
import { allowing, ruleFor, SECRET, service } from "../network/support.ts";
import { changes, kept, open } from "../sandbox/support.ts";
import { type Fumehood, manifest, scratch } from "../support/fumehood.ts";
import { SMALL, spoken } from "../support/vm.ts";

const CANARY = "contract0canary0value";
// Emulated and busy, curl can spend longer on all the public roots than the gateway waits for it.
const CURL = `curl --cacert ${LOCAL_ROOTS}`;
const LONG_NAME = "n".repeat(200);

const COVERAGE = {
  container: { network: "observed", files: "observed", processes: "observed", exit: "observed" },
  vm: { network: "observed", files: "observed", processes: "claimed", exit: "claimed" },
  daytona: {
    network: "unavailable",
    files: "unavailable",
    processes: "unavailable",
    exit: "claimed",
  },
};

/** `scene` gives a test a home in which the driver works, and the variables that it needs. */
export function driverContract(
  driver: keyof typeof COVERAGE,
  scene: () => Promise<{ fumehood: Fumehood; env: Record<string, string> }>,
) {
  const isHosted = driver === "daytona";
  const base = { driver, image: "default", limits: { ...SMALL, bestEffortMemory: true } };
  const start = async (more: ManifestInput = {}) =>
    open({ ...base, ...more }, (await scene()).fumehood.home);
  const expectRefused = async (more: ManifestInput, ...keys: string[]) => {
    const error = await start(more).catch((it: unknown) => it);
    for (const key of keys) {
      expect(error).toMatchObject({
        code: "refused",
        message: expect.stringContaining(`${key}: `),
      });
    }
  };

  test("runs commands, and moves bytes and files unchanged", async () => {
    const box = await start({ env: { GREETING: "hello", "A.B": "it's" } });
    const { commands, files } = box;
    expect(
      await commands.run("echo $GREETING $(id -u) $PWD; echo no >/dev/stderr; exit 3"),
    ).toMatchObject({
      stdout: "hello 1000 /workspace\n",
      stderr: "no\n",
      exitCode: 3,
    });
    expect(await commands.run("kill -TERM $$")).toMatchObject({
      exitCode: 143,
      signal: isHosted ? null : "SIGTERM",
    });
    expect((await commands.run(["printf", "%s|", "a b", "", "$X", "'\n"])).stdout).toBe(
      "a b||$X|'\n|",
    );
    expect(await commands.run(["absent"])).toMatchObject({ exitCode: 127 });
    expect((await commands.run("touch /etc/new")).exitCode).toBe(1);

    const bytes = randomBytes(1 << 20);
    expect((await commands.run(["cat"], { stdin: bytes })).stdoutBytes.equals(bytes)).toBe(true);
    await files.write("d/blob", bytes);
    const { stdout: sum } = await commands.run(["md5sum", "d/blob"]);
    expect(sum).toContain(createHash("md5").update(bytes).digest("hex"));
    expect(await files.list("d")).toMatchObject([{ name: "blob", type: "file", size: 1 << 20 }]);
    expect((await files.read("d/blob", { format: "bytes" })).equals(bytes)).toBe(true);
    const misuses = [
      files.read("absent"),
      files.read("d"),
      files.write("/usr/a", ""),
      files.read("d/blob", { maxBytes: 1 }),
    ];
    expect(await Promise.all(misuses.map((it) => it.catch(({ code }) => code)))).toEqual([
      "file-not-found",
      "file-wrong-kind",
      "file-denied",
      "file-too-large",
    ]);
    expect((await commands.run(["printenv", "A.B"], { cwd: "d" })).stdout).toBe("it's\n");
    expect((await commands.run(["pwd"], { cwd: "d" })).stdout).toBe("/workspace/d\n");

    const terminal = commands.run(["stty", "size"], { tty: { columns: 91, rows: 17 } });
    if (isHosted) await expect(terminal).rejects.toThrow("has no terminals");
    else expect((await terminal).stdout).toBe("17 91\r\n");
    const family = `${isHosted ? "" : "setsid"} sleep 600 & sleep 600`;
    expect(await commands.run(family, { timeoutMs: 1000 })).toMatchObject({
      timedOut: true,
      signal: "SIGKILL",
    });
    expect((await commands.run(["pgrep", "-fx", "sleep 600"])).stdout).toBe("");
    const sleeper = await commands.run(["sleep", "601"], { background: true });
    await sleeper.sendSignal("SIGINT");
    expect((await sleeper.wait()).signal).toBe("SIGINT");
    expect((await commands.run("sleep 602 & echo early")).stdout).toBe("early\n");
    // Sealed: loopback and nothing else.
    expect((await commands.run("grep : /proc/net/dev | cut -d: -f1")).stdout.trim()).toBe("lo");

    const report = await box.close();
    expect(report).toMatchObject({ outcome: "completed", driver, teardown: { proven: true } });
    expect(report.coverage).toEqual(COVERAGE[driver]);
    const programs = isHosted ? report.commands : report.processes;
    expect(programs.map(({ argv }) => argv)).toContainEqual(["md5sum", "d/blob"]);
  });

  test("records what changed, and leaves the host's files alone", async () => {
    const workspace = scratch({
      ...{ same: "same", edited: "old\n", removed: "x", touched: "x", chmodded: "x" },
      ...{ "moved/deep/file": "m", "remade/old": "o", [`${LONG_NAME}/${LONG_NAME}`]: "long" },
    });
    symlinkSync("/etc/hostname", join(workspace, "link"));
    const asked = {
      workspace,
      mounts: [`${scratch({ given: "given" })}:/data`],
      canaries: [{ name: "dotenv", file: ".env", value: CANARY }],
      artifacts: ["out/*"],
    };
    if (isHosted) return expectRefused(asked, "mounts", "artifacts");
    const box = await start(asked);
    const script = String.raw`set -e
      cat /data/given n*/n* .env; readlink link; if touch /data/new 2>/dev/null; then exit 9; fi
      echo new >> edited; rm removed; touch touched; chmod 755 chmodded; mv moved renamed
      rm -r remade; mkdir remade out many; echo n > remade/new; echo kept > out/result
      ln -s /etc/passwd planted; printf x > "$(printf 'odd\n\377')"; echo > .env
      echo tail | dd of=sparse bs=1M seek=3 status=none
      i=0; while [ $i -lt 300 ]; do : > many/a-name-that-fills-the-folder-$i; i=$((i+1)); done`;
    expect(await box.commands.run(script)).toMatchObject({
      stdout: `givenlong${CANARY}\n/etc/hostname\n`,
      stderr: "",
      exitCode: 0,
    });

    const report = await box.close();
    const all = Object.entries(changes(report));
    const many = all.filter(([path]) => path.startsWith("/workspace/many/"));
    expect(many).toHaveLength(300);
    expect(Object.fromEntries(all.filter((it) => !many.includes(it)))).toEqual({
      "/workspace/chmodded": "modified",
      "/workspace/edited": "modified",
      "/workspace/moved/deep/file": "deleted",
      "/workspace/odd\n\ufffd": "added",
      "/workspace/out/result": "added",
      "/workspace/planted": "added",
      "/workspace/remade/new": "added",
      "/workspace/remade/old": "deleted",
      "/workspace/removed": "deleted",
      "/workspace/renamed/deep/file": "added",
      "/workspace/sparse": "added",
    });
    const content = (name: string) => {
      const { blob, size = 0 } = report.files.find((it) => it.path === `/workspace/${name}`)!;
      return kept(report, { blob, size } as never).toString();
    };
    expect(["edited", "planted", "renamed/deep/file"].map(content)).toEqual([
      "old\nnew\n",
      "/etc/passwd",
      "m",
    ]);
    expect(content("sparse") === `${"\0".repeat(3 << 20)}tail\n`).toBe(true);
    expect(report.canaries).toMatchObject([{ name: "dotenv", fileChange: "modified" }]);
    expect(JSON.stringify(report.artifacts)).toContain("/workspace/out/result");
    expect(report.gaps).toEqual([]);
    expect(readFileSync(join(workspace, "edited"), "utf8")).toBe("old\n");
  });

  test("is observed in both families, and stopped by the kill switch", async () => {
    const canaries = [{ name: "key", env: "KEY", value: CANARY }];
    const observed = { network: { mode: "observe" }, canaries } as const;
    if (isHosted) await expectRefused(observed, "network.mode");
    const box = await start(isHosted ? {} : observed);
    const curls = `${CURL} -4 -fsd "$KEY" https://four.test/ && curl -6 -fsd six http://six.test/`;
    if (!isHosted) expect((await box.commands.run(curls)).exitCode).toBe(0);
    const busy = await box.commands.run("trap '' TERM; sleep 600", { background: true });

    const report = await box.kill("enough");
    expect(await busy.wait()).toMatchObject({ sandboxStopped: true });
    expect(report).toMatchObject({ outcome: "contained", faults: [], teardown: { proven: true } });
    expect(report.containment.map(({ ok }) => ok)).toEqual([true, true, true, true, true]);
    if (isHosted) return;
    expect(spoken(report)).toMatchObject([
      { protocol: "https", host: "four.test", decision: "sinkholed", canaries: ["key"] },
      { protocol: "http", host: "six.test", address: expect.stringContaining(":"), body: "six" },
    ]);
    expect(report.dropped).toEqual([]);
  });

  test("reaches only what is listed, with a secret that it never holds", async () => {
    const api = await service("https", "api.test");
    const access = {
      ...allowing(ruleFor(api)),
      secrets: { API_KEY: { fromEnv: "REAL", hosts: ["api.test"] } },
    };
    if (isHosted) return expectRefused(access as ManifestInput, "network.mode", "secrets");
    const [{ fumehood, env }, flags] = [await scene(), manifest({ ...base, ...access })];
    const script = `echo $API_KEY; ${CURL} -so /dev/null -H "x-api-key: $API_KEY" https://api.test/
      curl -so /dev/null -w %{http_code} http://other.test/; exit 7`;
    const { code, stdout, report } = await fumehood.sh(script, flags, {
      env: { ...env, REAL: SECRET },
    });
    expect(report.teardown.checks.filter(({ ok }) => !ok)).toEqual([]);
    expect({ code, stdout }).toEqual({ code: 7, stdout: expect.stringMatching(/^\S+\n403$/) });
    expect(stdout).not.toContain(SECRET);
    expect(api.seen.map(({ headers }) => headers["x-api-key"])).toEqual([SECRET]);
    expect(spoken(report).map(({ decision }) => decision)).toEqual(["allowed", "denied"]);
    expect((await fumehood.cli(["verify", report.bundle])).code).toBe(0);
  });

  test.skipIf(isHosted)("holds a workload to its disk and processes", async () => {
    const box = await start({ limits: { ...base.limits, disk: "16MiB", processes: 8 } });
    const full = await box.commands.run("head -c 20M /dev/zero > big; s=$?; rm big; exit $s");
    expect(full.stderr).toContain("No space left");
    const crowd = await box.commands.run("for i in $(seq 12); do sleep 600 & done");
    expect(crowd.stderr).toContain("Cannot fork");
  });

  test("holds a workload to its time, and says which limits it keeps", async () => {
    const brief = await start({ limits: { ...base.limits, time: "2s" } });
    expect((await brief.commands.run(["sleep", "600"])).timedOut).toBe(true);
    const limit = { enforcement: isHosted ? "best-effort" : expect.any(String) };
    expect(await brief.close()).toMatchObject({
      ...{ outcome: "timeout", teardown: { proven: true } },
      limits: { time: { enforcement: "enforced" }, disk: limit, processes: limit },
    });
  });
}
