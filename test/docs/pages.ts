import { readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

export const ROOT = resolve(import.meta.dirname, "../..");

/** Every page of the manual, by its path from the root. */
export const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(ROOT, "docs")).flatMap((name) =>
    name.endsWith(".md") ? `docs/${name}` : [],
  ),
];

const FENCED = /^ *```(\w*)\n(.*?)^ *```$/gms;

export const textOf = (page: string) => readFileSync(resolve(ROOT, page), "utf8");

export const proseOf = (text: string) => text.replaceAll(FENCED, "");

export const blocksOf = (text: string, language: string) =>
  [...text.matchAll(FENCED)].flatMap(([, name, code]) => (name === language ? code! : []));
