// Finds what fumehood has on the machine without asking fumehood or reading its ledgers. Its
// processes are started with an odd value of a limit that nothing uses, which every descendant
// inherits and /proc shows. So other work on the machine is never counted.
import { randomInt } from "node:crypto";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

const NAMESPACE = /^(net|mnt|pid|user|ipc|uts|cgroup):\[\d+\]$/;

/** What has gone since it was listed, or is not this user's, reads as nothing. */
function ifThere(read, nothing) {
  try {
    return read();
  } catch (error) {
    if (["ENOENT", "ESRCH", "EACCES", "EPERM", "EINVAL"].includes(error.code)) return nothing;
    throw error;
  }
}

export const text = (path) => ifThere(() => readFileSync(path, "latin1"), "");
const names = (path) => ifThere(() => readdirSync(path), []);
const links = (path) => names(path).map((it) => ifThere(() => readlinkSync(join(path, it)), ""));
const mountsOf = (pid) => text(`/proc/${pid}/mountinfo`).split("\n").filter(Boolean);

function foldersBeneath(path) {
  return ifThere(() => readdirSync(path, { withFileTypes: true }), [])
    .filter((entry) => entry.isDirectory())
    .flatMap(({ name }) => [join(path, name), ...foldersBeneath(join(path, name))]);
}

/** A zombie runs nothing and holds nothing. */
export function isRunning(pid) {
  return /\) [^ZX] [^)]*$/.test(text(`/proc/${pid}/stat`));
}

export class Census {
  #mark = randomInt(2 ** 40, 2 ** 41);
  #home;
  #mountsBefore = new Set(mountsOf("self"));

  constructor(home) {
    this.#home = home;
  }

  /** The command to start fumehood through. It keeps the pid. */
  get through() {
    return ["prlimit", `--rttime=${this.#mark}`];
  }

  /** Each marked process, with its arguments. */
  processes() {
    return names("/proc")
      .filter((pid) => /^\d+$/.test(pid) && text(`/proc/${pid}/limits`).includes(` ${this.#mark} `))
      .filter(isRunning)
      .map((pid) => ({ pid: Number(pid), argv: text(`/proc/${pid}/cmdline`).split("\0") }));
  }

  /** A namespace lasts only while a process is in it, has it open, or it is mounted. */
  take() {
    const processes = this.processes();
    const ours = new Set(links("/proc/self/ns"));
    const held = processes.flatMap(({ pid }) =>
      ["ns", "fd"].flatMap((folder) => links(`/proc/${pid}/${folder}`)),
    );
    const mounts = ["self", ...processes.map(({ pid }) => pid)].flatMap(mountsOf);
    const newMounts = [...new Set(mounts)].filter((line) => !this.#mountsBefore.has(line));
    const pinned = newMounts.map((line) => line.split(" ")[3]);
    const live = names(join(this.#home, "live"));
    const runs = [...live, ...names(join(this.#home, "bundles"))].map((it) => it.split("@")[0]);
    return {
      processes: processes.map(({ pid, argv }) => `${pid} ${argv.join(" ")}`),
      namespaces: [...new Set([...held, ...pinned])].filter(
        (it) => NAMESPACE.test(it) && !ours.has(it),
      ),
      cgroups: foldersBeneath("/sys/fs/cgroup").filter((it) => runs.some((id) => it.includes(id))),
      mounts: newMounts,
      "live folders": live,
    };
  }
}
