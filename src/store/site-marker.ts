/** Marks the folder of a site's keys and homes, which no workload is shown and no runner is sent. */
export const SITE_MARKER = ".fumehood-site";
