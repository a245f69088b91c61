// A crash test of 500 trials on `fumehood site up`, which loses a worker, a runner and the Temporal
// server. Then each trial must be counted exactly once. It needs PostgreSQL and micromamba.
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { crashtestWithLosses } from "./fleet/losses.js";
import { withSite } from "./fleet/site.js";
import { miscounts } from "./fleet/verdict.js";

export async function measure({ quick, trials = quick ? 24 : 500 }) {
  const folder = mkdtempSync(join(tmpdir(), "fumehood-bench-"));
  const began = performance.now();
  const none = (name, value) => ({ name, value, target: "0", ok: value === 0 });
  try {
    return await withSite(folder, async (site) => {
      const upSeconds = (performance.now() - began) / 1000;
      const campaign = await crashtestWithLosses(site, trials);
      const wrong = miscounts(trials, campaign);
      for (const it of wrong) console.error(`fleet: ${it}`);
      const [calm] = campaign.losses;
      return [
        { name: "site up, with any downloads", value: upSeconds, unit: "s" },
        { name: `the ${calm.after} trials before the first loss`, value: calm.seconds, unit: "s" },
        { name: `${trials} trials, with 3 losses`, value: campaign.seconds, unit: "s" },
        { name: "runs lost, and not counted", value: campaign.runs.length - trials },
        none("miscounts", wrong.length),
        none("runs left unsealed", readdirSync(join(site.home, "live")).length),
        none("problems that audit finds", site.json("audit").problems.length),
      ];
    });
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
