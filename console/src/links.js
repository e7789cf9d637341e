// All of a view's state is in its address, so every control is a link or a form.

import { withQuery } from "./api.js";
import { h } from "./dom.js";
import { shortQueue } from "./format.js";

/** @import {Query} from "./api.js" */
/** @import {Child} from "./dom.js" */

/** This view's address with some parameters changed. @param {Query} changes */
export function here(changes) {
  return withQuery(location.pathname, {
    ...Object.fromEntries(new URLSearchParams(location.search)),
    ...changes,
  });
}

/** @param {string} href @param {Child[]} text */
export function link(href, ...text) {
  return h("a", { href }, text);
}

/** @param {number} id @param {Child} text */
export function jobLink(id, text = `job ${id}`) {
  return link(`/jobs/${id}`, text);
}

/** @param {string} path @param {Child} text */
export function queueLink(path, text = shortQueue(path)) {
  return link(path === "root" ? "/" : `/queues/${encodeURIComponent(path)}`, text);
}

/** @param {string} name */
export function nodeLink(name) {
  return link(`/nodes/${encodeURIComponent(name)}`, name);
}

/** @param {string} user */
export function userLink(user) {
  return link(withQuery("/jobs", { user }), user);
}

/** One of the daemon's sentences, with the jobs that it names as links. @param {string} text */
export function sentence(text) {
  return text
    .split(/\b([Jj]ob \d+)\b/)
    .map((part, at) => (at % 2 ? jobLink(Number(part.slice(4)), part) : part));
}

/** Links that each set one parameter. @param {string} name @param {string} chosen @param {string[][]} choices value and label */
export function tabs(name, chosen, choices) {
  const tab = (/** @type {string[]} */ [value, label = value]) =>
    h(
      "a",
      { href: here({ [name]: value, before: null }), "aria-current": value === chosen && "true" },
      label,
    );
  return h("nav.tabs", { "aria-label": name }, choices.map(tab));
}

/** Fields that each set one parameter. @param {Query} query @param {[name: string, label: string][]} fields */
export function filters(query, fields) {
  const field = (/** @type {string[]} */ [name, label]) =>
    h("input", {
      type: "search",
      name,
      value: query[name],
      placeholder: label,
      "aria-label": label,
      autocomplete: "off",
      spellcheck: "false",
    });
  return h(
    "form.filters",
    { role: "search" },
    fields.map(field),
    h("button", { hidden: true }, "Filter"),
  );
}

/** @param {Child} note @param {[label: string, href: string | false][]} steps */
export function pager(note, steps) {
  const step = (/** @type {typeof steps[0]} */ [label, href]) =>
    h("a.button", { href, "aria-disabled": !href && "true" }, label);
  return (
    steps.some(([, href]) => href) &&
    h("nav.pager", { "aria-label": "pages" }, h("span", {}, note), steps.map(step))
  );
}

/** One page of a list that is all here. @template Row @param {Row[]} rows @param {Query} query @returns {[Row[], Child]} */
export function paged(rows, query, size = 50) {
  const last = Math.max(1, Math.ceil(rows.length / size));
  const page = Math.min(last, Math.max(1, Math.floor(Number(query.page)) || 1));
  const shown = rows.slice((page - 1) * size, page * size);
  const note = `${(page - 1) * size + 1} to ${(page - 1) * size + shown.length} of ${rows.length}`;
  return [
    shown,
    pager(note, [
      ["Previous", page > 1 && here({ page: page - 1 })],
      ["Next", page < last && here({ page: page + 1 })],
    ]),
  ];
}

/** @param {Child} title @param {Child} aside @param {Child[]} trail the links that lead here */
export function heading(title, aside, trail = []) {
  const above = trail.length > 0 && h("nav.trail", { "aria-label": "above" }, trail);
  return h("div.heading", {}, h("div", {}, above, h("h1", { tabindex: -1 }, title)), aside);
}
