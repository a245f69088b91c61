import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { expect, test } from "vitest";
import { PAGES, proseOf, ROOT, textOf } from "./pages.ts";

/** The anchors that GitHub gives to a page's headings. */
const anchorsOf = (page: string) =>
  [...proseOf(textOf(page)).matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading!
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksIn = (text: string) =>
  [...proseOf(text).matchAll(/\]\((?!https?:)([^)\s]+)\)/g)].map(([, link]) => link!);

function brokenLinks(page: string, text: string) {
  return linksIn(text).filter((link) => {
    const [path, anchor] = link.split("#");
    const target = path ? resolve(ROOT, dirname(page), path) : resolve(ROOT, page);
    return !existsSync(target) || (anchor !== undefined && !anchorsOf(target).includes(anchor));
  });
}

test.each(PAGES)("each link in %s leads somewhere", (page) => {
  expect(brokenLinks(page, textOf(page))).toEqual([]);
});

test("a missing file and a missing heading are both found", () => {
  const text = "[a](gone.md), [b](README.md#gone) and [c](README.md#limits)";
  expect(brokenLinks("CONTRIBUTING.md", text)).toEqual(["gone.md", "README.md#gone"]);
});

test("the README leads to every page", () => {
  expect(linksIn(textOf("README.md"))).toEqual(expect.arrayContaining(PAGES.slice(1)));
});
