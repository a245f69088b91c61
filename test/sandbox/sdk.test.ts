import { randomBytes } from "node:crypto";
import { setImmediate } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { LEASE_MS } from "../../src/contracts/party.ts";
import { Fumehood, scratch, until, USERS } from "../support/fumehood.ts";
import {
  changes,
  expectOnlyEvidence,
  FumehoodError,
  open,
  processesWith,
  Sandbox,
  uniqueSeconds,
} from "./support.ts";

const codeOf = (promise: Promise<unknown>) =>
  promise.then(
    () => "resolved",
    (error) => (error instanceof FumehoodError ? error.code : error),
  );

describe("commands", () => {
  test("take a line or an argv, a folder, variables and input", async () => {
    const { commands } = await open({ env: { A: "box", B: "box" } });
    expect(
      await commands.run("echo $A $B; pwd >&2; exit 3", { cwd: "/tmp", env: { B: "own" } }),
    ).toMatchObject({ exitCode: 3, signal: null, stdout: "box own\n", stderr: "/tmp\n" });
    expect((await commands.run(["echo", "$A"])).stdout).toBe("$A\n");
    expect((await commands.run("cat")).stdout).toBe("");
    const stdin = randomBytes(3 << 20);
    expect((await commands.run("cat", { stdin })).stdoutBytes.equals(stdin)).toBe(true);
    async function* parts() {
      yield* ["a", Buffer.from("b")];
    }
    expect((await commands.run("cat", { stdin: parts() })).stdout).toBe("ab");
    expect(await commands.run("true", { cwd: "/absent" })).toMatchObject({ exitCode: 126 });
  });

  test("stream both outputs, and wait for a slow callback", async () => {
    const { commands } = await open();
    const seen = { out: 0, err: "" };
    await commands.run("head -c 3M /dev/zero; echo done >&2", {
      onStdout: async (text) => void (seen.out += await setImmediate(text.length)),
      onStderr: (text) => (seen.err += text),
      maxOutputBytes: 10,
    });
    expect(seen).toEqual({ out: 3 << 20, err: "done\n" });
  });

  test("in the background take input and signals", async () => {
    const { commands } = await open();
    let said = "";
    const onStdout = (text: string) => (said += text);
    const handle = await commands.run("cat; echo end; exec sleep 600", {
      background: true,
      stdin: true,
      onStdout,
    });
    expect(await handle.sendStdin("a\n")).toBe(true);
    await handle.closeStdin();
    await until(() => said === "a\nend\n");
    await handle.sendSignal("SIGTERM");
    expect(await handle.wait()).toMatchObject({ exitCode: 143, signal: "SIGTERM" });
    expect(await handle.sendStdin("late")).toBe(false);
  });

  test("are killed by an abort, and by a callback that throws", async () => {
    const { commands } = await open();
    const script = `echo up; sleep ${uniqueSeconds()}`;
    const cancel = new AbortController();
    const onStdout = () => cancel.abort(new Error("enough"));
    await expect(commands.run(script, { signal: cancel.signal, onStdout })).rejects.toThrow(
      "enough",
    );
    await expect(commands.run(script, { signal: cancel.signal })).rejects.toThrow("enough");
    const fail = () => Promise.reject(new Error("mine"));
    await expect(commands.run(script, { onStdout: fail })).rejects.toThrow("mine");
    expect(processesWith(script.split(" ").at(-1)!)).toEqual([]);
  });

  test("that cannot arrive as given are refused, and the sandbox goes on", async () => {
    const { commands } = await open();
    const codes = await Promise.all(
      [
        commands.run([]),
        commands.run("a\0b"),
        commands.run("true", { env: { "A=B": "" } }),
        commands.run("true", { env: { A: 1 as never } }),
        commands.run("true", { timeoutMs: -1 }),
        commands.run("true", { tty: { columns: 0, rows: 0 } }),
        commands.run("true", { maxOutputBytes: NaN }),
        commands.run("cat", { stdin: 5 as never }),
        commands.run(undefined as never),
        commands.run("true", null as never),
        commands.run("true", { env: null as never }),
        commands.run("true", { onStdout: "x" as never }),
        commands.run("true", { signal: {} as never }),
        commands.run("true", { background: true }).then((it) => it.resize(undefined as never)),
        commands.run(["true", "x".repeat(9 << 20)], { background: true }),
      ].map(codeOf),
    );
    expect(codes).toEqual(Array(15).fill("bad-usage"));
    expect((await commands.run(["true", "x".repeat(1 << 20)])).stderr).toContain("too long");
    expect((await commands.run("true")).exitCode).toBe(0);
  });

  test("take a limit of null for the default", async () => {
    const { commands, files } = await open();
    const { stdout } = await commands.run("echo a | tee a", { maxOutputBytes: null as never });
    expect([stdout, await files.read("a", { maxBytes: null as never })]).toEqual(["a\n", "a\n"]);
  });

  test("with another library's option still run, and warn once", async () => {
    const warn = vi.spyOn(process, "emitWarning").mockReturnValue();
    onTestFinished(() => warn.mockRestore());
    const { commands } = await open();
    for (const _ of [1, 2]) {
      expect(await commands.run("sleep 0.1", { timeout: 1 } as never)).toMatchObject({
        exitCode: 0,
      });
    }
    expect(warn.mock.calls).toEqual([
      ["the option timeout has no effect: use timeoutMs", "FumehoodWarning"],
    ]);
  });

  test("run many at once and many in turn, each with its own output and record", async () => {
    const box = await open();
    const echo = async (n: number) =>
      Number((await box.commands.run(["cat"], { stdin: `${n}` })).stdout);
    const numbers = Array.from({ length: 200 }, (_, n) => n);
    expect(await Promise.all(numbers.map(echo))).toEqual(numbers);
    // More than process 1 has slots for.
    for (let n = 0; n < 1100; n++) if ((await echo(n)) !== n) expect.fail(`command ${n}`);
    const report = await box.close();
    expect([report.commands.length, report.processes.length]).toEqual([1300, 1300]);
  });

  test("end with the sandbox's time limit", async () => {
    const box = await open({ limits: { time: "2s" } });
    expect(await box.commands.run("sleep 600")).toMatchObject({ timedOut: true });
    expect(await codeOf(box.commands.run("true"))).toBe("not-running");
    expect((await box.close()).outcome).toBe("timeout");
  });

  test("are recorded under their true pids, whatever they call themselves", async () => {
    const box = await open();
    const { stdout } = await box.commands.run(
      String.raw`printf '\rNStgid:\t1\r' >/proc/$$/comm; echo $$; exec /bin/true`,
    );
    expect((await box.close()).processes.at(-1)).toMatchObject({
      argv: ["/bin/true"],
      pid: Number(stdout),
    });
  });
});

