import type { Progress } from "../runner/images/programs.ts";
import { StatusLine } from "./status-line.ts";

export const noProgress: Progress = (_, work) => work(() => undefined);

/** Names each step on `stream`, with the time that it has taken and the last thing that it said. */
export function progressOn(stream: NodeJS.WriteStream): Progress {
  return async (step, work) => {
    const began = performance.now();
    let latest = "";
    const status = (): string =>
      `${step} (${Math.round((performance.now() - began) / 1000)} s) ${latest}`.trim();
    const line = new StatusLine(stream, status, { logged: true });
    line.show();
    try {
      return await work((said) => {
        latest = said;
        line.show();
      });
    } finally {
      latest = "";
      line.close({ stay: true });
    }
  };
}
