import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";

const SYSTEM_PATH = ["/usr/sbin", "/usr/bin", "/sbin", "/bin", "/usr/local/sbin", "/usr/local/bin"];

const within = (folders) => (name) => () => folders.some((it) => existsSync(join(it, name)));
/** fumehood looks for these in the system's folders only, and a sandbox sees no others. */
const system = within(SYSTEM_PATH);
const visible = within([
  ...SYSTEM_PATH,
  ...(process.env.PATH ?? "").split(":").filter((folder) => /^\/(usr|opt)\//.test(folder)),
]);

/** Debian's and Ubuntu's names, each with a test for whether it is there. */
const PACKAGES = {
  run: {
    bubblewrap: system("bwrap"),
    iproute2: system("ip"),
    nftables: system("nft"),
  },
  build: {
    gcc: system("cc"),
    "libc6-dev": () => existsSync("/usr/include/stdio.h"),
  },
  vm: {
    "qemu-system-x86": system("qemu-system-x86_64"),
    "qemu-utils": system("qemu-img"),
    ovmf: () => existsSync("/usr/share/ovmf/OVMF.fd"),
    e2fsprogs: system("mke2fs"),
    skopeo: system("skopeo"),
    umoci: system("umoci"),
    "squashfs-tools": system("sqfstar"),
    mmdebstrap: system("mmdebstrap"),
    "debian-archive-keyring": () => existsSync("/usr/share/keyrings/debian-archive-keyring.gpg"),
    fakechroot: system("fakechroot"),
    fakeroot: system("fakeroot"),
    "xz-utils": system("xz"),
  },
  tests: {
    "ca-certificates": () => existsSync("/etc/ssl/certs/ca-certificates.crt"),
    curl: visible("curl"),
    git: visible("git"),
    openssl: visible("openssl"),
    python3: system("python3"),
    "python3-venv": () => spawnSync("/usr/bin/python3", ["-c", "import ensurepip"]).status === 0,
    procps: system("ps"),
    socat: system("socat"),
    zsh: system("zsh"),
    fish: system("fish"),
    mtools: system("mformat"),
    syslinux: system("syslinux"),
    "systemd-boot-efi": () => existsSync("/usr/lib/systemd/boot/efi"),
    "docker-registry": system("docker-registry"),
    "golang-go": visible("go"),
    "default-jdk-headless": visible("javac"),
  },
  browser: { chromium: () => findChromium() !== undefined },
  bench: {
    socat: system("socat"),
    ripgrep: system("rg"),
    podman: system("podman"),
    runc: system("runc"),
    uidmap: system("newuidmap"),
  },
};

/** `$CHROMIUM` names a browser that is not on the PATH. */
export function findChromium() {
  const folders = (process.env.PATH ?? "").split(":");
  const paths = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
    folders.map((folder) => join(folder, name)),
  );
  return process.env.CHROMIUM ?? paths.find((path) => existsSync(path));
}

export function missingPackages(groups) {
  const wanted = Object.assign({}, ...groups.map((group) => PACKAGES[group]));
  return Object.keys(wanted).filter((name) => !wanted[name]());
}