describe("files", () => {
  test("are written, read and listed as the workload sees them", async () => {
    const box = await open();
    const bytes = randomBytes(5 << 20);
    await box.files.write("/workspace/a b/é.bin", bytes);
    await box.files.write("empty", "long at first");
    await box.files.write("empty", "");
    await box.commands.run("ln -s empty link");
    expect((await box.files.read("a b/é.bin", { format: "bytes" })).equals(bytes)).toBe(true);
    expect(await box.files.read("link")).toBe("");
    expect(await box.files.list()).toMatchObject([
      { name: "a b", path: "/workspace/a b", type: "directory" },
      { name: "empty", type: "file", size: 0 },
      { name: "link", type: "symlink" },
    ]);
    expect(Object.keys(changes(await box.close()))).toHaveLength(3);
  });

  test("C8: fail with a code, and never hang or follow a link to the host", async () => {
    const outside = scratch({ secret: "host" });
    const { files, commands } = await open({ limits: { disk: "1MiB" } });
    await commands.run(`mkfifo fifo; ln -s ${outside}/secret link; truncate -s 1T huge`);
    const attempts = {
      "file-not-found": [files.read("absent"), files.read("link"), files.write("link", "x")],
      "file-denied": [files.write("/etc/a", "x"), files.read("/proc/1/environ")],
      "file-wrong-kind": [
        files.read("fifo"),
        files.write("fifo", "x"),
        files.read("/dev/zero"),
        files.read("."),
        files.list("huge"),
      ],
      "file-too-large": [files.read("huge", { maxBytes: 1000 })],
      "file-failed": [files.write("big", Buffer.alloc(2 << 20))],
      "bad-usage": [
        files.read("a\0"),
        files.read(5 as never),
        files.write("a", 5 as never),
        files.read("huge", { maxBytes: NaN }),
        files.read("x".repeat(17 << 20)),
      ],
    };
    const check = async ([code, promises]: [string, Promise<unknown>[]]) =>
      expect(await Promise.all(promises.map(codeOf))).toEqual(promises.map(() => code));
    await Promise.all(Object.entries(attempts).map(check));
    expect((await commands.run("true")).exitCode).toBe(0);
  });
});

