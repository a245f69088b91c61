import { connect, type Socket } from "node:net";
import type { Gateway } from "../contracts/gateway.ts";
import type { Companion } from "../contracts/parties.ts";
import type { Assignment } from "../control/control.ts";
import { connectGateway } from "../gateway/client.ts";
import { Host } from "../host/host.ts";
import { Ledger } from "../host/ledger.ts";
import type { Manifest } from "../manifest/schema.ts";
import { NamespaceNetwork } from "../network/network.ts";
import type { NetworkOptions } from "../network/wiring.ts";
import type { Switchboard } from "../network/switchboard.ts";
import type { Home } from "../store/home.ts";
import type { RelayingUplink } from "../uplink/uplink.ts";
import { ledgerFile } from "./halt.ts";
import type { Installation } from "./installation.ts";
import { PendingGateway } from "./pending-gateway.ts";
import { plugFor, runnerFor } from "./runner.ts";

/** What all the sandboxes of one run share. */
export interface Setting {
  assignment: Assignment;
  home: Home;
  installation: Installation;
  /** Present if the run has services. */
  switchboard: Switchboard | undefined;
}

export interface NetworkOrder extends Pick<NetworkOptions, "plug" | "switchboard" | "trunk"> {
  host: Host;
  installation: Installation;
  sealed: boolean;
  companion?: string | undefined;
  uplink?: RelayingUplink | null | undefined;
}

/** The network and the gateway of one sandbox, which always share a host with the uplink. */
export function wireNetwork(
  assignment: Pick<Assignment, "ledgers" | "linkFor">,
  { installation, sealed, companion, uplink, ...options }: NetworkOrder,
): { network: NamespaceNetwork; gateway: Gateway } {
  const gateway = new PendingGateway();
  const network = new NamespaceNetwork({
    ...options,
    ledger: new Ledger(ledgerFile(assignment.ledgers, "network")),
    link: assignment.linkFor("network", companion),
    gatewayScript: sealed ? null : installation.gatewayScripts[uplink ? "allow" : "observe"],
    onGateway(channels) {
      const link = assignment.linkFor("gateway", companion);
      gateway.arrive(
        connectGateway(channels, link.evidence, (error) => link.fault("died", error.message)),
      );
      const reach = (): Socket => connect({ path: channels.uplinkSocket, allowHalfOpen: true });
      uplink?.serve({ requests: channels.uplink, reach });
    },
  });
  return { network, gateway };
}

/** The network, gateway and runner of one sandbox. All of a run's go in the same two ledgers. */
export function wireSandbox(
  { assignment, home, installation, switchboard }: Setting,
  manifest: Manifest,
  { companion, uplink }: { companion?: string; uplink?: RelayingUplink | null },
): Omit<Companion, "name"> {
  const { ledgers } = assignment;
  const host = new Host(installation.helper);
  const sealed = manifest.network.mode === "sealed" && !switchboard;
  const plug = plugFor({ manifest, host, stateFolder: home.path });
  const order = { host, installation, sealed, companion, uplink, switchboard, plug };
  const { network, gateway } = wireNetwork(assignment, order);
  const runner = runnerFor({
    manifest,
    host,
    ledger: new Ledger(ledgerFile(ledgers, "runner")),
    link: assignment.linkFor("runner", companion),
    stateFolder: home.path,
    locate: (attachment) => network.locate(attachment),
  });
  return { network, gateway: sealed ? null : gateway, runner };
}
