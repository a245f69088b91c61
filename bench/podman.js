// Rootless Podman as a peer. Its image is made of this machine's shell, so no registry is needed.
import { chownSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { run } from "./peers.js";

const NOBODY = 65534;
const IMAGE = "localhost/shell";

/** Gives `work` Podman's version, and a function that creates, runs and removes one container. */
export async function withPodman(work) {
  const folder = mkdtempSync(join(tmpdir(), "fumehood-podman-"));
  const runtime = join(folder, "run");
  mkdirSync(runtime, { mode: 0o700 });
  const user = process.getuid() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) for (const path of [folder, runtime]) chownSync(path, user.uid, user.gid);
  const env = { PATH: process.env.PATH, HOME: folder, XDG_RUNTIME_DIR: runtime };
  const asUser = (program, ...args) => run(program, args, { ...user, env, cwd: folder });
  // Its fastest settings: the kernel's own overlay, no systemd and no log of events.
  const settings = ["--storage-driver=overlay", "--cgroup-manager=cgroupfs", "--runtime=runc"];
  const podman = (...args) => asUser("podman", ...settings, "--events-backend=none", ...args);
  try {
    const version = (await podman("--version")).stdout.trim().split(" ").at(-1);
    const libraries = (await asUser("ldd", "/bin/sh")).stdout.match(/\/\S+/g) ?? [];
    await asUser("tar", "--create", "--dereference", "--file=root.tar", "/bin/sh", ...libraries);
    await podman("import", "root.tar", IMAGE);
    const flags = ["--rm", "--network=none", "--pull=never"];
    return await work(version, () => podman("run", ...flags, IMAGE, "/bin/sh", "-c", "true"));
  } finally {
    // Podman leaves a process behind to hold its user namespace.
    const pause = join(runtime, "libpod/tmp/pause.pid");
    if (existsSync(pause)) {
      await podman("unshare", "rm", "-rf", join(folder, ".local")).catch(() => undefined);
      process.kill(Number(readFileSync(pause, "latin1")), "SIGKILL");
    }
    rmSync(folder, { recursive: true, force: true });
  }
}
