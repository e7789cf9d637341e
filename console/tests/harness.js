// One browser for a file of tests, and for each test a daemon and a page that may log no error.

import assert from "node:assert/strict";
import { after, before } from "node:test";
import { launch } from "./browser.js";
import { Daemon } from "./daemon.js";

/** @import {Browser, BrowserContextOptions, Page} from "playwright-core" */
/** @import {TestContext} from "node:test" */

export const TWO_TEAMS = `resources: {cpu: 4, memory: 8Gi, gpu: 2}
queues:
  research: {capacity: 50%, queues: {train: {}, dev: {max: 25%}}}
  batch: {capacity: 50%}
`;
export const MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>";

/** @type {Browser} */
let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

/** @param {TestContext} test @param {string} origin all that it may load from @param {BrowserContextOptions} options */
export async function newPage(test, origin, options = {}) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(`${error.stack}`));
  page.on("dialog", (dialog) => faults.push(`a script ran: ${dialog.message()}`));
  page.on("request", (request) => request.url().startsWith(origin) || faults.push(request.url()));
  page.on("console", (message) => {
    // A refusal by the API is logged too, and some tests ask for one.
    if (message.type() === "error" && !message.location().url.includes("/api/"))
      faults.push(message.text());
  });
  test.after(async () => {
    await page.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

/** @param {TestContext} test @param {string} config @param {BrowserContextOptions} options */
export async function open(test, config, options = {}) {
  const daemon = await new Daemon(config).start();
  test.after(() => daemon.remove());
  return {
    daemon,
    page: await newPage(test, daemon.address, { baseURL: daemon.address, ...options }),
  };
}

/** Waits until each text is shown in the same element. @param {Page} page @param {string} selector @param {string[]} texts */
export async function sees(page, selector, ...texts) {
  const found = texts.reduce(
    (locator, hasText) => locator.filter({ hasText }),
    page.locator(selector),
  );
  await found
    .first()
    .waitFor()
    .catch(async () => {
      assert.fail(
        `wanted ${texts.join(" and ")} in ${selector}, among:\n${await page.innerText("body")}`,
      );
    });
}

/** Job 1 borrows, 2 has failed, 3 waits for room and is named as markup, and 4 waits for 3. @param {Daemon} daemon */
export function makeBusy(daemon) {
  daemon.allot("submit -q batch --name sweep --array 1-3 --time 1h -- sleep 600");
  daemon.allot("submit -q dev --name broken -- false");
  assert.throws(() => daemon.allot("wait 2"));
  daemon.allot("submit -q train --cpu 2 --name", MARKUP, "sleep", "600");
  daemon.allot("submit -q train --name publish --after 3 -- true");
}
