import type { VmSettings } from "../../manifest/schema.ts";
import { MIB } from "../../manifest/units.ts";
import type { Acceleration } from "./accelerator.ts";

// QEMU's arguments. Paths are those of its own confined file system.

/** QEMU's streams to the runner, in the order of their descriptors. The tap comes after them. */
export const CHANNELS = ["monitor", "console", "control", "commands"] as const;
export type ChannelName = (typeof CHANNELS)[number];

const descriptorOf = (name: ChannelName): number => 3 + CHANNELS.indexOf(name);
const TAP = 3 + CHANNELS.length;

/** A snapshot holds the card's address, so the agent puts the run's own in its place. */
const PLACEHOLDER_MAC = "02:00:00:00:00:01";
const TRANSLATION_CACHE_MIB = 128;

export interface Hardware {
  accelerator: Acceleration["accelerator"];
  memoryBytes: number;
  cpus: number;
  /** False for a sealed run, which gets no card at all. */
  networked: boolean;
}

const stream = (name: ChannelName): string[] => [
  "-chardev",
  `socket,id=${name},fd=${descriptorOf(name)}`,
];

function common({ accelerator, memoryBytes, cpus }: Hardware): string[] {
  return [
    ...["-nodefaults", "-no-user-config", "-display", "none", "-S"],
    ...["-sandbox", "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"],
    // Nehalem is x86-64-v2. Later vector instructions are slower to emulate than to do without.
    ...(accelerator === "kvm"
      ? ["-accel", "kvm", "-cpu", "host,-vmx,-svm"]
      : ["-accel", `tcg,tb-size=${TRANSLATION_CACHE_MIB}`, "-cpu", "Nehalem"]),
    ...["-m", `${Math.floor(memoryBytes / MIB)}M`, "-smp", String(cpus)],
    ...[...stream("monitor"), "-mon", "chardev=monitor,mode=control"],
    ...[...stream("console"), "-serial", "chardev:console"],
  ];
}

function card({ networked }: Hardware, model: string, mac: string): string[] {
  if (!networked) return [];
  return ["-netdev", `tap,id=net,fd=${TAP}`, "-device", `${model},netdev=net,mac=${mac},romfile=`];
}

/** The guest's disks, in the order of their PCI slots. */
export const DISKS = ["image", "inputs", "scratch"] as const;
const slotOf = (disk: (typeof DISKS)[number]): string => (0x10 + DISKS.indexOf(disk)).toString(16);

/** A machine that boots the agent. Nothing in these arguments belongs to one run. */
export function agentMachine(hardware: Hardware, modules: string[]): string[] {
  const kernelLine = [
    "console=ttyS0 quiet panic=-1 reboot=t printk.time=0 no_timer_check cryptomgr.notests",
    // An emulated processor does not speculate.
    ...(hardware.accelerator === "tcg" ? ["mitigations=off tsc=reliable"] : []),
    ...["--", "guest", ...modules],
  ];
  return [
    ...["-machine", "q35,sata=off,smbus=off,smm=off,usb=off,vmport=off", "-no-reboot"],
    ...common(hardware),
    ...["-kernel", "/vm/kernel", "-initrd", "/vm/initramfs", "-append", kernelLine.join(" ")],
    ...["-device", "virtio-serial-pci,max_ports=3"],
    ...[...stream("control"), "-device", "virtserialport,chardev=control,nr=1"],
    ...[...stream("commands"), "-device", "virtserialport,chardev=commands,nr=2"],
    ...card(hardware, "virtio-net-pci", PLACEHOLDER_MAC),
    ...DISKS.flatMap((disk) => [
      "-drive",
      `id=${disk},if=none,format=raw,file.locking=off,file.filename=/vm/` +
        (disk === "scratch" ? "room/scratch,cache=unsafe,werror=report" : `${disk},readonly=on`),
      ...["-device", `virtio-blk-pci,drive=${disk},addr=${slotOf(disk)}`],
    ]),
  ];
}

/** Code and variables in one file. It is loaded as a ROM, so no variable outlasts the run. */
export const UEFI_FIRMWARE = "/usr/share/ovmf/OVMF.fd";

/** A machine that boots a user's disk through its firmware. Writes go to an overlay. */
export function diskMachine(hardware: Hardware, settings: VmSettings, mac: string): string[] {
  const virtio = settings.devices === "virtio";
  const drive =
    "id=disk,if=none,format=qcow2,file.filename=/vm/room/overlay,file.locking=off,backing.file.locking=off";
  return [
    ...["-machine", "q35,smm=off,usb=off,vmport=off", "-no-shutdown"],
    ...common(hardware),
    ...(settings.firmware === "uefi" ? ["-bios", UEFI_FIRMWARE] : []),
    // With no write cache, the overlay's tables are whole whenever QEMU is killed.
    ...["-drive", `${drive},cache=writethrough,werror=report`],
    ...["-device", `${virtio ? "virtio-blk-pci" : "ide-hd"},drive=disk,bootindex=0`],
    ...["-device", "VGA"],
    ...card(hardware, virtio ? "virtio-net-pci" : "e1000e", mac),
  ];
}
