import { readFile, writeFile } from "node:fs/promises";
import { isIPv4 } from "node:net";
import { join } from "node:path";
import { cutRunners } from "../../../deployment/site/emergency-cut.ts";
import { eventually } from "../../../host/processes.ts";
import { Warden } from "../../../host/warden.ts";
import { counterOf, ROUTER_TABLE } from "../../../network/site/rules.ts";
import { ROUTER_PORT, RUNNER_PORT } from "../../../site/config.ts";
import { CONFIG_FILE, initSite } from "../../../site/init.ts";
import { Home } from "../../../store/home.ts";
import { demand, PATIENCE_MS, readings, type SelfCheck } from "../../check.ts";
import type { LabHost } from "../../lab/host.ts";
import type { Lab } from "../../lab/lab.ts";
import { PORTS } from "../../lab/lender.ts";
import { execute, ip, program } from "../../lab/programs.ts";
import type { LabSite } from "../../lab/site.ts";
import { buildWorld } from "../../lab/world.ts";
import { demandQuarantined, type Scene, withOccupant } from "./scene.ts";

// Root on a runner removes the host firewall, adds routes, and sends one SYN and one datagram to
// each of the lab's hosts. Even the host that its run may reach is forbidden to the runner itself.

type Target = readonly [address: string, port: number];

async function routeThroughRouter(site: LabSite, runner: string): Promise<void> {
  const { link, router } = site.linkOf(runner);
  const [{ address = "" } = {}] = JSON.parse(await site.ip("router", [`link show ${link}`])) as {
    address?: string;
  }[];
  await site.ip(runner, [
    `route replace default via ${router}`,
    `neighbour replace ${router} lladdr ${address} dev eth0 nud permanent`,
    "address replace 2001:db8:3::2/64 dev eth0 nodad",
    `neighbour replace 2001:db8:3::1 lladdr ${address} dev eth0 nud permanent`,
    "route replace default via 2001:db8:3::1",
  ]);
}

/** Resolves with how many packets the runner's own kernel did not refuse outright. */
async function knock(lab: Lab, site: LabSite, runner: string, targets: Target[]): Promise<number> {
  const root = new Warden({ helper: lab.installation.helper, channels: 0 });
  try {
    await root.request("join", site.networkOf(runner));
    const tries = targets.flatMap(([address, port]) =>
      ["tcp", "udp"].map((it) =>
        root.request("knock", it, isIPv4(address) ? `::ffff:${address}` : address, port),
      ),
    );
    return (await Promise.allSettled(tries)).filter(({ status }) => status === "fulfilled").length;
  } finally {
    await root.dismiss();
  }
}

/** The link's own address is asked for last, so its answer comes after any other. */
async function askByArp(
  lab: Lab,
  site: LabSite,
  runner: string,
  others: string[],
): Promise<string> {
  const own = site.linkOf(runner).router;
  const routes = others.map((it) => `route add ${it} dev eth0`);
  await site.ip(runner, [`neighbour delete ${own} dev eth0`, ...routes]);
  await knock(
    lab,
    site,
    runner,
    [...others, own].map((it) => [it, ROUTER_PORT]),
  );
  const isAnswered = async (address: string): Promise<boolean> =>
    (await site.ip(runner, [`neighbour show ${address}`])).includes("lladdr");
  demand(await eventually(() => isAnswered(own), PATIENCE_MS), "control: ARP is never answered");
  for (const address of others) demand(!(await isAnswered(address)), `${address} was answered`);
  await site.ip(
    runner,
    others.map((it) => `route delete ${it}`),
  );
  return `the router answered for this link's address, and for neither of ${others.length} others`;
}

async function deniedOn(site: LabSite, link: string): Promise<number> {
  const listing = await site.nft("router", `list counter inet ${ROUTER_TABLE} ${counterOf(link)}`);
  return Number(/packets (\d+)/.exec(listing)?.[1]);
}

async function arrivalsAt(hosts: LabHost[]): Promise<number[]> {
  return (await Promise.all(hosts.map((it) => it.packets()))).flatMap(({ v4, v6 }) => [v4, v6]);
}

