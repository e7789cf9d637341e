// How the daemon itself is doing.

import { get } from "./api.js";
import { h } from "./dom.js";
import { amount, clock, count, elapsed, roughly, secondsOf } from "./format.js";
import { heading, link } from "./links.js";
import { card, command, empty, facts, status, table, tile } from "./widgets.js";

/** @import {Health, Sink, View} from "./types.js" */

/** Sinks and refused reloads change with no event. */
const STALE_AFTER_MS = 3000;
/** @type {Record<string, string>} */
const SINK_HUES = {
  running: "green",
  idle: "grey",
  disabled: "grey",
  refused: "red",
  restarting: "red",
};
/** @type {Record<string, string>} */
const OPERATIONS = {
  allocate: "Finding a placement",
  commit_success: "Starting a task",
  commit_failure: "A start that was refused",
  node_update: "Handling ended tasks",
};

/** @param {string | null} reloadError @param {string | null} journalError */
export function faults(reloadError, journalError) {
  const fault = (/** @type {string} */ what, /** @type {string | null} */ why) =>
    why && h("p.alert", { "data-key": what }, h("b", {}, what), " ", why);
  return [
    fault("The journal cannot be written, so no job is taken or started.", journalError),
    fault("The last reload was refused, and the configuration before it is in force.", reloadError),
  ];
}

/** @param {Sink[]} sinks */
function sinksCard(sinks) {
  if (!sinks.length)
    return card(
      "Sinks",
      null,
      empty("No sinks", "Name one under ", command("sinks:"), " in the configuration."),
    );
  const hasFailed = sinks.some(({ state, restarts }) => restarts > 0 || SINK_HUES[state] === "red");
  const list = table(sinks, (sink) => sink.name, [
    ["Sink", (sink) => sink.name, "name"],
    ["Plugin", (sink) => sink.plugin, "name quiet extra"],
    [
      "State",
      ({ state }) => status(state.replaceAll("_", " "), SINK_HUES[state] ?? "amber"),
      "wide",
    ],
    ["Events behind", (sink) => count(sink.lag), "number"],
    ["Restarts", (sink) => count(sink.restarts), "number extra"],
    ["Events missed", (sink) => count(sink.missed), "number extra"],
    ["Snapshots dropped", (sink) => count(sink.dropped), "number extra"],
  ]);
  return card(
    "Sinks",
    hasFailed && h("span.quiet", {}, command("allot sinks"), " prints the errors"),
    list,
  );
}

/** @type {View} */
export async function healthView({ signal, now }) {
  /** @type {Health} */
  const { version, started, journal, reloads, sinks, latencies } = await get(signal, "health");
  const timings = table(Object.entries(latencies), ([name]) => name, [
    ["Operation", ([name]) => OPERATIONS[name] ?? name, "wide prose"],
    ["Count", ([, latency]) => count(latency.count), "number"],
    ["Mean", ([, latency]) => (latency.count ? elapsed(latency.mean_seconds) : ""), "number"],
    ["Longest", ([, latency]) => (latency.count ? elapsed(latency.longest_seconds) : ""), "number"],
  ]);
  const outcome = reloads.error ? status("refused", "red") : status("applied", "green");
  const reload = facts([
    [
      "Last",
      reloads.last
        ? [outcome, ` at ${clock(secondsOf(reloads.last))}`]
        : "None since the daemon started",
    ],
    ["Applied", count(reloads.succeeded)],
    ["Refused", count(reloads.failed)],
  ]);
  const changes = link("/history?type=configured", "In the history");
  const metrics = h("a", { href: "/metrics", target: "_blank" }, "All metrics");
  return {
    title: "Health",
    staleAfterMs: STALE_AFTER_MS,
    content: [
      heading("Health", null),
      faults(reloads.error, journal.error),
      h(
        "div.tiles",
        {},
        tile("Up for", roughly(now - secondsOf(started)), `version ${version}`),
        tile(
          "Events recorded",
          count(journal.events),
          journal.unsynced_events > 0 && `${count(journal.unsynced_events)} not yet synced`,
        ),
        tile(
          "Journal",
          amount("memory", journal.bytes),
          journal.error ? "cannot be written" : "writable",
        ),
      ),
      sinksCard(sinks),
      h(
        "div.columns",
        {},
        card("Scheduler latencies", metrics, timings),
        card("Reloads", changes, reload),
      ),
    ],
  };
}
