// What Node is started with. It runs the gateway's script, which is its one argument.
import { setFlagsFromString } from "node:v8";
import { runPrecompiled } from "../host/precompiled.ts";

// The heap has its limit by now, and keeps it. With the flag still set, V8 would refuse all
// precompiled code, Node's own included.
setFlagsFromString("--max-old-space-size=0");
runPrecompiled(process.argv[2] ?? "", require);
