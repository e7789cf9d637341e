// Every view, against a live daemon.

import assert from "node:assert/strict";
import { test } from "node:test";
import { MARKUP, TWO_TEAMS, makeBusy, open, sees } from "./harness.js";

test("clicks lead through every view, which say what the command line says", async (t) => {
  const { daemon, page } = await open(t, TWO_TEAMS);
  makeBusy(daemon);
  const click = (/** @type {string} */ name) =>
    page.getByRole("link", { name, exact: true }).first().click();

  await page.goto("/");
  await sees(page, ".tile", "cpu", "3 of 4");
  await sees(page, ".loan", "batch borrows 1", "research leaves 2 unused, with 2 tasks waiting");
  await sees(page, ".chart .legend", "research", "batch");
  await page.locator('[aria-label="used 3, borrowed 1, reserved 0, capacity 2, max 4"]').waitFor();
  await click("Queues below root.research");
  await page.getByRole("link", { name: "train" }).waitFor({ state: "detached" });
  await click("1h");
  await sees(page, "main:has([aria-current]:text('1h')) .chart .legend", "research", "batch");
  await click("memory");
  await sees(page, "tr", "batch", "4 GiB");
  await click("research");
  await click("train");
  await sees(page, ".card", "Its share", "root.research.train is under its capacity");
  await sees(page, ".card", "Users", daemon.json("show 1").user);

  await click("See pending jobs");
  const why = daemon.json("why 3");
  await sees(page, "tr", MARKUP, why.reason.code, why.reason.message);
  assert.equal(await page.locator("tbody tr").count(), 2);
  await page.getByRole("link", { name: MARKUP }).click();
  await sees(page, "h1", MARKUP, "pending");
  await sees(page, ".path .stopped", why.reason.message);
  await sees(page, ".path li:not(.stopped)", "root.research");
  assert.ok(why.remedies.length > 0);
  for (const { message } of why.remedies) await sees(page, ".remedies li", message);
  await page.locator(`.track i[title^=${why.reason.code}]`).waitFor();

  await click("All its history");
  await sees(page, "tr", daemon.json("history --job 3")[0].message);
  await click("Nodes");
  await sees(page, "tr", "sweep", "3 cpu");
  await sees(page, ".card", "GPUs", "free");
  daemon.allot("submit -q batch --name", "small\u202e", "true");
  await sees(page, ".sentences", "job 5 (small\\u{202e})");
  await sees(page, ".facts", "Reserved", "1 cpu for job 3");
  await click("Health");
  await sees(page, "tr", "history", "running");
  await sees(page, "tr", "Finding a placement", "4");
  await page.goBack();
  await sees(page, "h1", daemon.json("nodes")[0].name);
});

test("each view has an address, keeps a name as text, and fits a narrow, dark screen", async (t) => {
  const { daemon, page } = await open(t, TWO_TEAMS, {
    viewport: { width: 360, height: 700 },
    colorScheme: "dark",
  });
  makeBusy(daemon);
  for (const [address, text] of [
    ["/", "Who borrows from whom"],
    ["/queues/research.train?period=1d", "Its share"],
    ["/jobs?search=script", MARKUP],
    [`/jobs?queue=${encodeURIComponent(MARKUP)}`, MARKUP],
    ["/jobs/2", "exit status 1"],
    ["/jobs/3", MARKUP],
    ["/jobs/4", MARKUP],
    ["/jobs/99", "there is no job 99"],
    [`/queues/${encodeURIComponent(MARKUP)}`, MARKUP],
    ["/nodes", "sweep"],
    ["/history", MARKUP],
    ["/health", "Scheduler latencies"],
  ]) {
    const reply = await page.goto(address);
    assert.match(reply?.headers()["content-security-policy"] ?? "", /default-src 'none'/);
    await sees(page, "main:not(:has([aria-busy]))", text);
    assert.equal(await page.locator("main :is(script, img)").count(), 0, address);
    const overflow = await page.evaluate(() =>
      [...document.querySelectorAll("html, .table")].map(
        (box) => box.scrollWidth - box.clientWidth,
      ),
    );
    assert.equal(Math.max(...overflow), 0, address);
  }
  assert.equal(
    await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor),
    "rgb(18, 20, 23)",
  );
});

test("empty views say what to do", async (t) => {
  const { page } = await open(t, "");
  for (const [address, advice] of [
    ["/", "allot submit"],
    ["/queues/root.default", "allot run -q default"],
    ["/jobs", "allot run -- echo hello"],
    ["/jobs?state=failed", "Show all jobs"],
    ["/nodes", "Nothing runs here"],
    ["/history?user=u1", "Show all events"],
    ["/history?job=x", "by its id"],
  ]) {
    await page.goto(address);
    await sees(page, ":is(.empty, .hint)", advice);
  }
});

test("long lists are paged and searched", async (t) => {
  const queues = Array.from({ length: 60 }, (_, at) => `q${at}: {}`).join(", ");
  const { daemon, page } = await open(
    t,
    `queues: {team: {queues: {${queues}}}}\nsimulated: {nodes: [{name: n, count: 60, resources: {cpu: 1}}]}`,
  );
  for (let id = 1; id <= 52; id++) daemon.allot(`submit -q q0 --name step-${id}. -- sleep 600`);
  const hasRows = (/** @type {number} */ count) =>
    page.waitForFunction(
      (wanted) => document.querySelectorAll("tbody tr").length === wanted,
      count,
    );
  const click = (/** @type {string} */ name) => page.getByRole("link", { name }).click();

  await page.goto("/jobs");
  await hasRows(50);
  await click("Older");
  await hasRows(2);
  await page.getByRole("searchbox").first().fill("STEP-5");
  await hasRows(4);
  await page.goto("/history?type=job_submitted");
  await click("Older");
  await hasRows(2);
  await page.goto("/");
  await hasRows(1);
  await click("Queues below root.team");
  await click("Next");
  await hasRows(11);
  await page.getByRole("searchbox").fill("q59");
  await hasRows(1);
  await page.goto("/nodes?page=2");
  await hasRows(10);
  daemon.allot("drain --node n-60 --reason repairs");
  await sees(page, "tr", "n-60", "drained");
  await click("n-60");
  await sees(page, "h1", "n-60", "drained");
  await sees(page, ".sentences", "repairs");
});
