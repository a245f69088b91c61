import { randomBytes } from "node:crypto";
import type { LinkEnd } from "../contracts/network.ts";

// What a run's network is meant to be. Every address is from the ranges set aside for benchmarks
// (RFC 2544 and RFC 5180), so none of them is anybody's. The gateway gives names addresses from
// 198.18.0.0/16 and 2001:2:0:1::/64.

export const GATEWAY_LINK = "gw0";
export const WORKLOAD_LINK = "eth0";
/**
 * What a link is called when a host makes it in a run's namespace, until it is renamed there. Older
 * kernels, such as 6.1, refuse a name that one of the host's own links has, and `eth0` often is.
 */
export const NEW_LINK = "fumehood-new";
export const TCP_PORT = 1;
/** The relay answers name queries from this socket, so it has their port. */
export const UDP_PORT = 53;

export interface NetworkPlan {
  gateway: LinkEnd;
  workload: LinkEnd;
  probeAddresses: string[];
}

/** Fresh addresses for one run. */
export function planNetwork(): NetworkPlan {
  const subnet = randomBytes(1).readUInt8() % 255;
  const end = (host: number): LinkEnd => ({
    mac: `02${randomBytes(5).toString("hex").replace(/../g, ":$&")}`,
    v4: `198.19.${subnet}.${host}`,
    v6: `2001:2:0:${(0x100 + subnet).toString(16)}::${host}`,
  });
  return { gateway: end(2), workload: end(3), probeAddresses: ["198.19.255.1", "2001:2:0:2::1"] };
}

// The subnet has no third address, so everything else that is dialled goes to the gateway. With
// fixed neighbours and no link-local addresses, the link works at once and then changes no more.
function linkCommands(link: string, own: LinkEnd, peer: LinkEnd): string[] {
  return [
    "link set lo up",
    `link set ${link} addrgenmode none`,
    `address add ${own.v4}/31 dev ${link}`,
    `address add ${own.v6}/127 dev ${link} nodad`,
    `link set ${link} up`,
    `neighbour add ${peer.v4} lladdr ${peer.mac} dev ${link} nud permanent`,
    `neighbour add ${peer.v6} lladdr ${peer.mac} dev ${link} nud permanent`,
  ];
}

function linkFacts(link: string, own: LinkEnd): string[] {
  return [
    `link ${link} up ${own.mac}`,
    `address ${own.v4}/31 on ${link}`,
    `address ${own.v6}/127 on ${link}`,
  ];
}

const LOOPBACK_FACTS = ["link lo up"];

/** How to build one namespace with `ip -batch`, and what the kernel should say of it afterwards. */
export interface NamespacePlan {
  commands: string[];
  facts: string[];
}

/** `peer` is the namespace for the other end of a veth. Null means that the link exists. */
export function planGatewaySide(plan: NetworkPlan, peer: number | null): NamespacePlan {
  return {
    commands: [
      peer === null
        ? `link set ${GATEWAY_LINK} address ${plan.gateway.mac}`
        : // The kernel takes up to a second to notice the carrier if both ends have one index.
          `link add ${GATEWAY_LINK} index 100 address ${plan.gateway.mac} type veth ` +
          `peer name ${WORKLOAD_LINK} address ${plan.workload.mac} netns /proc/self/fd/${peer}`,
      ...linkCommands(GATEWAY_LINK, plan.gateway, plan.workload),
      // Every address is the gateway's own, so nothing is ever routed onward.
      "route add local 0.0.0.0/0 dev lo table main",
      "route add local ::/0 dev lo table main",
    ],
    facts: [
      ...LOOPBACK_FACTS,
      ...linkFacts(GATEWAY_LINK, plan.gateway),
      "route local default on lo",
      "route local default on lo metric 1024",
    ],
  };
}

export function planWorkloadSide(
  plan: Pick<NetworkPlan, "gateway" | "workload"> | null,
): NamespacePlan {
  if (!plan) return { commands: ["link set lo up"], facts: LOOPBACK_FACTS };
  return {
    commands: [
      ...linkCommands(WORKLOAD_LINK, plan.workload, plan.gateway),
      `route add default via ${plan.gateway.v4}`,
      `route add default via ${plan.gateway.v6}`,
    ],
    facts: [
      ...LOOPBACK_FACTS,
      ...linkFacts(WORKLOAD_LINK, plan.workload),
      `route default via ${plan.gateway.v4} on ${WORKLOAD_LINK}`,
      `route default via ${plan.gateway.v6} on ${WORKLOAD_LINK} metric 1024`,
    ],
  };
}

export const INTERCEPT_CHAIN = ["inet", "gateway", "intercept"];

/** What a kernel says by itself, as a link comes up or when an answer finds its socket closed. */
const CHATTER = [
  "icmp type destination-unreachable",
  "icmpv6 type { destination-unreachable, mld-listener-report, mld2-listener-report }",
  "icmpv6 type { nd-router-solicit, nd-neighbor-solicit, nd-neighbor-advert }",
];

// The kernel hands multicast only to a member of the group, so no listener can take all of it. That
// and whatever else cannot be recorded is counted, under the name in the rule's comment.
export const RULES = `
table inet gateway {
  chain intercept {
    type filter hook prerouting priority mangle; policy drop;
    iifname "lo" tcp flags & (syn | ack) == syn | ack counter drop comment "answers to forged addresses"
    iifname != "${GATEWAY_LINK}" drop
    ip daddr 224.0.0.0/4 counter drop comment "multicast packets"
    ip6 daddr ff00::/8 meta l4proto udp counter drop comment "multicast packets"
    meta l4proto tcp tproxy to :${TCP_PORT} accept
    meta l4proto udp tproxy to :${UDP_PORT} accept
    ${CHATTER.map((match) => `${match} drop`).join("\n    ")}
    counter drop comment "packets that the gateway could not take"
  }
  chain forward {
    type filter hook forward priority filter; policy drop;
  }
}`;

/**
 * Lets a service answer its porter. Such a packet belongs to a socket that is not transparent, so
 * the rule that takes all other TCP has passed it over.
 */
export function rulesForService({ gateway }: NetworkPlan): string {
  const taken = `tproxy to :${TCP_PORT} accept`;
  return RULES.replace(taken, `${taken}\n    ip daddr ${gateway.v4} meta l4proto tcp accept`);
}

/** These go first where the workload has a kernel of its own, and can put anything in a packet. */
export function guestRules({ workload }: NetworkPlan, dhcp: boolean): string {
  const forged = 'counter drop comment "packets from forged addresses"';
  const rules = [
    ...(dhcp ? ['udp sport 68 udp dport 67 counter accept comment "DHCP requests"'] : []),
    // The kernel hears its own broadcast answers.
    ...(dhcp ? ["ip daddr 255.255.255.255 udp sport 67 udp dport 68 drop"] : []),
    `ip saddr != ${workload.v4} ${forged}`,
    `ip6 saddr != ${workload.v6} meta l4proto { tcp, udp } ${forged}`,
  ];
  const insert = `insert rule ${INTERCEPT_CHAIN.join(" ")} iifname "${GATEWAY_LINK}"`;
  return rules.reduceRight((script, rule) => `${script}\n${insert} ${rule}`, "");
}