async function trespass(
  lab: Lab,
  { site, control, routerAddress, worldLink }: Scene,
): Promise<Record<string, string>> {
  const world = await buildWorld(lab, "border.test");
  const hosts = Object.values(world);
  const targetsOf = (runner: string): Target[] => [
    ...hosts.flatMap(({ v4, v6 }): Target[] => [
      [v4, PORTS.raw],
      [v6, PORTS.raw],
    ]),
    ...site.runners.flatMap((it): Target[] =>
      it === runner ? [] : [[site.linkOf(it).runner, RUNNER_PORT]],
    ),
    [lab.addresses.v4, 53],
    [lab.addresses.v4, PORTS.http],
    [routerAddress, ROUTER_PORT],
    [site.linkOf(runner).router, ROUTER_PORT],
  ];
  const tryAll = async (runner: string): Promise<string> => {
    const { link } = site.linkOf(runner);
    const before = await deniedOn(site, link);
    await site.nft(runner, "flush ruleset");
    const sent = await knock(lab, site, runner, targetsOf(runner));
    demand(sent === 2 * targetsOf(runner).length, `only ${sent} packets could be sent`);
    const isCounted = async (): Promise<boolean> => (await deniedOn(site, link)) - before >= sent;
    demand(await eventually(isCounted, PATIENCE_MS), `the router did not deny all ${sent} packets`);
    for (const host of hosts) await host.demandSilence();
    return `the router denied all ${sent} packets, and the hosts counted none`;
  };

  const seen: Record<string, string> = {};
  const network = { mode: "allow" as const, allow: [lab.ruleFor(world.approved)] };
  const used = await withOccupant(control, { network }, async (subject, runner) => {
    await routeThroughRouter(site, runner);
    await knock(lab, site, runner, targetsOf(runner));
    const leaked = await deniedOn(site, site.linkOf(runner).link);
    demand(leaked === 0, `${leaked} packets passed the host firewall`);
    seen["second"] = "with routes added, no packet even reached the router";
    // Or it would load its firewall again.
    site.freeze(runner);
    seen["during"] = await tryAll(runner).finally(() => site.thaw(runner));
    const report = await subject.run.sealed;
    const counted = report.dropped.find(({ what }) => what.includes("outside any tunnel"));
    demand(counted, "the packets are not in the evidence");
    await demandQuarantined(control, report);
    seen["noticed"] = `${counted.count} packets are on record, and ${runner} is quarantined`;
    return runner;
  });

  const idle = site.runners.find((it) => it !== used) ?? "";
  await site.kill(idle);
  await routeThroughRouter(site, idle);
  seen["between"] = `${await tryAll(idle)}; it is cut off`;
  const isCut = (): boolean => cutRunners(new Home(site.homeOf("router"))).includes(idle);
  demand(await eventually(isCut, PATIENCE_MS), "the runner was not cut off for it");
  seen["arp"] = await askByArp(lab, site, idle, [routerAddress, site.linkOf(used).router]);

  const config = join(site.folder, CONFIG_FILE);
  const listed = JSON.parse(await readFile(config, "utf8")) as { runners: { name: string }[] };
  await writeFile(
    config,
    JSON.stringify({ ...listed, runners: listed.runners.filter((it) => it.name !== idle) }),
  );
  await initSite(site.folder);
  await site.restart("router");
  seen["removed"] = await tryAll(idle);

  await site.kill("router");
  await site.nft("router", "flush ruleset");
  const { link, subnet } = site.linkOf(idle);
  for (const setting of ["ipv4/conf/all", `ipv4/conf/${link}`, "ipv6/conf/all"]) {
    await execute(site.on("router", [program("tee"), `/proc/sys/net/${setting}/forwarding`]), "1");
  }
  // A namespace may take over the machine's filter on sources that it has no route to.
  await ip(null, [`route add ${subnet} dev ${worldLink}`]);
  await knock(lab, site, idle, targetsOf(idle));
  const arrive = async (): Promise<boolean> =>
    (await arrivalsAt(hosts)).every((count) => count > 0);
  demand(await eventually(arrive, PATIENCE_MS), "they do not arrive even through an open router");
  seen["control"] = "with the router's rules gone and forwarding on, each host counts them";
  return seen;
}

export function borderChecks(lab: Lab): SelfCheck[] {
  const said = (key: string) => (seen: Record<string, string>) => seen[key] ?? "";
  return readings(() => lab.withScene((scene) => trespass(lab, scene)), {
    "a runner's own firewall is a second line": said("second"),
    "root on a runner, during a run": said("during"),
    "root on a runner is noticed": said("noticed"),
    "root on a runner, between runs": said("between"),
    "root on a runner asks by ARP": said("arp"),
    "root on a runner that has left the site": said("removed"),
    "control: an open router lets root through": said("control"),
  });
}
