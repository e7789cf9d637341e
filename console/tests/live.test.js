// Updates, their cost, and the keyboard.

import assert from "node:assert/strict";
import { test } from "node:test";
import { MARKUP, TWO_TEAMS, makeBusy, open, sees } from "./harness.js";

test("the keyboard reaches every view, and an update keeps the focus and what is typed", async (t) => {
  const { daemon, page } = await open(t, TWO_TEAMS);
  makeBusy(daemon);
  const press = async (/** @type {string[]} */ ...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.goto("/health");
  await press("Tab", "Enter");
  await sees(page, "h1:focus, h1", "Queues");
  for (const [key, title] of [
    ["3", daemon.json("nodes")[0].name],
    ["4", "History"],
    ["5", "Health"],
    ["2", "Jobs"],
  ]) {
    await press(key);
    await sees(page, "h1:focus", title);
  }

  await press("/", "Tab", "b", "a", "t");
  daemon.allot("submit -q batch --name late -- true");
  await sees(page, "tr", "late");
  await press("c", "h", "Enter");
  await page.getByRole("link", { name: "publish" }).waitFor({ state: "detached" });
  assert.match(page.url(), /queue=batch$/);
  await page.goBack();
  await sees(page, "h1", "Health");

  await press("2");
  await sees(page, "tr", "publish");
  await press("j", "j", "j", "j", "k");
  daemon.allot("submit -q batch --name later -- true");
  await sees(page, "tr", "later");
  await press("Enter");
  await sees(page, "h1", MARKUP);

  await press("t", "?");
  await sees(page, "dialog", "Pause or resume");
  await page.reload();
  await page.locator("html[data-theme=dark]").waitFor();
});

test("views follow the daemon, through a refused reload and a restart", async (t) => {
  const { daemon, page } = await open(t, TWO_TEAMS);
  await page.goto("/jobs/1");
  await sees(page, ".empty", "there is no job 1");
  makeBusy(daemon);
  await sees(page, "h1", "sweep", "running");

  await page.goto("/");
  await sees(page, ".loan", "batch borrows 1");
  daemon.allot("cancel 1");
  await sees(page, ".loan", "research.train borrows 1");
  await page.waitForFunction(() =>
    [...document.querySelectorAll(".plot i")]
      .at(-1)
      ?.getAttribute("data-readout")
      ?.includes("research: 2\nbatch: 0"),
  );

  await page.goto("/health");
  await sees(page, ".facts", "None since the daemon started");
  daemon.configure("queuez: {}");
  assert.throws(() => daemon.allot("reload"));
  await sees(page, ".alert", "The last reload was refused", "queuez");

  await page.goto("/history");
  await sees(page, "tr", "sweep");
  await daemon.stop();
  await sees(page, "#offline", "does not answer");
  daemon.configure(TWO_TEAMS);
  await daemon.start();
  daemon.allot("run -q batch --name afterwards -- true");
  await sees(page, "tr", "(afterwards) succeeded");
  await sees(page, "#live", "live");
  const shown = await page
    .locator("tbody tr")
    .evaluateAll((rows) => rows.map((row) => Number(row.dataset.key)));
  assert.deepEqual(
    shown.reverse(),
    daemon.json("history --last 50").map((/** @type {{seq: number}} */ event) => event.seq),
  );
});

test("an open tab holds one request, and a hidden or paused one none", async (t) => {
  const { daemon, page } = await open(t, TWO_TEAMS);
  await page.clock.install();
  const isWait = (/** @type {{url(): string}} */ request) =>
    request.url().includes("changes?after_seq");
  const setHidden = (/** @type {boolean} */ value) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  /** Counted in the page, where none can be missed for being on its way. */
  const requestsInAnHour = async () => {
    await page.evaluate(
      "window.asked = 0; window.real ??= fetch; fetch = (...all) => (asked++, real(...all)); 0",
    );
    await page.clock.runFor(3_600_000);
    return page.evaluate("asked");
  };

  await Promise.all([page.waitForRequest(isWait), page.goto("/jobs")]);
  assert.equal(await requestsInAnHour(), 0);
  await Promise.all([page.waitForEvent("requestfailed", isWait), setHidden(true)]);
  daemon.allot("run -q batch --name unseen -- true");
  assert.equal(await requestsInAnHour(), 0);
  await Promise.all([page.waitForRequest(isWait), setHidden(false)]);
  await sees(page, "tr", "unseen");
  await Promise.all([page.waitForEvent("requestfailed", isWait), page.keyboard.press("p")]);
  await sees(page, "#live", "paused");
  assert.equal(await requestsInAnHour(), 0);
});
