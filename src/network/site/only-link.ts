import type { NetworkInterfaceInfo } from "node:os";
import type { Check } from "../../evidence/events.ts";
import type { HostLink } from "./programs.ts";

// A runner's link to the router must be its only one, since any other goes around the router.

/** macOS numbers the private bridges of its virtual machines from 100. Softnet's guests use them. */
const GUESTS_BRIDGE = /^bridge1\d\d$/;

/** Links that are up, other than loopback and `own`. */
export function otherLinks(links: HostLink[], own: string): string[] {
  return links
    .filter(
      ({ ifname, flags }) => ifname !== own && flags.includes("UP") && !flags.includes("LOOPBACK"),
    )
    .map(({ ifname }) => ifname);
}

/** macOS always keeps some links up for itself, with link-local IPv6 addresses and no others. */
export function otherMacLinks(links: NodeJS.Dict<NetworkInterfaceInfo[]>, own: string): string[] {
  const leadsOut = ({ internal, address }: NetworkInterfaceInfo): boolean =>
    !internal && !address.startsWith("fe80:");
  return Object.keys(links).filter(
    (name) => name !== own && !GUESTS_BRIDGE.test(name) && links[name]?.some(leadsOut),
  );
}

export function linksCheck(others: string[]): Check {
  const ok = others.length === 0;
  const detail = ok ? "only the one to the router" : `also ${others.join(", ")}`;
  return { name: "links", ok, detail };
}
