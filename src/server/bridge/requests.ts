import * as z from "zod";

/** Rises when a client of the last version would misread this one. docs/python.md has the rest. */
export const PROTOCOL = 1;

const text = z.string();
const variables = z.record(text, text);
/** The id of the request that created it. */
const sandbox = z.int();
/** Default: the run's own sandbox. */
const service = text.optional();

const request = <Method extends string, Shape extends z.ZodRawShape>(
  method: Method,
  shape: Shape,
): z.ZodObject<{ method: z.ZodLiteral<Method> } & Shape> =>
  z.object({ method: z.literal(method), ...shape });

export const Request = z.discriminatedUnion("method", [
  request("environment", { variables }),
  request("load", { file: text }),
  request("image", { image: text, pull: z.boolean() }),
  request("create", { manifest: z.unknown(), directory: text }),
  request("run", {
    sandbox,
    service,
    command: z.union([text, z.array(text)]),
    cwd: text.optional(),
    env: variables.optional(),
    timeoutMs: z.number().optional(),
    maxOutputBytes: z.number().optional(),
    /** Sends each piece of output as it comes. */
    follow: z.boolean().optional(),
  }),
  request("read", { sandbox, service, path: text, maxBytes: z.number().optional() }),
  request("write", { sandbox, service, path: text }),
  request("list", { sandbox, service, path: text }),
  request("narrow", { sandbox, keep: z.array(z.any()) }),
  request("close", { sandbox }),
  request("kill", { sandbox, reason: text }),
  request("cancel", { request: z.int() }),
  request("quit", {}),
]);

export type Request = z.infer<typeof Request>;
