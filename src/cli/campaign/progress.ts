import type { EpisodeCampaign } from "../../campaign/episodes/campaign.ts";
import type { EpisodeResult } from "../../campaign/episodes/result.ts";
import { formatDuration, SECOND } from "../../manifest/units.ts";
import { escapeText } from "../../policy/escape.ts";
import { StatusLine } from "../status-line.ts";
import { figure, plural } from "../terminal.ts";

/** A line for each episode that needs a look, and a status line: live on a terminal, else now and then. */
export class EpisodeProgress {
  readonly #campaign: EpisodeCampaign;
  readonly #line: StatusLine;
  readonly #began = performance.now();
  #played = 0;

  constructor(campaign: EpisodeCampaign, stream: NodeJS.WriteStream) {
    this.#campaign = campaign;
    this.#line = new StatusLine(stream, () => this.#status(), { logged: true });
    const { id, planned, tally } = campaign;
    const resumed = tally.done > 0 ? `, of which ${tally.done} have a result already` : "";
    this.#line.write(`campaign ${id}: ${plural(planned, "episode")}${resumed}\n`);
  }

  show({ id, repeat, outcome, fault, reason, runId }: EpisodeResult): void {
    this.#played += 1;
    if (!fault && outcome !== "contained") return;
    const what = `${escapeText(id, 60)} #${repeat}: ${fault ? "fault" : outcome}`;
    this.#line.write(`  ${what}: ${escapeText(reason ?? "", 160)} (${runId})\n`);
  }

  close(): void {
    this.#line.close();
  }

  #status(): string {
    const { planned, tally } = this.#campaign;
    const rate = this.#played / ((performance.now() - this.#began) / SECOND);
    const left = Math.ceil((planned - tally.done) / rate) * SECOND;
    const pace = rate > 0 ? `, ${figure(rate)} a second, about ${formatDuration(left)} left` : "";
    return `${tally.done}/${planned}${pace}`;
  }
}
