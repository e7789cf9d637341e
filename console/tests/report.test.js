// The file that `allot simulate --html` writes.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { Daemon } from "./daemon.js";
import { MARKUP, newPage, sees } from "./harness.js";

const QUEUES = "queues: {a: {capacity: 50%}, b: {capacity: 50%}}\n";
const WORKLOAD = `nodes: [{name: n, resources: {cpu: 4}}]
jobs:
  - {name: long, at: 0s, user: u1, queue: a, tasks: 4, duration: 100s}
  - {name: "${MARKUP}", at: 10s, user: u2, queue: b, tasks: 2, duration: 20s}
`;

test("a report stands alone, and shows a comparison side by side", async (t) => {
  const files = new Daemon(QUEUES);
  t.after(() => files.remove());
  files.write("work.yaml", WORKLOAD);
  files.write("eager.yaml", `${QUEUES}preemption: {enabled: true, interval: 1s, grace: 1s}`);
  const address = pathToFileURL(join(files.folder, "report.html")).href;
  const page = await newPage(t, address);

  files.allot("simulate -c allot.yaml work.yaml --html report.html");
  await page.goto(address);
  await sees(page, ".run", "allot.yaml", "2m for 2 jobs", "worst 1m 30s");
  await sees(page, ".card", "Time waited", "no_room 1m 30s");
  await page.locator(".plot i").first().hover();
  assert.equal(
    await page.locator(".plot i:hover").getAttribute("data-readout"),
    "0s\na: 4\nb: 0\ncapacity: 4",
  );

  files.allot("simulate -c allot.yaml work.yaml --compare eager.yaml --html report.html");
  await page.goto(address);
  await sees(page, ".run", "eager.yaml", "Tasks preempted2");
  await sees(page, "tr", MARKUP, "earlier");
  await sees(page, "tr", "long", "later");
  const [left, right] = await Promise.all(
    (await page.locator(".plot").all()).map((plot) => plot.boundingBox()),
  );
  assert.ok(left && right && left.y === right.y && left.x + left.width < right.x);
});
