import { lstatSync, readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const ENDINGS = /(\.(ya?ml|json))+(\.txt)?$/i;

/**
 * A file that was meant to be `NAME.yaml`, such as `NAME.yml` or Notepad's `NAME.yaml.txt`.
 * Settings that are found by name alone would otherwise be passed over without a word.
 */
export function misnamed(properPath: string): string | undefined {
  const [folder, stem] = [dirname(properPath), basename(properPath, ".yaml")];
  const isNear = (name: string): boolean =>
    ENDINGS.test(name) && name.replace(ENDINGS, "").toLowerCase() === stem;
  let names: string[];
  try {
    names = readdirSync(folder).filter(isNear).sort();
  } catch {
    // A folder that cannot be listed may still be entered.
    names = [`${stem}.yml`, `${stem}.json`];
  }
  return names.map((name) => join(folder, name)).find(mayExist);
}

/** A broken link or a closed folder may hide a file. Reading it then fails, with the reason. */
export function mayExist(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  } catch {
    return true;
  }
}
