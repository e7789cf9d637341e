// The queues below one queue: as a tree, and as who borrows from whom.

import { h } from "./dom.js";
import { amount, count, counted, lastPart, parentOf } from "./format.js";
import { filters, here, link, paged, queueLink } from "./links.js";
import { card, chip, empty, legend, meter, table } from "./widgets.js";

/** @import {Queue} from "./types.js" */
/** @typedef {Map<string, Queue[]>} Children by the parent's path */

/** A tree with more rows than this begins folded. */
const UNFOLDED_ROWS = 50;
const LOANS = 4;
const QUEUES_IN_A_LOAN = 5;

/** @param {Queue[]} queues @returns {Children} */
export function childrenOf(queues) {
  const children = new Map();
  for (const queue of queues) {
    children.set(queue.path, []);
    children.get(parentOf(queue.path))?.push(queue);
  }
  return children;
}

/** @param {Queue} queue @param {string} resource @param {number} scale */
export function queueMeter(queue, resource, scale) {
  const [used, borrowed, reserved, capacity, max] = [
    queue.used,
    queue.borrowed,
    queue.reserved,
    queue.capacity,
    queue.max,
  ].map((all) => all[resource] ?? 0);
  const label = Object.entries({ used, borrowed, reserved, capacity, max }).map(
    ([name, value]) => `${name} ${amount(resource, value)}`,
  );
  const marks = { max, capacity: queue.path === "root" ? undefined : capacity };
  return meter(
    label.join(", "),
    scale,
    [
      ["used", used - borrowed],
      ["borrowed", borrowed],
      ["reserved", reserved],
    ],
    marks,
  );
}

/** @param {Queue} scope @param {Queue[]} below @param {Children} children @param {string} resource @param {Record<string, string>} query */
export function treeCard(scope, below, children, resource, query) {
  const search = query.search?.toLowerCase();
  const toggled = new Set(query.fold?.split(" "));
  const isOpen = (/** @type {string} */ path) =>
    below.length <= UNFOLDED_ROWS !== toggled.has(encodeURIComponent(path));
  /** @returns {Queue[]} */
  const unfold = (/** @type {string} */ path) =>
    (children.get(path) ?? []).flatMap((queue) => [
      queue,
      ...(isOpen(queue.path) ? unfold(queue.path) : []),
    ]);
  const [rows, pages] = paged(
    search ? below.filter(({ path }) => path.toLowerCase().includes(search)) : unfold(scope.path),
    query,
    UNFOLDED_ROWS,
  );

  const name = (/** @type {Queue} */ { path, leaf, state }) => {
    const badge = state !== "open" && chip(state, "red");
    if (search) return [queueLink(path), badge];
    const [depth, mark] = [
      path.split(".").length - scope.path.split(".").length - 1,
      encodeURIComponent(path),
    ];
    const fold = (
      toggled.has(mark) ? [...toggled].filter((other) => other !== mark) : [...toggled, mark]
    ).join(" ");
    const toggle = leaf
      ? h("span.fold")
      : h("a.fold", {
          href: here({ fold }),
          "aria-expanded": `${isOpen(path)}`,
          "aria-label": `Queues below ${path}`,
        });
    return h(
      "div.branch",
      { style: { "--depth": depth } },
      toggle,
      queueLink(path, lastPart(path)),
      badge,
    );
  };
  // Room for the largest to double, so that the scale seldom moves and small queues can still be seen.
  const reach = (/** @type {Queue} */ queue) =>
    Math.max(queue.used[resource] ?? 0, 2 * (queue.capacity[resource] ?? 0));
  const scale = Math.min(
    Math.max(scope.max[resource], scope.used[resource]),
    Math.max(...rows.map(reach)),
  );
  const tally = (/** @type {number} */ value) => (value ? count(value) : h("span.none", {}, "0"));
  const tree = table(rows, (queue) => queue.path, [
    ["Queue", name, "name"],
    [`${resource} against capacity`, (queue) => queueMeter(queue, resource, scale), "wide"],
    ["Used", (queue) => amount(resource, queue.used[resource]), "number"],
    ["Capacity", (queue) => amount(resource, queue.capacity[resource]), "number quiet extra"],
    ["Max", (queue) => amount(resource, queue.max[resource]), "number quiet extra"],
    ["Running", (queue) => tally(queue.running_tasks), "number extra"],
    ["Waiting", (queue) => tally(queue.pending_tasks), "number"],
  ]);
  const key = legend([
    ["within capacity", "blue"],
    ["borrowed", "amber", "borrowed"],
    ["reserved", "teal", "reserved"],
    ["capacity", "ink", "tick"],
    ["up to the max", "well"],
  ]);
  const aside =
    below.length > UNFOLDED_ROWS || search ? filters(query, [["search", "Find a queue"]]) : null;
  return card(
    scope.path === "root" ? "All queues" : "Queues below",
    aside,
    rows.length
      ? [tree, h("footer", {}, key, pages)]
      : empty("No queue matches", link(here({ search: null }), "Show all queues")),
  );
}

/**
 * Capacity is lent among siblings, so each parent with a child over its capacity gets a row.
 * @param {Queue[]} parents @param {Children} children @param {string} resource
 */
export function loansCard(parents, children, resource) {
  const borrowed = (/** @type {Queue} */ queue) => queue.borrowed[resource] ?? 0;
  const unused = (/** @type {Queue} */ queue) =>
    (queue.capacity[resource] ?? 0) - (queue.used[resource] ?? 0);
  /** @param {Queue[]} queues @param {(queue: Queue) => number} size @param {(queue: Queue) => import("./dom.js").Child} says */
  const side = (queues, size, says) => {
    const waits = (/** @type {Queue} */ queue) => Math.sign(queue.pending_tasks);
    const all = queues
      .filter((queue) => size(queue) > 0)
      .sort((a, b) => waits(b) - waits(a) || size(b) - size(a));
    const items = all
      .slice(0, QUEUES_IN_A_LOAN)
      .map((queue) => h("li", {}, queueLink(queue.path), " ", says(queue)));
    return all.length > items.length
      ? [...items, h("li.quiet", {}, `and ${all.length - items.length} more`)]
      : items;
  };
  const loan = (/** @type {Queue} */ parent) => {
    const siblings = children.get(parent.path) ?? [];
    const borrowers = side(siblings, borrowed, (queue) => [
      "borrows ",
      h("b", {}, `${amount(resource, borrowed(queue))} ${resource}`),
    ]);
    const lenders = side(siblings, unused, (queue) => [
      `leaves ${amount(resource, unused(queue))} unused`,
      queue.pending_tasks > 0 && [
        ", with ",
        h("b", {}, counted(queue.pending_tasks, "task"), " waiting"),
      ],
    ]);
    if (borrowed(parent))
      lenders.push(h("li", {}, "what ", queueLink(parent.path), " borrows in turn"));
    if (!lenders.length) lenders.push(h("li", {}, "capacity that no queue here is guaranteed"));
    return h("div.loan", {}, h("ul", {}, borrowers), h("span", {}, "from"), h("ul", {}, lenders));
  };
  const lending = parents.filter((parent) => children.get(parent.path)?.some(borrowed));
  const more =
    lending.length > LOANS &&
    h(
      "p.note",
      {},
      `And within ${counted(lending.length - LOANS, "more queue")}; open one to see.`,
    );
  const nobody = h(
    "p.note",
    {},
    `Nobody borrows ${resource}: every queue here is within its capacity.`,
  );
  return card(
    "Who borrows from whom",
    null,
    lending.length ? [lending.slice(0, LOANS).map(loan), more] : nobody,
  );
}
