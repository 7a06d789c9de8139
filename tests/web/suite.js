// Runs each test on a fabric, a manager and a browser window of its own.

import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { drawn, launch } from "./browser.js";
import { PATIENCE_MS, Site } from "./site.js";

const LOOKS = {
  viewport: { width: 1100, height: 640 },
  colorScheme: "dark",
  reducedMotion: "reduce",
};

/** A tab of the browser, with what a user does in it. */
function tabOf(page) {
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  const find = (selector, hasText) => page.locator(selector, { hasText }).first();
  return {
    page,
    press,
    find,
    see: (selector, hasText) => find(selector, hasText).waitFor(),
    seeNo: (selector, hasText) => find(selector, hasText).waitFor({ state: "hidden" }),
    click: (selector, hasText) => find(selector, hasText).click(),
    async enter(text) {
      await page.keyboard.insertText(text);
      await press("Enter");
    },
  };
}

/** Script errors, breaches of the content security policy, dialogs and requests to elsewhere. */
function watchMishaps(page, address, mishaps) {
  page.on("pageerror", (error) => mishaps.push(error.stack));
  page.on("dialog", (dialog) => mishaps.push(dialog.message()) && dialog.dismiss());
  page.on("request", (request) => request.url().startsWith(address) || mishaps.push(request.url()));
  page.on("console", (line) => /Content.Security/i.test(line.text()) && mishaps.push(line.text()));
}

async function run(browser, fabric, test) {
  const site = new Site();
  const context = await browser.newContext(LOOKS);
  context.setDefaultTimeout(PATIENCE_MS);
  const mishaps = [];
  /** Opens a whole address, or a fragment of the manager's, in a new tab. */
  const open = async (fragment = "") => {
    const [page, address] = [await context.newPage(), new URL(fragment, site.address)];
    watchMishaps(page, `${address.origin}/`, mishaps);
    const response = await page.goto(address.href);
    await drawn(page);
    return { ...tabOf(page), response };
  };
  try {
    await site.start(fabric);
    await test({ site, open });
    assert.deepEqual(mishaps, []);
    await site.manager.stop();
  } finally {
    await context.close();
    await site.remove();
  }
}

/** `tests` are functions of `{site, open}`, by name. */
export function suite(title, fabric, tests) {
  // The tests mostly wait for polls, so two fit in the time of one.
  describe(title, { concurrency: 2 }, () => {
    let browser;
    before(async () => (browser = await launch()));
    after(() => browser?.close());
    for (const [name, test] of Object.entries(tests)) it(name, () => run(browser, fabric, test));
  });
}
