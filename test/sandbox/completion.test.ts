import { join } from "node:path";
import { expect, test } from "vitest";
import { Fumehood } from "../support/fumehood.ts";

/** What is typed before Tab, and the word that it becomes. `out` is a folder, and `outline` a file. */
const CASES = {
  "fumehood quar": "quarantine",
  "fumehood image pu": "pull",
  "fumehood run --allow a.test:443 --canar": "--canary",
  "fumehood run --driver v": "vm",
  "fumehood run --driver=v": "--driver=vm",
  "fumehood run --workspace ou": "out/",
  "fumehood run -- cat outl": "outline",
  "fumehood show la": "last",
};

function place() {
  const fumehood = new Fumehood();
  const cwd = fumehood.folder({
    "out/a": "",
    outline: "",
    "bin/fumehood": `#!/bin/sh\nexec '${fumehood.node}' '${fumehood.dist}/fumehood.js' "$@"\n`,
  });
  const env = { HOME: cwd, PATH: `${join(cwd, "bin")}:${process.env.PATH}`, TERM: "vt100" };
  return { fumehood, options: { cwd, env } };
}

test.each([
  ["bash", "bash --norc -i", ""],
  ["zsh", "zsh -f -i", "bindkey -e; autoload compinit; compinit -u -D;"],
])("Tab completes commands, flags, values and paths in %s", async (shell, command, first) => {
  const { fumehood, options } = place();
  const terminal = fumehood.spawn(["script", "-qec", command, "/dev/null"], options);
  const type = (keys: string) => terminal.child.stdin.write(keys);
  type(
    `${first} eval "$(fumehood completion ${shell})"; PS1='ready-$((++n))>'; setopt promptsubst\n`,
  );
  for (const [index, line] of Object.keys(CASES).entries()) {
    await terminal.printed(`ready-${index + 1}>`);
    // The dot keeps a folder's slash. Ctrl-A then goes to the start, to have the line printed.
    type(`${line}\t.\x01echo line:$((${index})): \n`);
  }
  type("exit\n");
  const { stdout } = await terminal.done;
  const lines = [...stdout.matchAll(/line:\d+: .* (\S+?) ?\.\r/g)].map(([, word]) => word);
  expect(lines).toEqual(Object.values(CASES));
});

test("fish offers the same", async () => {
  const { fumehood, options } = place();
  const asks = Object.keys(CASES).map((line) => `complete -C '${line}' | cut -f1`);
  const script = ["fumehood completion fish | source", ...asks].join("\n");
  const { stdout } = await fumehood.spawn(["fish", "-c", script], { ...options, input: "" }).done;
  expect(stdout.trim().split("\n")).toEqual(Object.values(CASES));
});

test("runs are offered by id, and a bundle by its folder too", async () => {
  const fumehood = new Fumehood();
  const { runId } = (await fumehood.sh("true")).report;
  const offered = async (...words: string[]) =>
    (await fumehood.cli(["__complete", "--", ...words])).stdout;
  expect(await offered("verify", "")).toBe(`words\nlast\n${runId}\n`);
  expect(await offered("verify", "./")).toBe("folders\n");
  expect(await offered("export", runId, "")).toBe("folders\n");
  expect(await offered("")).not.toContain("__complete");
});
