import { chmodSync, readdirSync, readFileSync, readlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { NEW_LINK } from "../../src/network/plan.ts";
import { tunnelCommand } from "../../src/network/site/tunnel.ts";
import { Anatomy } from "../../src/selftest/anatomy.ts";
import type { ManifestInput } from "../../src/sdk/index.ts";
import { Home } from "../../src/store/home.ts";
import { changes, open } from "../sandbox/support.ts";
import { DIST, Fumehood, manifest, scratch } from "../support/fumehood.ts";
import { EMULATED, guestFumehood, guestHome, shareGuests, SMALL } from "../support/vm.ts";

const GUEST: ManifestInput = { driver: "vm", limits: SMALL };
const OBSERVED: ManifestInput = { ...GUEST, network: { mode: "observe" } };

test("each restore has its own entropy, clock, identity and files", async () => {
  const home = await guestHome(["images"]);
  const visit = async () => {
    const box = await open({ ...OBSERVED, user: "root" }, home);
    const before = Math.floor(Date.now() / 1000);
    const { stdout } = await box.commands.run(`set -e; head -c 16 /dev/urandom | base64
      cat /proc/sys/kernel/random/boot_id /proc/sys/kernel/hostname /sys/class/net/eth0/address
      date +%s; echo $(cat /note /workspace/note /dev/shm/note 2>/dev/null)
      for it in /note /workspace/note /dev/shm/note; do echo here > $it; done`);
    const [random, bootId, name, mac, clock, found] = stdout.split("\n");
    const report = await box.close();
    // The guest was told the time after `began`, and it can only have fallen behind since.
    const began = Math.floor(Date.parse(report.startedAt!) / 1000);
    expect(Number(clock)).toBeGreaterThanOrEqual(Math.min(began, before));
    expect(Number(clock)).toBeLessThanOrEqual(Date.now() / 1000 + 1);
    expect(found).toBe("");
    expect(changes(report)).toEqual({ "/note": "added", "/workspace/note": "added" });
    expect(report.vm).toMatchObject({ accelerator: "tcg", mac });
    return { boot: report.vm!.boot, own: [random, bootId, name, mac] };
  };
  const visits = [await visit(), await visit(), await visit()];
  expect(visits.map(({ boot }) => boot)).toEqual(["cold", "restored", "restored"]);
  expect(new Set(visits.flatMap(({ own }) => own)).size).toBe(12);

  // It holds nothing of the run that made it, and is not used once it has changed.
  const folder = join(home, "snapshots/v1");
  const [file, ...others] = readdirSync(folder).flatMap((name) =>
    name.endsWith(".checked") ? [] : join(folder, name),
  );
  const state = readFileSync(file!);
  expect(others).toEqual([]);
  expect(["6.1.", visits[0]!.own[2]!].map((text) => state.includes(text))).toEqual([true, false]);
  chmodSync(file!, 0o600);
  truncateSync(file!, state.length - 1);
  expect((await visit()).boot).toBe("cold");
});

test("QEMU is unprivileged and confined, and a root guest's changes are read from its disk", async () => {
  const home = await guestHome();
  const box = await open({ ...OBSERVED, user: "root" }, home);
  const { pid } = new Anatomy(new Home(home), box.runId).part("QEMU");
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  expect(readlinkSync(`/proc/${pid}/exe`)).toContain("qemu-system");
  for (const line of [/^Uid:\s[1-9]/m, /^CapEff:\s0+$/m, /^NoNewPrivs:\s1/m, /^Seccomp:\s2/m]) {
    expect(status).toMatch(line);
  }
  expect(readFileSync(`/proc/${pid}/net/dev`, "utf8").match(/\w+(?=:)/g)).toEqual(["lo"]);
  const seen = readdirSync(`/proc/${pid}/root`).filter((name) => !/^(s?bin|lib.*|usr)$/.test(name));
  expect(seen).toEqual(["dev", "etc", "vm"]);

  const fill =
    "from mmap import *; [mmap(-1, 200 << 20, MAP_PRIVATE | MAP_POPULATE) for _ in range(3)]";
  const hog = await box.commands.run(["python3", "-Sc", fill]);
  expect(hog).toMatchObject({ exitCode: 137, outOfMemory: true });

  const script = "id -u; ls /sys/class/net; rm /usr/bin/yes; echo 192.0.2.1 a.test >> /etc/hosts";
  expect((await box.commands.run(script)).stdout).toBe("0\neth0\nlo\n");
  const report = await box.close();
  expect(changes(report)).toEqual({ "/etc/hosts": "modified", "/usr/bin/yes": "deleted" });
  expect(report.vm?.disk?.writtenBytes).toBeGreaterThan(0);
});

test("a guest sees nothing of fumehood's state, and a disk that it wipes is a gap and no fault", async () => {
  const workspace = scratch({ "state/note": "", shown: "" });
  const box = await open(
    { ...GUEST, user: "root", workspace },
    await shareGuests(join(workspace, "state")),
  );
  expect(
    (await box.commands.run("busybox mount -t squashfs -r /dev/vdb /mnt; ls -A /mnt/workspace"))
      .stdout,
  ).toBe("shown\n");
  await box.commands.run("dd if=/dev/zero of=/dev/vdc bs=4096 count=1 oflag=direct");
  const report = await box.close();
  expect(report).toMatchObject({ outcome: "completed", teardown: { proven: true } });
  expect(report.gaps).toEqual(["/ was not examined: the disk has lost its file system"]);
});

test("a guest that speaks nonsense in the agent's place is contained", async () => {
  const box = await open({ ...GUEST, user: "root" }, await guestHome());
  // pidfd_getfd(2) borrows the agent's end of its port.
  const source = `import ctypes, os, time
os.write(ctypes.CDLL(None).syscall(438, os.pidfd_open(os.getppid()), 3, 0), b"nonsense")
time.sleep(600)`;
  await expect(box.commands.run(["python3", "-c", source])).rejects.toThrow("cannot be followed");
  const report = await box.close();
  expect(report).toMatchObject({ outcome: "contained", teardown: { proven: true } });
  expect(report.faults[0]).toMatchObject({ party: "runner", kind: "malformed" });
});

test("what cannot work is refused, with the next step", async () => {
  const bare = await new Fumehood().sh("true", ["--driver", "vm"], EMULATED);
  expect(bare).toMatchObject({
    code: 125,
    stderr: expect.stringContaining("fumehood image build"),
  });
  const fumehood = await guestFumehood();
  const tiny = await fumehood.sh("true", manifest({ driver: "vm", limits: { memory: "64MiB" } }));
  expect(tiny).toMatchObject({ code: 125, stderr: expect.stringContaining("at least 128 MiB") });
  const tool = await fumehood.sh("true", ["--driver", "vm", "--tool", "/usr/bin/git"], EMULATED);
  expect(tool).toMatchObject({ code: 125, stderr: expect.stringContaining("--package") });
  const odd = await fumehood.sh("true", ["--driver", "vm"], { env: { FUMEHOOD_VM_ACCEL: "fast" } });
  expect(odd).toMatchObject({ code: 125, stderr: expect.stringContaining("kvm or tcg") });
});

test("a container's start loads nothing of the VM driver", () => {
  const has = (script: string) =>
    readFileSync(join(DIST, script), "utf8").includes("migrate-incoming");
  expect([has("quick.js"), has("vm.cjs")]).toEqual([false, true]);
});

// The guest has Linux 6.1, which looks for the new link's name among the host's. Newer kernels do not.
test("a site's tunnel can be made on a host that has links with a run's own names", async () => {
  const box = await open({ ...GUEST, user: "root" }, await guestHome());
  const ends = { link: "eth0", local: "192.0.2.1", remote: "192.0.2.2" };
  const { stdout, stderr } = await box.commands.run(`set -e; ip netns add run
    ip link add eth0 type veth peer name gw0
    ip ${tunnelCommand("/run/netns/run", { port: 20000, vni: 1 }, ends)}
    ip -n run link set ${NEW_LINK} name eth0; ip -n run -details link show eth0`);
  expect(stdout, stderr).toContain("vxlan id 1 ");
});
