import { readdirSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { NamespaceScan } from "./namespace-scan.ts";
import { bootId, namespaceInode } from "./processes.ts";
import { reclaim } from "./reclaim.ts";

vi.mock("node:fs", { spy: true });

/** Above the kernel's limit for a pid, so that each reads as a process that has ended. */
const ENDED = 2 ** 22;

/** The real /proc cannot be made to list a process that has ended. */
function listing(pidsAt: (count: number) => number[]) {
  let count = 0;
  vi.mocked(readdirSync).mockImplementation(() => pidsAt(++count).map(String) as never);
  onTestFinished(() => void vi.mocked(readdirSync).mockReset());
}

test("a process that is born while others end is found", async () => {
  listing((count) => [count < 4 ? ENDED + count : process.pid]);
  const scan = new NamespaceScan();
  const members = await scan.membersOf("net", namespaceInode("/proc/self/ns/net"));
  expect([members, scan.settled]).toEqual([[`${process.pid}`], true]);
});

test("neighbours that never stop ending leave a scan unsettled, and no teardown in doubt", async () => {
  listing((count) => [ENDED + count]);
  const scan = new NamespaceScan();
  expect([await scan.membersOf("mnt", 1), scan.settled]).toEqual([[], false]);
  const volume = { kind: "volume", name: "a", boot: bootId(), inode: 1, marker: "/a" } as const;
  expect(await reclaim([volume], "")).toMatchObject([{ ok: true }]);
});
