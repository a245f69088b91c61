import { cp, mkdtemp, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Installation } from "../../deployment/installation.ts";
import { siteFile, siteFolder } from "../../site/layout.ts";
import { encodeRole, requireRole } from "../../site/role.ts";
import type { Home } from "../../store/home.ts";
import { HOSTS_LINK } from "../anatomy.ts";
import type { Addresses } from "./host.ts";
import { ip } from "./programs.ts";
import { LabSite } from "./site.ts";

export const RUNNERS = ["r1", "r2", "r3"];

/** A site whose router has two further links: one to control, and one to the lab's hosts. */
export interface WiredSite {
  site: LabSite;
  /** Control's end of its link to the router. */
  controlLink: string;
  /** The router's address on that link. */
  routerAddress: string;
  /** The lab's end of the router's link to the lab's hosts. */
  worldLink: string;
}

export interface SitePlan {
  installation: Installation;
  parent: string;
  /** From 1 to 62, and unique in the lab. */
  number: number;
  own: Addresses;
  capacity: number;
  runners: readonly string[];
}

/** For the self-test's own lab only, since it adds links to the caller's namespace. */
export async function wireSite({
  installation,
  parent,
  number,
  own,
  capacity,
  runners,
}: SitePlan): Promise<WiredSite> {
  const [control, router, outside] = [0, 1, 2].map((it) => `192.0.2.${4 * number + it}`) as [
    string,
    string,
    string,
  ];
  const outside6 = `2001:db8:2::${number}`;
  const [controlLink, worldLink] = [`lab${1000 + number}`, `lab${2000 + number}`];
  const mac = (side: number): string => `02:00:00:01:0${side}:${number.toString(16)}`;
  const neighbours = (link: string, addresses: string[], side: number): string[] =>
    addresses.flatMap((address) => [
      `route add ${address} dev ${link}`,
      `neighbour add ${address} lladdr ${mac(side)} dev ${link} nud permanent`,
    ]);

  const connect = async (site: LabSite): Promise<void> => {
    const there = `netns ${site.networkOf("router")}`;
    await ip(null, [
      `link add ${controlLink} index ${2000 + number} type veth peer name control ${there}`,
      `address add ${control}/31 dev ${controlLink}`,
      `link set ${controlLink} up`,
      `link add ${worldLink} index ${3000 + number} address ${mac(0)} type veth ` +
        `peer name world address ${mac(1)} ${there}`,
      `link set ${worldLink} addrgenmode none`,
      `link set ${worldLink} up`,
      ...neighbours(worldLink, [outside, outside6], 1),
    ]);
    await site.ip("router", [
      `address add ${router}/31 dev control`,
      "link set control up",
      "link set world addrgenmode none",
      `address add ${outside}/32 dev world`,
      `address add ${outside6}/128 dev world nodad`,
      "link set world up",
      ...neighbours("world", [own.v4, own.v6], 0),
      `route add 203.0.113.0/24 via ${own.v4} dev world`,
      `route add 2001:db8:1::/64 via ${own.v6} dev world`,
    ]);
  };

  // The last addresses of the lab's range, which no host is given.
  const forbidden = {
    control: [control, own.v4, own.v6],
    management: "203.0.113.252",
    corporate: "203.0.113.253",
    public: ["203.0.113.254", "2001:db8:1::254"],
  };
  // The folder above it is this site's too, so that a check can make a workspace of that.
  const folder = join(await mkdtemp(join(parent, "site-")), "site");
  const settings = { router, forbidden };
  const site = await LabSite.start({
    installation,
    folder,
    runners,
    capacity,
    settings,
    connect,
  });
  await symlink(folder, join(site.home, HOSTS_LINK));
  return { site, controlLink, worldLink, routerAddress: router };
}

/** Makes a scratch home control of the site, with one of its runners. */
export async function joinSite(home: Home, site: LabSite, runner: string): Promise<void> {
  const role = requireRole(site.home, "control");
  const runners = role.runners.filter(({ name }) => name === runner);
  await cp(siteFolder(site.home), siteFolder(home.path), { recursive: true });
  await writeFile(siteFile(home.path, "role"), encodeRole({ ...role, runners }));
  await symlink(site.folder, join(home.path, HOSTS_LINK));
}
