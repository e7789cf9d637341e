// One queue and all below it. The front page is that of `root`.

import { Refusal, get, withQuery } from "./api.js";
import { h } from "./dom.js";
import { amount, count, counted, lastPart, parentOf, shortQueue } from "./format.js";
import { faults } from "./health.js";
import { heading, link, paged, queueLink, tabs, userLink } from "./links.js";
import { childrenOf, loansCard, queueMeter, treeCard } from "./tree.js";
import { usageCard } from "./usage.js";
import { explanation } from "./why.js";
import { card, chip, command, empty, meter, table, tile } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Queue, Snapshot, View} from "./types.js" */

/** The chart moves on even when nothing happens. */
const STALE_AFTER_MS = 15_000;

/** @param {Queue} queue */
function tiles(queue) {
  const usage = (/** @type {string} */ resource) => {
    const note = `of ${amount(resource, queue.capacity[resource])}`;
    const scale = Math.max(
      queue.used[resource],
      Math.min(queue.max[resource], 2 * queue.capacity[resource]),
    );
    return tile(
      resource,
      amount(resource, queue.used[resource]),
      note,
      queueMeter(queue, resource, scale),
    );
  };
  const jobs = (/** @type {string} */ state) =>
    h(
      "p.more",
      {},
      link(
        withQuery("/jobs", { state, queue: queue.path === "root" ? null : shortQueue(queue.path) }),
        `See ${state} jobs`,
      ),
    );
  const tasks = (/** @type {number} */ value) => (value === 1 ? "task" : "tasks");
  return h(
    "div.tiles",
    {},
    Object.keys(queue.max).map(usage),
    tile("Running", count(queue.running_tasks), tasks(queue.running_tasks), jobs("running")),
    tile("Waiting", count(queue.pending_tasks), tasks(queue.pending_tasks), jobs("pending")),
  );
}

/** @param {Queue} queue @param {string} resource @param {Record<string, string>} query */
function usersCard(queue, resource, query) {
  const [rows, pages] = paged(queue.users, query);
  const scale = Math.max(queue.used[resource], queue.capacity[resource]);
  const users = table(rows, (user) => user.name, [
    ["User", (user) => userLink(user.name), "name"],
    [
      resource,
      ({ used }) => meter(amount(resource, used[resource]), scale, [["used", used[resource]]]),
      "wide",
    ],
    ["Used", (user) => amount(resource, user.used[resource]), "number"],
    ["Running", (user) => count(user.running_tasks), "number"],
    ["Waiting", (user) => count(user.pending_tasks), "number"],
  ]);
  const nobody = empty(
    "Nobody has work here",
    command(`allot run -q ${shortQueue(queue.path)} -- echo hello`),
    " gives it some.",
  );
  return card(
    "Users",
    rows.length > 0 && h("span.quiet", {}, counted(queue.users.length, "user")),
    rows.length ? [users, pages] : nobody,
  );
}

/** @param {string} path @returns {Child[]} */
function trail(path) {
  const parent = parentOf(path);
  return parent
    ? [...trail(parent), queueLink(parent, parent === "root" ? "Queues" : lastPart(parent))]
    : [];
}

/** @type {View} */
export async function queuesView(context) {
  const { signal, key, query } = context;
  /** @type {[Snapshot, {notes: string[]} | null]} */
  const [snapshot, why] = await Promise.all([
    get(signal, "queues"),
    key ? get(signal, `queues/${encodeURIComponent(key)}/why`) : null,
  ]);
  const scope = snapshot.queues.find(
    ({ path }) => path === (key || "root") || path === `root.${key}`,
  );
  if (!scope) throw new Refusal(`there is no queue ${key}`);
  const isRoot = scope.path === "root";
  const [children, resources] = [childrenOf(snapshot.queues), Object.keys(scope.max)];
  const resource = resources.includes(query.resource) ? query.resource : (resources[0] ?? "cpu");
  const below = snapshot.queues.filter(({ path }) => path.startsWith(`${scope.path}.`));
  const usage = usageCard(context, [scope, ...(children.get(scope.path) ?? [])], resource);

  const title = isRoot ? "Queues" : lastPart(scope.path);
  const isNew = isRoot && snapshot.live_jobs === 0;
  const content = (/** @type {Child} */ chart) => [
    heading(
      [title, " ", scope.state !== "open" && chip(scope.state, "red")],
      resources.length > 1 &&
        tabs(
          "resource",
          resource,
          resources.map((name) => [name]),
        ),
      trail(scope.path),
    ),
    faults(snapshot.reload_error, snapshot.journal_error),
    tiles(scope),
    isNew &&
      h(
        "p.hint",
        { "data-key": "hint" },
        "Nothing is running or waiting. Submit a job with ",
        command("allot submit --array 1-8 -- sleep 60"),
        " and watch it here.",
      ),
    why && explanation("Its share", why),
    chart,
    scope.leaf
      ? usersCard(scope, resource, query)
      : treeCard(scope, below, children, resource, query),
    below.length > 1 && loansCard([scope, ...below], children, resource),
  ];
  const later = usage.later;
  return {
    title,
    staleAfterMs: STALE_AFTER_MS,
    content: content(usage.now),
    later: later && (async () => content(await later())),
  };
}
