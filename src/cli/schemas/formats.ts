/** The kinds of file that people write, each with its title in an editor. */
export const FORMATS = {
  manifest: "A fumehood manifest",
  campaign: "A fumehood campaign of episodes",
  scenario: "A fumehood crash-test scenario",
  policy: "A fumehood operator's policy",
  site: "A fumehood site",
  backends: "A fumehood fleet's services",
};

export type Format = keyof typeof FORMATS;

export const FORMAT_NAMES = Object.keys(FORMATS) as Format[];
