// The page that `allot simulate --html` writes: a column for each configuration.

import { peak, usageChart, usageIn } from "./chart.js";
import { h } from "./dom.js";
import { count, counted, elapsed, secondsOf, shortQueue } from "./format.js";
import { card, empty, hueOf, legend, table, tile, waitMeter } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Affected, Comparison, QueueReport, Report} from "./types.js" */

/** Parents beyond these get no chart of their own. */
const CHARTED_PARENTS = 8;

/** @type {{workload: string, config: string, report: Report, compare: Comparison | null}} */
const data = JSON.parse(document.querySelector("#data")?.textContent ?? "");
const { workload, compare } = data;
const runs = compare ? [data, compare] : [data];
const reports = runs.map((run) => run.report);

/** @param {(report: Report, at: number) => Child} draw */
const sideBySide = (draw) => h("div.columns", {}, reports.map(draw));
/** @param {Report} report */
const leaves = (report) => report.queues.filter((queue) => queue.leaf);
/** @param {QueueReport} queue */
const waitedInAll = (queue) => queue.waited.reduce((sum, { seconds }) => sum + seconds, 0);
/** @param {string} title @param {number} at @param {Child[]} body */
const runCard = (title, at, ...body) =>
  card(title, runs.length > 1 && h("span.quiet", {}, runs[at].config), body);

/** @param {Report} report @param {number} at */
function summary({ seconds, queues: [root] }, at) {
  const { jobs, wait_seconds: wait } = root;
  return h(
    "section.run",
    {},
    h("h2", {}, runs[at].config),
    h(
      "div.tiles",
      {},
      tile("Took", elapsed(seconds), `for ${counted(jobs.submitted, "job")}`),
      tile("Utilisation", `${count(root.utilisation * 100, 1)}%`),
      tile(
        "Median wait",
        wait ? elapsed(wait.median) : "none",
        wait && `worst ${elapsed(wait.worst)}`,
      ),
      tile("Tasks preempted", count(root.tasks_preempted)),
      jobs.waiting > 0 &&
        tile("Never started", count(jobs.waiting), jobs.waiting === 1 ? "job" : "jobs"),
    ),
  );
}

/** @param {string} path @param {string} resource */
function charts(path, resource) {
  const usages = reports.map((report) => usageIn(report, path, resource));
  const frame = {
    top: Math.max(...usages.map(peak)),
    until: Math.max(...reports.map((report) => secondsOf(report.until))),
  };
  const title = `Usage of ${resource}${path === "root" ? "" : ` in ${shortQueue(path)}`}`;
  const when = (/** @type {number} */ time) => elapsed(time - secondsOf(data.report.from));
  const absent = () => h("p.note", {}, "This configuration has no such queue.");
  return sideBySide((_, at) =>
    runCard(title, at, usages[at].capacity.length ? usageChart(usages[at], when, frame) : absent()),
  );
}

/** @param {Report} report @param {number} at */
function waits(report, at) {
  /** @returns {(queue: QueueReport) => string} */
  const wait = (/** @type {"median" | "p95" | "worst"} */ figure) => (queue) =>
    queue.wait_seconds ? elapsed(queue.wait_seconds[figure]) : "";
  return runCard(
    "Waits until the first start",
    at,
    table(leaves(report), (queue) => queue.path, [
      ["Queue", (queue) => shortQueue(queue.path), "wide"],
      ["Started", (queue) => count(queue.jobs.started), "number"],
      ["Median", wait("median"), "number"],
      ["P95", wait("p95"), "number extra"],
      ["Worst", wait("worst"), "number"],
      ["Preempted", (queue) => count(queue.tasks_preempted), "number extra"],
    ]),
  );
}

/** @param {Report} report @param {number} at */
function reasons(report, at) {
  const scale = Math.max(...reports.flatMap(leaves).map(waitedInAll));
  const rows = table(leaves(report).filter(waitedInAll), (queue) => queue.path, [
    ["Queue", (queue) => shortQueue(queue.path), "name"],
    ["By reason", (queue) => waitMeter(queue.waited, scale), "wide"],
    ["Over all jobs", (queue) => elapsed(waitedInAll(queue)), "number"],
  ]);
  const key = legend(
    report.queues[0].waited.map(({ code, seconds }) => [
      `${code} ${elapsed(seconds)}`,
      hueOf(code),
    ]),
  );
  return runCard(
    "Time waited",
    at,
    waitedInAll(report.queues[0])
      ? [rows, h("footer", {}, key)]
      : h("p.note", {}, "No job had to wait."),
  );
}

/** @param {Comparison} comparison */
function affected({ config, earlier, later, unchanged, gain_most, lose_most }) {
  const change = (/** @type {Affected} */ { change_seconds: seconds, before, after }) =>
    seconds == null
      ? `${before.state} → ${after.state}`
      : `${elapsed(Math.abs(seconds))} ${seconds < 0 ? "earlier" : "later"}`;
  const list = (/** @type {string} */ title, /** @type {Affected[]} */ jobs) => {
    const rows = table(jobs, (job) => jobs.indexOf(job), [
      ["Job", (job) => job.name, "wide"],
      ["User", (job) => job.user, "name extra"],
      ["Queue", ({ before, after }) => shortQueue(before.queue || after.queue), "name extra"],
      ["Finishes", change, "number"],
    ]);
    return card(title, null, jobs.length ? rows : h("p.note", {}, "None."));
  };
  return [
    h(
      "h2",
      {},
      `Jobs under ${config}: ${count(earlier)} earlier, ${count(later)} later, ${count(unchanged)} unchanged`,
    ),
    earlier + later > 0 &&
      h("div.columns", {}, list("Gain most", gain_most), list("Lose most", lose_most)),
  ];
}

const roots = reports.map((report) => report.queues[0]);
const used = [
  ...new Set(
    roots.flatMap(({ series }) =>
      Object.keys(series.used).filter((resource) => series.used[resource].some(Boolean)),
    ),
  ),
];
const parents = [
  ...new Set(
    reports.flatMap((report) =>
      report.queues
        .slice(1)
        .filter((queue) => !queue.leaf)
        .map((queue) => queue.path),
    ),
  ),
];
document.title = `${workload} · allot simulate`;
document.body.append(
  h(
    "main",
    {},
    h("div", {}, h("p.quiet", {}, "allot simulate"), h("h1", {}, workload)),
    sideBySide(summary),
    used.length
      ? used.map((resource) => charts("root", resource))
      : card(
          null,
          null,
          empty("Nothing ran", "No task of the workload had run when the simulation ended."),
        ),
    used.length > 0 && parents.slice(0, CHARTED_PARENTS).map((path) => charts(path, used[0])),
    sideBySide(waits),
    sideBySide(reasons),
    compare && affected(compare),
  ),
);
