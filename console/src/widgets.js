// The parts that views and the simulation's report are made of.

import { h } from "./dom.js";
import { elapsed, percent } from "./format.js";

/** @import {Child} from "./dom.js" */
/** @import {Waited} from "./types.js" */

export const HUES = ["blue", "teal", "violet", "orange", "pink", "green", "amber", "cyan"];

/** @type {Record<string, string>} */
const TONES = {
  running: "green",
  pending: "amber",
  succeeded: "grey",
  failed: "red",
  killed: "pink",
  rejected: "red",
  dependency: "cyan",
  backoff: "grey",
  job_limit: "violet",
  too_large: "red",
  user_limit: "pink",
  queue_max: "blue",
  reserved: "teal",
  no_room: "orange",
  held: "slate",
  array_limit: "lime",
  drain: "brown",
  unavailable: "red",
  no_borrow: "amber",
  gang: "cyan",
  leader_limit: "violet",
};

/** The colour of a state or a reason. One that is not known here still keeps one. @param {string} word */
export function hueOf(word) {
  const mixed = [...word].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) & 0xffff, 0);
  return Object.hasOwn(TONES, word) ? TONES[word] : HUES[mixed % HUES.length];
}

/** @param {string} hue */
export function tone(hue) {
  return { "--tone": `var(--${hue})` };
}

/** @param {string} code */
export function chip(code, hue = hueOf(code)) {
  return h("span.chip", { style: tone(hue) }, code);
}

/** @param {string} word */
export function status(word, hue = hueOf(word)) {
  return h("span.status", { style: tone(hue) }, word);
}

/** @param {Child} title @param {Child} aside @param {Child[]} body */
export function card(title, aside, ...body) {
  return h("section.card", {}, title && h("header", {}, h("h2", {}, title), aside), body);
}

/** @param {string} label @param {Child} value @param {Child} [note] @param {Child} [below] */
export function tile(label, value, note, below) {
  return h(
    "div.tile",
    {},
    h("h2", {}, label),
    h("p", {}, h("b", {}, value), " ", h("span", {}, note)),
    below,
  );
}

/** @param {string} title @param {Child[]} advice */
export function empty(title, ...advice) {
  return h("div.empty", {}, h("h3", {}, title), h("p", {}, advice));
}

/** @param {string} text */
export function command(text) {
  return h("code", {}, text);
}

/** @param {[string, Child][]} pairs those with no value are left out */
export function facts(pairs) {
  const present = pairs.filter(([, value]) => value || value === 0);
  return h(
    "dl.facts",
    {},
    present.map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]),
  );
}

/**
 * A heading, the cell for a row, and classes: `number` aligns right, `extra` is hidden on a narrow
 * screen, `wide` takes the room that is left, and `name` is clipped.
 * @template Row @typedef {[string, (row: Row) => Child, string?]} Column
 */

/** @template Row @param {Row[]} rows @param {(row: Row) => string | number} key @param {Column<Row>[]} columns */
export function table(rows, key, columns) {
  const head = columns.map(([title, , kind]) => h("th", { scope: "col", class: kind }, title));
  const line = (/** @type {Row} */ row) =>
    h(
      "tr",
      { "data-key": key(row) },
      columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row))),
    );
  return h(
    "div.table",
    {},
    h("table", {}, h("thead", {}, h("tr", {}, head)), h("tbody", {}, rows.map(line))),
  );
}

/**
 * A bar of parts laid end to end. `capacity` is a tick, and what lies beyond `max` is faded.
 * @param {string} label @param {number} scale
 * @param {[kind: string, value: number, hue?: string][]} parts
 * @param {{capacity?: number, max?: number}} marks
 */
export function meter(label, scale, parts, { capacity, max = scale } = {}) {
  const part = (/** @type {typeof parts[0]} */ [kind, value, hue]) =>
    h(`i.${kind}`, { style: { width: percent(value, scale), ...(hue ? tone(hue) : {}) } });
  return h(
    "div.meter",
    { role: "img", "aria-label": label, title: label, style: { "--max": percent(max, scale) } },
    h("div", {}, parts.map(part)),
    capacity != null && h("b", { style: { left: percent(capacity, scale) } }),
  );
}

/** @param {[label: Child, hue: string, kind?: string][]} entries */
export function legend(entries) {
  const entry = (/** @type {typeof entries[0]} */ [label, hue, kind = "used"]) =>
    h("li", {}, h(`i.${kind}`, { style: tone(hue) }), label);
  return h("ul.legend", {}, entries.map(entry));
}

/** How a wait divides among reasons. @param {Waited[]} waited @param {number} scale */
export function waitMeter(waited, scale) {
  const label = waited.map(({ code, seconds }) => `${elapsed(seconds)} on ${code}`).join(", ");
  return meter(
    label || "no wait",
    scale,
    waited.map(({ code, seconds }) => ["used", seconds, hueOf(code)]),
  );
}
