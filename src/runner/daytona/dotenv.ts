import { readFileSync, statSync } from "node:fs";
import { FumehoodError } from "../../errors/error.ts";
import { ifVisible } from "../../host/processes.ts";
import { MIB } from "../../manifest/units.ts";

/** What the SDK would act on. It is given its key and its address, and then takes neither from a file. */
const SETTINGS = /DAYTONA_(TARGET|ORGANIZATION_ID|JWT_TOKEN|\w*OTEL_ENABLED)/g;

/** The SDK always reads these files of the working folder, which may be the untrusted project itself. */
export function refuseDotenv(env: Readonly<Record<string, unknown>>): void {
  for (const file of [".env", ".env.local"]) {
    const stat = ifVisible(() => statSync(file));
    if (!stat) continue;
    if (!stat.isFile() || stat.size > MIB) {
      const message = `Daytona's SDK would read ./${file}, which is not a small, ordinary file`;
      throw new FumehoodError("refused", message, { hint: "Start fumehood from another folder." });
    }
    const named = readFileSync(file, "latin1").match(SETTINGS);
    const name = named?.find((it) => env[it] === undefined);
    if (name === undefined) continue;
    throw new FumehoodError("refused", `Daytona's SDK would take ${name} from ./${file}`, {
      hint: `Export ${name} yourself, or start fumehood from another folder.`,
    });
  }
}
