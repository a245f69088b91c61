// The gateway of allow mode.
import { setFlagsFromString } from "node:v8";
import { Forwarder } from "./forward/forwarder.ts";
import { becomeGateway, UPLINK_ENDS } from "./process.ts";

// While requests wait for their records, V8 takes all like them for long-lived, and from then on
// only full collections free them. This comes after the imports: a flag voids precompiled code.
setFlagsFromString("--no-allocation-site-pretenuring");
becomeGateway((run, access) => Forwarder.start(run, access, UPLINK_ENDS));
