import type { Party } from "./party.ts";

export interface LinkEnd {
  mac: string;
  v4: string;
  v6: string;
}

/** A link between a runner and its router, as VXLAN (RFC 7348). Each has a port of its own. */
export interface Tunnel {
  port: number;
  vni: number;
}

/** A network that a driver can plug a workload into. */
export interface Attachment {
  id: string;
  /** The name server's address, or null if there is no network. */
  resolver: string | null;
  /** For a service: the address at which it is dialled. */
  address?: string | undefined;
  /** One address of each family that only this run's gateway could answer for. */
  probeAddresses: string[];
  /** For a workload that sets up its own end of the link: the two ends of a /31 and a /127. */
  link?: { gateway: LinkEnd; workload: LinkEnd };
  /** Present if the gateway is on another host, and the link leads through a tunnel. */
  tunnel?: Tunnel | undefined;
}

/** A run's namespaces, routes and rules. */
export interface Network extends Party {
  /** Builds the network, reads it back from the kernel, and from then on reports any drift. */
  open(): Promise<Attachment>;
  /**
   * Opens it too, but resolves as soon as an empty sandbox can be built in it, which may be before
   * it is checked. Nothing may run there until `open` has resolved.
   */
  outline?(): Promise<Attachment>;
  /** Resolves once no packet can leave the workload, on a new connection or an open one. */
  cut(): Promise<string>;
  /** Makes the last check for drift, and signs the last checkpoint. */
  finish(): Promise<void>;
  /** Ends its processes ahead of `release`, which then has only to prove that they have gone. */
  letGo?(): void;
}
