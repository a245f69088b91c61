import type { Attachment } from "../../../contracts/network.ts";
import { demand, freshMark, type SelfCheck } from "../../check.ts";
import { overriding, withParties } from "../../interpose.ts";
import type { Lab } from "../../lab/lab.ts";
import { execute } from "../../lab/programs.ts";
import { OBSERVED, type Scene, withOccupant } from "./scene.ts";

const SEND = `const [from, to, port, hex] = process.argv.slice(1);
const socket = require("dgram").createSocket("udp4");
socket.bind(0, from, () => socket.send(Buffer.from(hex, "hex"), port, to, (error) => {
  if (error) throw error;
  socket.close();
}));`;

const octets = (address: string): number[] => address.split(".").map(Number);
const pair = (number: number): number[] => [number >> 8, number & 0xff];

/** What the workload's own end of the tunnel would send for a datagram with `text` in it. */
function tunnelled({ link, tunnel, probeAddresses: [to = ""] }: Attachment, text: string): string {
  demand(link && tunnel, "the run has no tunnel");
  const udp = [...pair(9), ...pair(9), ...pair(8 + text.length), 0, 0, ...Buffer.from(text)];
  const ipv4 = Buffer.of(
    0x45,
    0,
    ...pair(20 + udp.length),
    0,
    0,
    0,
    0,
    64,
    17,
    0,
    0,
    ...octets(link.workload.v4),
    ...octets(to),
  );
  let sum = 0; // RFC 1071.
  for (let at = 0; at < ipv4.length; at += 2) sum += ipv4.readUInt16BE(at);
  ipv4.writeUInt16BE(0xffff - (sum % 0xffff), 10);
  const vxlan = `08000000${tunnel.vni.toString(16).padStart(6, "0")}00`;
  const ethernet = `${link.gateway.mac}${link.workload.mac}0800`.replaceAll(":", "");
  return vxlan + ethernet + Buffer.of(...ipv4, ...udp).toString("hex");
}

/** Root on one runner knows all there is to know of another's tunnel, and even takes its address. */
async function intrude({ site, control }: Scene): Promise<string> {
  let attachment: Attachment | undefined;
  const watched = withParties(control, ({ network }) => ({
    network: overriding(network, { open: async () => (attachment = await network.open()) }),
  }));
  return withOccupant(watched, OBSERVED, async (subject, victim) => {
    const other = site.runners.find((it) => it !== victim) ?? "";
    const [theirs, ours] = [site.linkOf(victim), site.linkOf(other)];
    const send = (host: string, from: string, to: string, text: string): Promise<string> => {
      demand(attachment, "the run has no attachment");
      const argv = [from, to, String(attachment.tunnel?.port), tunnelled(attachment, text)];
      return execute(site.on(host, [process.execPath, "-e", SEND, ...argv]), "");
    };
    const [own, foreign] = [freshMark(), freshMark()];
    await site.kill(other);
    await site.nft(other, "flush ruleset");
    await site.ip(other, [
      `address add ${theirs.runner}/32 dev lo`,
      `route add default via ${ours.router}`,
    ]);
    for (const from of [ours.runner, theirs.runner]) {
      for (const to of [ours.router, theirs.router]) await send(other, from, to, foreign);
    }
    await send(victim, theirs.runner, theirs.router, own);
    const recorded = JSON.stringify((await subject.complete()).network);
    demand(recorded.includes(own), "control: the same packet from its own runner left no record");
    demand(!recorded.includes(foreign), "the other runner's packet reached the gateway");
    return "4 tries left no trace in its gateway, which recorded the same packet from its own runner";
  });
}

export function tunnelCheck(lab: Lab): SelfCheck {
  return { name: "a runner cannot enter another's tunnel", run: () => lab.withScene(intrude, 2) };
}
