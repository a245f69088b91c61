import type { Definition } from "./definition.ts";
import { RUN } from "./runs.ts";

export const PORT = [
  "--port <number>",
  "the dashboard's port on loopback, or 0 for any that is free",
  "7423",
] as const;

export const defineServe: Definition = (program, context, finish) => {
  program
    .command("serve")
    .description("serve the dashboard and the HTTP API, on loopback")
    .option(...PORT)
    .action(async (flags) =>
      finish(await (await import("../commands/serve.ts")).serve(context, flags)),
    );

  program
    .command("report")
    .description("write a run or a crash test as one HTML file, for a reader who has no fumehood")
    .argument("<run|campaign>", `a campaign's id, or ${RUN}`)
    .option("--campaign", "take `last` as the last campaign, whatever ran since")
    .option("-o, --output <file>", "default: fumehood-ID.html; - is stdout")
    .action(async (name, flags) =>
      finish(await (await import("../commands/report.ts")).report(context, name, flags)),
    );

  program
    .command("har")
    .description("write a run's network records as HAR 1.2")
    .argument("<run>", RUN)
    .option("-o, --output <file>", "default: ID.har; - is stdout")
    .action(async (run, flags) =>
      finish(await (await import("../commands/har.ts")).har(context, run, flags)),
    );

  program
    .command("otlp")
    .description("send a sealed run's records to an OpenTelemetry collector, as logs")
    .argument("<run>", RUN)
    .argument("<url>", "the collector's OTLP/HTTP address, such as http://127.0.0.1:4318")
    .action(async (run, url) =>
      finish(await (await import("../commands/otlp.ts")).otlp(context, run, url)),
    );
};