describe("a sandbox", () => {
  test("closes once, ends what still runs, and then refuses work", async () => {
    const box = await open();
    const handle = await box.commands.run("sleep 600", { background: true });
    await box[Symbol.asyncDispose]();
    const report = await box.close();
    expect(report).toMatchObject({ runId: box.runId, outcome: "completed", sealed: true });
    expect(await box.kill()).toBe(report);
    expect(await handle.wait()).toMatchObject({ exitCode: 137, sandboxStopped: true });
    const late = [box.commands.run("true"), box.files.read("a")];
    expect(await Promise.all(late.map(codeOf))).toEqual(["not-running", "not-running"]);
  });

  test("is contained by kill, and close works after it", async () => {
    const box = await open({ network: { mode: "observe" } });
    await box.commands.run("touch a; curl -s a.test");
    await box.kill("seen enough");
    const report = await box.close();
    expect(report).toMatchObject({
      outcome: "contained",
      reason: expect.stringContaining("seen enough"),
      dropped: [],
    });
    expect(report.containment.map(({ ok }) => ok)).toEqual(Array(5).fill(true));
    expect(changes(report)).toEqual({ "/workspace/a": "added" });
  });

  test("is killed whatever the reason that is given", async () => {
    for (const reason of ["x".repeat(3 << 20), (() => "no text") as never]) {
      const report = await (await open()).kill(reason);
      expect(report).toMatchObject({ outcome: "contained", interrupted: false });
    }
  });

  test("starts the manifest's command, whose exit is the run's", async () => {
    const box = await open({ command: "echo main; exit 5" });
    expect((await box.main!.wait()).stdout).toBe("main\n");
    expect((await box.close()).exitCode).toBe(5);
  });

  test("that cannot be made is an error with a code", async () => {
    const create = (manifest: object) => codeOf(Sandbox.create(manifest, { home: scratch() }));
    expect(await create({ netwrok: {} })).toBe("bad-manifest");
    expect(await create({ workspace: "/absent" })).toBe("refused");
  });

  test("shares nothing with the others that run beside it", async () => {
    const home = scratch();
    const names = Array.from({ length: 8 }, (_, n) => `box${n}`);
    const boxes = await Promise.all(names.map(() => open({ network: { mode: "observe" } }, home)));
    const reports = await Promise.all(
      boxes.map(async (box, n) => {
        await box.commands.run(`touch /tmp/${names[n]}; curl -s ${names[n]}.test`);
        return box.close();
      }),
    );
    reports.forEach((report, n) => {
      expect(changes(report)).toEqual({ [`/tmp/${names[n]}`]: "added" });
      expect(new Set(report.network.map(({ host }) => host))).toEqual(
        new Set([`${names[n]}.test`]),
      );
      expect(report).toMatchObject({ outcome: "completed", teardown: { proven: true } });
    });
  });
});

describe.each(USERS)("a program of %s", (user) => {
  const start = (seconds: string) => `
    const box = await Sandbox.create({ network: { mode: "observe" } });
    await box.commands.run("curl -s a.test; sleep ${seconds} &");`;

  test("that forgets to close still ends, with its run sealed", async () => {
    const fumehood = new Fumehood({ user });
    const seconds = uniqueSeconds();
    expect(await fumehood.program(start(seconds)).done).toMatchObject({ code: 0, stderr: "" });
    const report = await fumehood.show("last");
    expect(report).toMatchObject({ outcome: "completed", interrupted: false });
    expect(processesWith(seconds)).toEqual([]);
    await expectOnlyEvidence(fumehood, report);
  });

  test.each(["process.exit(1)", "throw new Error()"])(
    "that ends by %s leaves no workload",
    async (end) => {
      const fumehood = new Fumehood({ user });
      const seconds = uniqueSeconds();
      expect((await fumehood.program(start(seconds) + end).done).code).toBe(1);
      await until(() => processesWith(seconds).length === 0);
      await expectOnlyEvidence(fumehood, await fumehood.show("last"));
    },
  );

  test("that exits right after a command still has that on record", async () => {
    const fumehood = new Fumehood({ user });
    const program = `await (await Sandbox.create()).commands.run(["true", "x"]); process.exit(1);`;
    expect((await fumehood.program(program).done).code).toBe(1);
    expect(await fumehood.show("last")).toMatchObject({
      interrupted: true,
      commands: [{ argv: ["true", "x"], exitCode: 0 }],
      processes: [{ argv: ["true", "x"] }],
    });
  });
});

test("a program that blocks its own event loop for longer than a lease keeps its sandbox", async () => {
  const { stdout } = await new Fumehood().program(`
    const box = await Sandbox.create();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${LEASE_MS + 500});
    console.log((await box.commands.run("echo alive")).stdout, (await box.close()).outcome);`).done;
  expect(stdout).toBe("alive\n completed\n");
});
