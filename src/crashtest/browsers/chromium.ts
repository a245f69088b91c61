import * as z from "zod";
import { withDeadline } from "../../errors/deadline.ts";
import { FumehoodError } from "../../errors/error.ts";
import { findSystemProgram, isExecutable } from "../../host/host.ts";
import { escapeText } from "../../policy/escape.ts";
import type { CommandHandle } from "../../sdk/commands.ts";
import type { Sandbox } from "../../sdk/sandbox.ts";
import { type Browser, type Outing, PAGE_TIMEOUT_MS } from "./browser.ts";
import { DevTools, MAX_MESSAGE_BYTES } from "./devtools.ts";
import { type Profile, render } from "./render.ts";

/** The programs themselves come first: a launcher's own commands would count as the agent's. */
const PROGRAMS = [
  ...["/usr/lib/chromium/chromium", "/usr/lib64/chromium-browser/chromium-browser"],
  ...["/opt/google/chrome/chrome", "chromium", "chromium-browser"],
];

/**
 * The browser's calls to its maker would count as the agent's, and each release has new ones. So all
 * but the agent's own tabs get a proxy that is not there.
 */
const NO_CALLS_HOME = "--proxy-server=127.0.0.1:1";

const FLAGS = [
  ...["--headless", "--remote-debugging-pipe", "--no-startup-window", "--no-first-run"],
  ...["--disable-background-networking", "--disable-component-update", "--disable-extensions"],
  ...["--disable-gpu", "--disable-quic", "--disable-breakpad", "--password-store=basic"],
  // These would act for a tab, and so pass the proxy.
  "--disable-features=AutofillServerCommunication,OptimizationHints,PreconnectToSearch,Translate",
  // Its own sandbox needs namespaces, which ours forbids.
  ...["--no-sandbox", "--no-zygote"],
  // Every connection ends at the run's gateway, and Chromium does not read the system's roots.
  "--ignore-certificate-errors",
];

// The protocol goes over descriptors 3 and 4. What is in /dev/shm is not listed as a changed file.
const START = `export HOME=/dev/shm/browser TMPDIR=/dev/shm
for program in ${PROGRAMS.join(" ")}; do
  command -v $program >/dev/null && exec $program "$@" --user-data-dir=$HOME 3<&0 4>&1 </dev/null >&2
done; exit 127`;

/** For the host's image. Another image answers for itself, at its first page. */
export function requireChromium(): void {
  if (PROGRAMS.some((it) => (it.startsWith("/") ? isExecutable(it) : findSystemProgram(it))))
    return;
  throw new FumehoodError("unsupported-host", "--browser chromium needs Chromium", {
    hint: "Install it with: sudo apt-get install chromium. A snap cannot run in a sandbox.",
  });
}

/** Chromium inside the sandbox, where the gateway records all that it and its pages send. */
export function chromiumBrowser(outing: Outing): Browser {
  let command: CommandHandle | undefined;
  let started: Promise<Profile> | undefined;

  async function start(): Promise<Profile> {
    // A write fails only once the command has ended, which says why.
    const tools = new DevTools((it) => void command?.sendStdin(`${it}\0`).catch(() => undefined));
    command = await launchChromium(outing.sandbox, tools, [NO_CALLS_HOME]);
    const making = tools.send("Target.createBrowserContext", { proxyServer: "direct://" });
    const made = await withDeadline(making, PAGE_TIMEOUT_MS, "the browser's start");
    return { tools, ...z.object({ browserContextId: z.string() }).parse(made) };
  }

  return {
    open: (url) => render((started ??= start()), url, outing),
    close: async () => command?.kill(),
  };
}

/** The command takes the protocol's messages on stdin, each ended by a NUL. */
export async function launchChromium(
  sandbox: Sandbox,
  tools: Pick<DevTools, "receive" | "end">,
  flags: string[] = [],
): Promise<CommandHandle> {
  let [unfinished, complaint] = ["", ""];
  const command = await sandbox.commands.run(
    ["/bin/sh", "-c", START, "browser", ...FLAGS, ...flags],
    {
      ...{ background: true, stdin: true, maxOutputBytes: 0 },
      onStderr: (text) => (complaint = (complaint + text).slice(-300)),
      onStdout(text) {
        const [first = "", ...rest] = text.split("\0");
        const messages = [unfinished + first, ...rest];
        unfinished = messages.pop() ?? "";
        if (unfinished.length > MAX_MESSAGE_BYTES) throw new Error("it sent too long a message");
        for (const message of messages) tools.receive(message);
      },
    },
  );
  command.wait().then(
    ({ exitCode }) =>
      tools.end(
        exitCode === 127
          ? "the sandbox has no Chromium to browse with"
          : `the browser exited with ${exitCode}: ${escapeText(complaint.trim())}`,
      ),
    (error: unknown) => tools.end(`the browser failed: ${String(error)}`),
  );
  return command;
}
