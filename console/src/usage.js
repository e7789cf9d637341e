// The live chart. The past is asked for once; then the snapshots that the view reads anyway carry it on.

import { Refusal, get } from "./api.js";
import { usageChart, usageIn } from "./chart.js";
import { h } from "./dom.js";
import { clock, lastPart } from "./format.js";
import { tabs } from "./links.js";
import { card } from "./widgets.js";

/** @import {Usage} from "./chart.js" */
/** @import {Child} from "./dom.js" */
/** @import {Context, Queue} from "./types.js" */

/** The period that the daemon has in memory. The others come from its journal. */
const RECENT = "15m";
const PERIODS = new Map([
  [RECENT, 900],
  ["1h", 3600],
  ["1d", 86_400],
  ["7d", 604_800],
]);
/** A step that is added here is at least this part of the chart's width. */
const STEP = 1 / 300;
/** A step to another address within so many seconds keeps the chart. */
const FRESH_SECONDS = 5;

/** `memory` is of the view that last drew it. @type {{id: string, usage: Usage, queues: Queue[], memory: object} | undefined} */
let kept;

/**
 * Adds the time up to `now`, in which the queues stood as given, and drops what is older than `span`.
 * @param {Usage} usage @param {Queue[]} queues a queue and its children @param {number} now @param {number} span
 */
function carryOn({ resource, edges, layers, capacity }, queues, now, span) {
  const [start, end] = [edges.at(-2) ?? -Infinity, edges[edges.length - 1]];
  if (now <= end) return;
  const used = new Map(
    queues
      .slice(queues[0].leaf ? 0 : 1)
      .map((queue) => [lastPart(queue.path), queue.used[resource] ?? 0]),
  );
  const known = new Set(layers.map((layer) => layer.name));
  for (const name of used.keys())
    if (!known.has(name)) layers.push({ name, values: capacity.map(() => 0) });

  const isShort = end - start < (now - edges[0]) * STEP;
  const add = (/** @type {number[]} */ values, value = 0) =>
    values.push(
      isShort ? ((values.pop() ?? 0) * (end - start) + value * (now - end)) / (now - start) : value,
    );
  layers.forEach(({ name, values }) => add(values, used.get(name)));
  add(capacity, queues[0].capacity[resource]);
  edges[edges.length - (isShort ? 1 : 0)] = now;
  while (edges[1] <= now - span)
    [edges, capacity, ...layers.map((layer) => layer.values)].forEach((list) => list.shift());
  edges[0] = Math.max(edges[0], now - span);
}

/**
 * The card as it can be shown now and, while the past is missing, a way to get the whole.
 * @param {Context} context @param {Queue[]} queues a queue and its children @param {string} resource
 * @returns {{now: Child, later?: () => Promise<Child>}}
 */
export function usageCard({ signal, query, now, memory }, queues, resource) {
  const period = PERIODS.has(query.period) ? query.period : RECENT;
  const [{ path }, span] = [queues[0], PERIODS.get(period) ?? 0];
  const frame = (/** @type {Child} */ body) =>
    card(
      `Usage of ${resource} over time`,
      tabs(
        "period",
        period,
        [...PERIODS.keys()].map((name) => [name]),
      ),
      body,
    );
  const draw = (/** @type {Usage} */ usage) => {
    const isLong = now - usage.edges[0] > 1800;
    return frame(usageChart(usage, (time) => (isLong ? clock(time).slice(0, -3) : clock(time))));
  };
  const id = [path, resource, period].join("\n");
  if (
    kept?.id === id &&
    (kept.memory === memory || now - Math.max(...kept.usage.edges) < FRESH_SECONDS)
  ) {
    carryOn(kept.usage, kept.queues, now, span);
    kept = { ...kept, queues, memory };
    return { now: draw(kept.usage) };
  }
  const later = async () => {
    const since_ms = Math.round((now - span) * 1000);
    try {
      const usage =
        period === RECENT
          ? await get(signal, "/console/usage", { queue: path, resource })
          : usageIn(
              await get(signal, "report", { queue: path, depth: 1, since_ms }),
              path,
              resource,
            );
      if (!usage.edges.length) usage.edges.push(now);
      carryOn(usage, queues, now, span);
      kept = { id, usage, queues, memory };
      return draw(usage);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return frame(h("p.waiting-chart", {}, error.message));
    }
  };
  return {
    now: frame(h("p.waiting-chart", { "aria-busy": "true" }, "Reading the history…")),
    later,
  };
}
