// The bundles hold other packages' code, so they come with those packages' licences.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";

const root = resolve(import.meta.dirname, "..");

function noticeOf(folder) {
  const read = (name) => readFileSync(join(root, folder, name), "utf8").trim();
  const { name, version, license } = JSON.parse(read("package.json"));
  const files = readdirSync(join(root, folder)).filter((it) => /^(licen[cs]e|notice)/i.test(it));
  return [`## ${name} ${version} (${license})`, ...files.map(read)].join("\n\n");
}

/** An esbuild plugin that notes each bundled package. `write` then lists them in `licenses.txt`. */
export function notices() {
  const folders = new Set();
  const note = ({ metafile }) => {
    for (const input of Object.keys(metafile?.inputs ?? {})) {
      const [folder] = /^(?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? [];
      if (folder) folders.add(folder);
    }
  };
  const setup = (build) => {
    build.initialOptions.metafile = true;
    build.onEnd(note);
  };
  const write = (dist) => {
    const sorted = [...folders].sort((a, b) => a.localeCompare(b));
    writeFileSync(join(dist, "licenses.txt"), `${sorted.map(noticeOf).join("\n\n")}\n`);
  };
  return { plugin: { name: "notices", setup }, write };
}
