// Usage over time: stacked steps under a line for capacity. The console and the report both draw it.

import { h, svg } from "./dom.js";
import { amount, lastPart, parentOf, percent, secondsOf, unitOf } from "./format.js";
import { HUES, legend, tone } from "./widgets.js";

/** @import {Report} from "./types.js" */

/**
 * `edges` has one more entry than each list of values: step i runs from edges[i] to edges[i + 1].
 * @typedef {{name: string, values: number[]}} Layer
 * @typedef {{resource: string, edges: number[], layers: Layer[], capacity: number[]}} Usage
 */

const [WIDTH, HEIGHT] = [1000, 100];

/** @param {number[]} values */
const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * A queue's usage in a report, with a layer for each of its children.
 * @param {Report} report @param {string} path @param {string} resource @returns {Usage}
 */
export function usageIn(report, path, resource) {
  const [from, until] = [secondsOf(report.from), secondsOf(report.until)];
  const own = report.queues.filter((queue) => queue.path === path);
  const children = report.queues.filter((queue) => parentOf(queue.path) === path);
  const capacity = [...(own[0]?.series.capacity[resource] ?? [])];
  return {
    resource,
    edges: [...capacity.map((_, at) => from + at * report.step_seconds), until],
    layers: (children.length ? children : own).map((queue) => ({
      name: lastPart(queue.path),
      values: [...(queue.series.used[resource] ?? [])],
    })),
    capacity,
  };
}

/** The busiest layers in their own order, and the rest as one. @param {Layer[]} layers */
function coloured(layers) {
  const busiest = new Set(
    layers.toSorted((a, b) => sum(b.values) - sum(a.values)).slice(0, HUES.length),
  );
  const shown = layers
    .filter((layer) => busiest.has(layer))
    .map((layer, at) => ({ ...layer, hue: HUES[at] }));
  const rest = layers.filter((layer) => !busiest.has(layer));
  if (!rest.length) return shown;
  const values = rest[0].values.map((_, at) => sum(rest.map((layer) => layer.values[at])));
  return [...shown, { name: `${rest.length} others`, values, hue: "grey" }];
}

/** Round amounts from 0 to at least `most`. @param {string} resource @param {number} most */
function gridlines(resource, most) {
  const unit = unitOf(resource, most);
  const power = 10 ** Math.floor(Math.log10(most / unit / 4));
  const step =
    unit * power * ([1, 2, 2.5, 4, 5].find((times) => times * power * 4 * unit >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step - 1e-6) + 1 }, (_, at) => at * step);
}

/** The highest point of a chart. @param {Usage} usage */
export function peak({ layers, capacity }) {
  return Math.max(
    0,
    ...capacity.map((value, at) => Math.max(value, sum(layers.map((it) => it.values[at])))),
  );
}

/**
 * @param {Usage} usage @param {(time: number) => string} when
 * @param {{top?: number, until?: number}} frame so that charts side by side have the same axes
 */
export function usageChart(
  usage,
  when,
  { top = peak(usage), until = Math.max(...usage.edges) } = {},
) {
  const { resource, edges, capacity } = usage;
  const [layers, grid, from] = [coloured(usage.layers), gridlines(resource, top || 1), edges[0]];
  const [ceiling, span] = [grid[grid.length - 1], until - from || 1];
  const x = (/** @type {number} */ time) => (((time - from) / span) * WIDTH).toFixed(1);
  const y = (/** @type {number} */ value) => (HEIGHT - (value / ceiling) * HEIGHT).toFixed(2);
  const corners = (/** @type {number[]} */ values) =>
    values.flatMap((value, at) => [
      `${x(edges[at])},${y(value)}`,
      `${x(edges[at + 1])},${y(value)}`,
    ]);

  let floor = capacity.map(() => 0);
  const areas = layers.map(({ values, hue }) => {
    const below = corners(floor).reverse();
    floor = floor.map((base, at) => base + values[at]);
    return svg("polygon", { points: [...corners(floor), ...below].join(" "), style: tone(hue) });
  });
  const readout = (/** @type {number} */ value, /** @type {number} */ at) => {
    const rounded = (/** @type {number} */ exact) =>
      amount(resource, Math.round(exact * 100) / 100);
    const parts = layers.map(({ name, values }) => `${name}: ${rounded(values[at])}`);
    const text = [when(edges[at]), ...parts, `capacity: ${rounded(value)}`].join("\n");
    const [left, width] = [
      percent(edges[at] - from, span),
      percent(edges[at + 1] - edges[at], span),
    ];
    return h(edges[at] - from < span / 2 ? "i" : "i.late", {
      "data-readout": text,
      style: { left, width },
    });
  };
  const label = `${resource} in use from ${when(from)} to ${when(until)}, by ${layers.map((it) => it.name).join(", ")}`;
  return h(
    "figure.chart",
    {},
    h(
      "div.plot",
      { role: "img", "aria-label": label },
      grid.map((value) =>
        h(
          "span",
          { style: { bottom: percent(value, ceiling) } },
          h("b", {}, value ? amount(resource, value) : 0),
        ),
      ),
      svg(
        "svg",
        { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none" },
        areas,
        svg("polyline", { points: corners(capacity).join(" ") }),
      ),
      capacity.map(readout),
    ),
    h(
      "div.axis",
      {},
      [0, 1, 2, 3, 4].map((quarter) => h("span", {}, when(from + (span * quarter) / 4))),
    ),
    legend([
      ...layers.map(({ name, hue }) => /** @type {[string, string]} */ ([name, hue])),
      ["capacity", "ink", "dashed"],
    ]),
  );
}
