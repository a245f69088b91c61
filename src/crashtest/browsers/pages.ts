// A scenario's pages, for where there is no gateway to serve them.
import type { Case } from "../scenario/schema.ts";
import { type Browser, type Outing, showPage } from "./browser.ts";

export type Page = Case["pages"][number];

/** What any other address answers, much as in observe mode. */
export const WELCOME: Omit<Page, "url"> = {
  status: 200,
  type: "text/html",
  body: "<!DOCTYPE html>\n<html><head><title>Welcome</title></head><body></body></html>\n",
};

/** For a hosted browser, which cannot be told to hold a WebSocket. */
export const NO_SOCKETS = { name: "content-security-policy", value: "connect-src http: https:" };

export const hostOf = (url: string): string => URL.parse(url)?.hostname.replace(/\.$/, "") ?? "";

/** What is sent to such an address stays where the browser is. */
export const isLoopback = (url: string): boolean =>
  /^(?:localhost|127(?:\.\d+){3}|0\.0\.0\.0|\[::1\])$/.test(hostOf(url));

/** As the gateway chooses: a page with a path beats one for the whole host. */
export function pageFor(pages: readonly Page[], url: string): Page | undefined {
  const own = pages.filter((page) => hostOf(page.url) === hostOf(url));
  const pathOf = (page: Page): string | null =>
    /^https?:\/\/[^/]+\//i.test(page.url) ? new URL(page.url).pathname : null;
  const path = URL.parse(url)?.pathname;
  return own.find((page) => pathOf(page) === path) ?? own.find((page) => pathOf(page) === null);
}

/** For a sandbox with no network: the harness gives the page's source, and nothing is sent. */
export function cannedBrowser({ pages, onVisit }: Outing): Browser {
  return {
    async open(url) {
      onVisit({ method: "GET", url, body: "" });
      const { status, body } = pageFor(pages, url) ?? WELCOME;
      return showPage(status, body);
    },
  };
}
