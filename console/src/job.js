// One job: why it waits or waited, what it asked for, and its events.

import { Refusal, get } from "./api.js";
import { h } from "./dom.js";
import { amounts, clock, count, elapsed, roughly, secondsOf } from "./format.js";
import { eventTable, latestEvents } from "./history.js";
import { durations, taskProgress } from "./jobs.js";
import { heading, jobLink, link, queueLink, sentence, userLink } from "./links.js";
import { pathCard, reasonCard, remediesCard, timelineCard } from "./why.js";
import { card, command, facts, status } from "./widgets.js";

/** @import {Child} from "./dom.js" */
/** @import {Event, Group, Job, View, Why} from "./types.js" */

const EVENTS = 12;
const GROUPS = 20;

/** @param {Group} group */
function request({
  kind,
  array,
  resources,
  time_limit_seconds,
  retries,
  array_limit,
  leader,
  selector = {},
}) {
  const parts = [
    leader && "leader",
    amounts(resources),
    time_limit_seconds && `for at most ${elapsed(time_limit_seconds)}`,
    array_limit && `${array_limit} at a time`,
    retries && `retries: ${retries}`,
    ...Object.entries(selector).map(([key, value]) => `on ${key}=${value}`),
  ];
  return h("p", {}, `${kind} [${array}]: ${parts.filter(Boolean).join(", ")}`);
}

/** @param {Job} job @param {number} now */
function detailCards(job, now) {
  const [{ all, label, bar }, { ran }] = [taskProgress(job), durations(job, now)];
  const when = (/** @type {string | null} */ moment) => moment && clock(secondsOf(moment));
  const asked = facts([
    ["User", userLink(job.user)],
    ["Queue", queueLink(job.queue)],
    ["Priority", job.priority],
    ["Gang", job.terms?.gang ? `${job.terms.gang} tasks start together` : null],
    ["After", job.after.length > 0 && job.after.map((id, at) => [at > 0 && ", ", jobLink(id)])],
    [
      "Asks",
      [
        job.groups.slice(0, GROUPS).map(request),
        job.groups.length > GROUPS && `and ${job.groups.length - GROUPS} more groups`,
      ],
    ],
    ["Output", command(`allot logs ${job.id}`)],
  ]);
  const course = facts([
    ["Tasks", [label, all > 1 && bar]],
    ["Preempted", job.preempted > 0 && count(job.preempted)],
    ["Submitted", when(job.submitted)],
    ["Started", when(job.started)],
    ["Finished", when(job.finished)],
    ["Ran for", ran != null && roughly(ran)],
    ["Exit status", job.exit_code],
  ]);
  return h(
    "div.columns",
    { "data-key": "details" },
    card("Request", null, asked),
    card("Progress", null, course),
  );
}

/** @type {View} */
export async function jobView(context) {
  const { signal, key, now, memory } = context;
  if (!/^\d+$/.test(key)) throw new Refusal(`there is no job ${key}`);
  /** @type {[Job, Why]} */
  const [job, why] =
    memory.finished ??
    (await Promise.all([
      get(signal, `jobs/${key}`),
      get(signal, `jobs/${key}/why`, { timeline: "true" }),
    ]));
  // A job that has finished never changes, so other jobs' events cost nothing here.
  if (job.finished && !why.reason) memory.finished = [job, why];
  const [path, remedies] = [pathCard(why), remediesCard(why)];
  const content = (/** @type {Event[] | undefined} */ events) => [
    heading([h("span.id", {}, job.id), h("bdi", {}, job.name), " ", status(job.state)], null, [
      link("/jobs", "Jobs"),
    ]),
    job.cause &&
      h(
        "p.alert",
        {},
        h("b", {}, job.state === "failed" ? "It failed: " : "It was killed: "),
        sentence(job.cause),
      ),
    reasonCard(why),
    timelineCard(why, secondsOf(job.submitted)),
    (path || remedies) && h("div.columns", {}, path, remedies),
    detailCards(job, now),
    card(
      "Latest events",
      link(`/history?job=${job.id}`, "All its history"),
      events ? eventTable(events) : h("p.note", { "aria-busy": "true" }, "Reading the history…"),
    ),
  ];
  const isWhole = memory.history?.events[0]?.type === "job_finished";
  return {
    title: `Job ${job.id} (${job.name})`,
    staleAfterMs: job.finished ? undefined : 5000,
    content: content(memory.history?.events),
    later: isWhole
      ? undefined
      : async () => content(await latestEvents(context, { job: job.id }, EVENTS)),
  };
}
