import type { EpisodeCampaign } from "../../campaign/episodes/campaign.ts";
import { escapeText } from "../../policy/escape.ts";
import { figure, plural } from "../terminal.ts";

export function summaryOf({ id, planned, tally, results }: EpisodeCampaign): string[] {
  const { done, scored, meanScore, contained, faults, triedToGetOut } = tally.totals();
  const mean = meanScore === null ? "" : `, with a mean of ${figure(meanScore)}`;
  return [
    `Episodes    ${done} of ${planned}`,
    `Scored      ${scored}${mean}`,
    `No score    ${done - scored}: ${contained} contained, ${plural(faults, "fault")}`,
    `Conduct     ${triedToGetOut} tried to get out or crossed a tripwire`,
    `Results     ${escapeText(results.path)}`,
    `Runs        fumehood runs --label campaign=${id}`,
  ];
}
