// The daemon's explanations, as it gives them.

import { h } from "./dom.js";
import { amounts, clock, elapsed, percent, secondsOf } from "./format.js";
import { queueLink, sentence } from "./links.js";
import { card, chip, command, hueOf, legend, tone } from "./widgets.js";

/** @import {Reason, Step, Why} from "./types.js" */

/** @param {Reason} reason */
function stated({ code, message }) {
  return [chip(code), sentence(message)];
}

/** @param {string} title @param {{notes: string[]}} why of a queue or a node */
export function explanation(title, why) {
  return card(
    title,
    null,
    h(
      "div.sentences",
      {},
      why.notes.map((line) => h("p", {}, sentence(line))),
    ),
  );
}

/** @param {Why} why */
export function reasonCard({ reason, also, notes, ahead, estimate }) {
  if (!reason && !notes.length) return null;
  const lines = [
    reason && h("p.lead", {}, stated(reason)),
    also.map((other) => h("p", {}, "Also ", stated(other))),
    [...notes, ahead?.message].map((note) => note && h("p.quiet", {}, sentence(note))),
    estimate && h("p", {}, estimate.message),
  ];
  return card(reason ? "Why it waits" : "What happened", null, h("div.sentences", {}, lines));
}

/** From the submission to the end of its last wait. @param {Why} why @param {number} from */
export function timelineCard({ timeline, waited }, from) {
  if (!waited.length)
    return card(
      "Its wait",
      null,
      h("p.note", {}, "None: each task started as soon as it was submitted."),
    );
  const until = secondsOf(timeline.at(-1)?.to ?? from);
  const stretch = (/** @type {typeof timeline[0]} */ span) => {
    const [start, end] = [secondsOf(span.from), secondsOf(span.to)];
    const style = {
      ...tone(hueOf(span.code)),
      left: percent(start - from, until - from),
      width: percent(end - start, until - from),
    };
    return h("i.used", {
      style,
      title: `${span.code} for ${elapsed(end - start)} from ${clock(start)}`,
    });
  };
  const total = waited.reduce((sum, { seconds }) => sum + seconds, 0);
  const shares = legend(
    waited.map(({ code, seconds }) => [[`${code} `, h("b", {}, elapsed(seconds))], hueOf(code)]),
  );
  const track = h(
    "div.track",
    { role: "img", "aria-label": "When it waited, by reason" },
    timeline.map(stretch),
  );
  const axis = h(
    "div.axis",
    {},
    [from, (from + until) / 2, until].map((time) => h("span", {}, clock(time))),
  );
  return card(
    "Its wait",
    h("span.quiet", {}, `${elapsed(total)} in all`),
    h("div.timeline", {}, track, axis, shares),
  );
}

/** @param {Step} step */
function check({ place, name, outcome, reasons, used, capacity, limit }) {
  const titles = {
    queue: queueLink(name, name),
    user: `user ${name}`,
    job: "the job itself",
    nodes: "a node",
  };
  const figures = [
    used && `uses ${amounts(used) || "nothing"}`,
    limit && `limit ${amounts(limit)}`,
  ];
  const hue = reasons.length ? hueOf(reasons[0].code) : outcome === "passed" ? "green" : "grey";
  return h(
    `li.${outcome}`,
    { style: tone(hue), title: capacity && `capacity ${amounts(capacity)}` },
    h("b", {}, titles[place]),
    h(
      "span.quiet",
      {},
      outcome === "not_tried" ? "not tried yet" : figures.filter(Boolean).join("; "),
    ),
    reasons.map((reason) => h("p", {}, stated(reason))),
  );
}

/** @param {Why} why */
export function pathCard({ path }) {
  return path.length > 0 && card("From root to node", null, h("ol.path", {}, path.map(check)));
}

/** @param {Why} why */
export function remediesCard({ reason, remedies }) {
  const items = remedies.map((remedy) =>
    h("li", {}, h("p", {}, sentence(remedy.message)), remedy.command && command(remedy.command)),
  );
  const none = h("p.note", {}, "No single change was found that would start it now.");
  const aside = items.length > 1 && h("span.quiet", {}, "any one of these");
  return (
    reason && card("What would start it", aside, items.length ? h("ul.remedies", {}, items) : none)
  );
}
