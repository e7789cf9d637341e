// Decisions with their reasons, newest first.

import { Refusal, getText } from "./api.js";
import { h } from "./dom.js";
import { clock, secondsOf } from "./format.js";
import { filters, heading, here, link, pager, queueLink, sentence, tabs } from "./links.js";
import { card, empty, hueOf, status, table } from "./widgets.js";

/** @import {Query} from "./api.js" */
/** @import {Context, Event, View} from "./types.js" */

const PAGE = 50;
const KINDS = [
  ["", "all"],
  [
    "job_submitted,job_rejected,job_cancelled,job_finished,priority_changed,job_updated,job_held,job_released",
    "jobs",
  ],
  ["task_started,task_entered,task_warned,task_cancelled,task_stopping,task_ended", "tasks"],
  ["waiting,reserved,unreserved,gave_way,dependency_met,backoff_ended", "waits"],
  ["promised,promise_broken,task_stopping", "stops"],
  [
    "configured,nodes_changed,queue_created,queue_removed,drained,drain_neared,drain_began,resumed",
    "changes",
  ],
];
/** @type {Record<string, string>} */
const HUES = {
  job_submitted: "blue",
  task_started: "green",
  task_stopping: "red",
  promised: "pink",
  configured: "violet",
  reserved: "teal",
};

/**
 * The latest events that match, newest first. After the first call it reads only what is new.
 * @param {Context} context @param {Query} filter @param {number} most
 */
export async function latestEvents({ signal, seq, memory }, filter, most) {
  const known =
    memory.history && memory.history.seq <= seq ? memory.history : { seq: 0, events: [] };
  if (known.seq === seq) return known.events;
  const before_seq = Math.min(seq + 1, Number(filter.before_seq) || Infinity);
  const lines = await getText(signal, "history", {
    ...filter,
    before_seq,
    after_seq: known.seq,
    last: most,
  });
  /** @type {Event[]} */
  const fresh = lines
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  memory.history = { seq, events: [...fresh.reverse(), ...known.events].slice(0, most) };
  return memory.history.events;
}

/** @param {Event[]} events */
export function eventTable(events) {
  const kind = (/** @type {Event} */ { type, state, reason }) => {
    const outcome = state === "preempted" ? "killed" : (reason?.code ?? state);
    return status(type.replaceAll("_", " "), outcome ? hueOf(outcome) : (HUES[type] ?? "grey"));
  };
  return table(events, (event) => event.seq, [
    [
      "Time",
      ({ time, seq }) =>
        h("time", { datetime: time, title: `${time}, event ${seq}` }, clock(secondsOf(time))),
      "quiet",
    ],
    ["Event", kind, "extra"],
    ["Queue", ({ queue }) => queue && queueLink(queue), "name extra"],
    ["What happened", ({ message }) => sentence(message), "wide prose"],
  ]);
}

/** @type {View} */
export async function historyView(context) {
  const { job, queue, user, type = "", before } = context.query;
  const unfiltered = link("/history", "Show all events");
  let body;
  try {
    if (job && !/^\d+$/.test(job)) throw new Refusal("A job is given by its id, such as 12");
    const events = await latestEvents(
      context,
      { job, queue, user, type, before_seq: before },
      PAGE,
    );
    const older = events.length === PAGE && here({ before: events[PAGE - 1].seq });
    const pages = pager("Newest first", [
      ["Newest", !!before && here({ before: null })],
      ["Older", older],
    ]);
    body = events.length ? [eventTable(events), pages] : empty("No event matches", unfiltered);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    body = empty(error.message, unfiltered);
  }
  const fields = filters(context.query, [
    ["job", "Job id"],
    ["queue", "Queue"],
    ["user", "User"],
  ]);
  return {
    title: "History",
    content: [heading("History", tabs("type", type, KINDS)), fields, card(null, null, body)],
  };
}
