import { FumehoodError, messageOf } from "../../errors/error.ts";
import { writePatch } from "../../evidence/patch.ts";
import { escapeText } from "../../policy/escape.ts";
import type { Context } from "../context.ts";
import { reportLeftOut } from "../left-out.ts";
import { isOutOfRoom } from "../terminal.ts";

function forTerminal(chunk: Uint8Array): string {
  return Buffer.from(chunk)
    .toString()
    .replace(/[^\n\t]+/g, (text) => escapeText(text, Infinity));
}

export async function diff(context: Context, name: string, flags: { raw?: true }): Promise<number> {
  const { stdout } = process;
  // A file or a pipe gets the exact bytes. A terminal would obey the escapes in them.
  const write = (chunk: Uint8Array): Promise<void> =>
    new Promise((resolve, reject) =>
      stdout.write(stdout.isTTY ? forTerminal(chunk) : chunk, (error) =>
        isOutOfRoom(error)
          ? reject(new FumehoodError("incomplete", `the patch is incomplete: ${messageOf(error)}`))
          : resolve(),
      ),
    );
  return reportLeftOut(await writePatch(await context.sealedBundle(name), write, flags));
}
