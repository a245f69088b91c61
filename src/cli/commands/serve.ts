import { FumehoodError, messageOf } from "../../errors/error.ts";
import {
  takeGivenTokens,
  tokenFile,
  type Tokens,
  tokensFor,
  VARIABLES,
} from "../../server/http/tokens.ts";
import { startServer } from "../../server/server.ts";
import type { Context } from "../context.ts";
import { Interruption } from "../signals.ts";
import { complain, complainOf, print } from "../terminal.ts";

const SHORT_TOKEN = 16;
const ROLES = ["operator", "viewer"] as const;

export async function serve(context: Context, flags: { port: string }): Promise<number> {
  const port = Number(flags.port);
  if (!/^\d+$/.test(flags.port) || port > 65_535) {
    throw new FumehoodError("bad-usage", "--port must be a number from 0 to 65535");
  }
  const given = takeGivenTokens(process.env);
  const tokens = await tokensFor(await context.settledHome(), given);
  using stop = new Interruption();
  const { installation } = context;
  const control = await context.control();
  const server = await startServer({ control, installation, port, tokens, onFault: complainer() });

  print(server.url);
  for (const role of ROLES) {
    const way = signIn(role, given[role] ? undefined : tokens, server.url, tokenFile(context.home));
    process.stderr.write(`${role.padEnd(8)}  ${way}\n`);
    if (tokens[role].length >= SHORT_TOKEN) continue;
    complain(`$${VARIABLES[role]} is short enough for another user of this machine to guess`);
  }
  await stop.happened;
  await server.close();
  return 0;
}

/** A token is shown only on a terminal, and never one that the user gave: logs are kept. */
function signIn(role: keyof Tokens, made: Tokens | undefined, url: string, file: string): string {
  if (!made) return `the token is $${VARIABLES[role]}`;
  return process.stderr.isTTY ? `${url}/#token=${made[role]}` : `the token is in ${file}`;
}

/** The watcher meets a lasting fault several times a second. */
function complainer(): (error: unknown) => void {
  const said = new Set<string>();
  setInterval(() => said.clear(), 60_000).unref();
  return (error) => {
    const message = messageOf(error);
    if (!said.has(message)) complainOf(error);
    said.add(message);
  };
}
