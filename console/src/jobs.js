// The list of jobs, each with the reason that it waits.

import { Refusal, get } from "./api.js";
import { h } from "./dom.js";
import { count, roughly, secondsOf } from "./format.js";
import {
  filters,
  heading,
  here,
  jobLink,
  link,
  pager,
  queueLink,
  sentence,
  tabs,
  userLink,
} from "./links.js";
import { card, chip, command, empty, hueOf, meter, status, table } from "./widgets.js";

/** @import {Job, View} from "./types.js" */

const PAGE = 50;
const STATES = [["", "all"], ["running"], ["pending"], ["succeeded"], ["failed"], ["killed"]];
const TASK_STATES = /** @type {const} */ (["succeeded", "failed", "killed", "running", "pending"]);

/** @param {Job} job */
export function taskProgress(job) {
  const all = TASK_STATES.reduce((sum, state) => sum + job[state], 0);
  const label = TASK_STATES.filter((state) => job[state])
    .map((state) => `${count(job[state])} ${state}`)
    .join(", ");
  const bar = meter(
    label,
    all,
    TASK_STATES.slice(0, -1).map((state) => ["used", job[state], hueOf(state)]),
  );
  return { all, label, bar };
}

/** Seconds until it started, and since. @param {Job} job @param {number} now */
export function durations({ submitted, started, finished }, now) {
  const end = finished ? secondsOf(finished) : now;
  return {
    waited: (started ? secondsOf(started) : end) - secondsOf(submitted),
    ran: started ? end - secondsOf(started) : null,
  };
}

/** @param {Job[]} jobs @param {number} now */
export function jobTable(jobs, now) {
  const tasks = (/** @type {Job} */ job) => {
    const { all, bar } = taskProgress(job);
    return all > 1
      ? h("div.progress", {}, bar, `${count(all - job.running - job.pending)}/${count(all)}`)
      : all;
  };
  const ran = (/** @type {number | null} */ seconds) => (seconds == null ? "" : roughly(seconds));
  const why = (/** @type {Job} */ { reason, cause }) =>
    h(
      "div.reason",
      { title: reason?.message ?? cause },
      reason && chip(reason.code),
      h("span", {}, sentence(reason?.message ?? cause ?? "")),
    );
  return table(jobs, (job) => job.id, [
    ["Job", (job) => jobLink(job.id, [h("span.id", {}, job.id), h("bdi", {}, job.name)]), "name"],
    ["User", (job) => userLink(job.user), "name extra"],
    ["Queue", (job) => queueLink(job.queue), "name extra"],
    ["State", (job) => status(job.state)],
    ["Tasks", tasks, "number extra"],
    ["Waited", (job) => roughly(durations(job, now).waited), "number extra"],
    ["Ran", (job) => ran(durations(job, now).ran), "number extra"],
    ["Reason", why, "wide"],
  ]);
}

/** @type {View} */
export async function jobsView({ signal, query, now }) {
  const { search, queue, user, state = "", before } = query;
  const unfiltered = link("/jobs", "Show all jobs");
  let [body, staleAfterMs] = /** @type {[import("./dom.js").Child, number?]} */ ([null]);
  try {
    /** @type {{jobs: Job[], next: number | null}} */
    const { jobs, next } = await get(signal, "jobs", {
      search,
      queue,
      user,
      state,
      before,
      limit: PAGE,
    });
    const pages = pager("Newest first", [
      ["Newest", !!before && here({ before: null })],
      ["Older", next != null && here({ before: next })],
    ]);
    if (jobs.length) body = [jobTable(jobs, now), pages];
    else if (search || queue || user || state || before) body = empty("No job matches", unfiltered);
    else
      body = empty(
        "No jobs yet",
        "Submit one with ",
        command("allot run -- echo hello"),
        " and it appears here.",
      );
    if (jobs.some((job) => !job.finished)) staleAfterMs = 5000;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    body = empty(error.message, unfiltered);
  }
  const fields = filters(query, [
    ["search", "Name or id"],
    ["queue", "Queue"],
    ["user", "User"],
  ]);
  return {
    title: "Jobs",
    staleAfterMs,
    content: [heading("Jobs", tabs("state", state, STATES)), fields, card(null, null, body)],
  };
}
