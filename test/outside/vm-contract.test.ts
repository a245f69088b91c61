import { describe } from "vitest";
import { EMULATED, guestFumehood } from "../support/vm.ts";
import { driverContract } from "./driver-contract.ts";

describe.each(["container", "vm"] as const)("the %s driver", (driver) =>
  driverContract(driver, async () => ({ fumehood: await guestFumehood(), ...EMULATED })),
);
