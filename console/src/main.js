// Chooses the view for the address, and draws it.

import { Refusal } from "./api.js";
import { h, patch } from "./dom.js";
import { healthView } from "./health.js";
import { historyView } from "./history.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { handleKeys } from "./keys.js";
import { heading, here, link } from "./links.js";
import { keepLive } from "./live.js";
import { nodeView, nodesView } from "./nodes.js";
import { queuesView } from "./queues.js";
import { card, empty } from "./widgets.js";

/** @import {Page, View} from "./types.js" */

/** By the first part of the path: the view of all, and the view of one. @type {Record<string, View[]>} */
const VIEWS = {
  queues: [queuesView, queuesView],
  jobs: [jobsView, jobView],
  nodes: [nodesView, nodeView],
  history: [historyView],
  health: [healthView],
};
const TYPING_PAUSE_MS = 200;

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
const indicator = /** @type {HTMLElement} */ (document.querySelector("#live"));
let watch = new AbortController();
let isPaused = false;
/** The path that `main` shows. */
let shownPath = "";
let typing = 0;

/** @param {Page} page */
function show({ title, content }) {
  document.title = `${title} · allot`;
  const [isFirst, isNew] = [!shownPath, shownPath !== location.pathname];
  shownPath = location.pathname;
  if (isNew) main.replaceChildren();
  patch(main, h("main", {}, content));
  main.removeAttribute("aria-busy");
  if (isNew && !isFirst) main.querySelector("h1")?.focus({ preventScroll: true });
}

/** @param {"live" | "paused" | "offline"} state @param {string} detail */
function indicate(state, detail) {
  document.body.dataset.state = state;
  if (indicator.textContent !== state) indicator.textContent = state;
  indicator.title = detail;
}

/** @param {Error | null} error */
function report(error) {
  if (!error) return indicate(isPaused ? "paused" : "live", "Pause or resume updates (p)");
  if (!(error instanceof Refusal)) indicate("offline", error.message);
  if (error instanceof Refusal || shownPath !== location.pathname) {
    const advice =
      error instanceof Refusal ? link("/", "Go to the queues") : "The console keeps trying.";
    show({
      title: "Nothing to show",
      content: [heading("Nothing to show", null), card(null, null, empty(error.message, advice))],
    });
  }
}

/** Draws the present address, and goes on doing so while the tab can be seen. */
function start() {
  watch.abort();
  if (document.hidden) return;
  const { signal } = (watch = new AbortController());
  const [, first, key] = location.pathname.split("/");
  const section = first || "queues";
  for (const tab of document.querySelectorAll("#sections a")) {
    tab.ariaCurrent = tab.textContent?.toLowerCase() === section ? "page" : null;
  }
  const [query, memory] = [Object.fromEntries(new URLSearchParams(location.search)), {}];
  const draw = async (/** @type {{seq: number, now: number}} */ pulse) => {
    const page = await VIEWS[section][key ? 1 : 0]({
      ...pulse,
      signal,
      key: decodeURIComponent(key ?? ""),
      query,
      memory,
    });
    signal.throwIfAborted();
    show(page);
    const rest = await page.later?.();
    signal.throwIfAborted();
    if (rest) show({ ...page, content: rest });
    if (isPaused) watch.abort();
    return page.staleAfterMs;
  };
  keepLive(signal, draw, report);
}

/** @param {string} address */
function go(address, replace = false) {
  clearTimeout(typing);
  const from = location.pathname;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  if (from !== location.pathname) scrollTo(0, 0);
  main.setAttribute("aria-busy", "true");
  start();
}

/** Typed text outlasts an update, but not a step to another address. */
function resetFields() {
  const query = new URLSearchParams(location.search);
  for (const field of main.querySelectorAll("input")) field.value = query.get(field.name) ?? "";
}

/** @param {HTMLFormElement} form */
function filter(form) {
  const fields = [...form.querySelectorAll("input")].map(({ name, value }) => [name, value.trim()]);
  go(here({ ...Object.fromEntries(fields), before: null, page: null }), true);
}

function togglePause() {
  isPaused = !isPaused;
  if (isPaused) watch.abort();
  else start();
  report(null);
}

document.addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target).closest("a[href^='/']:not([target])");
  if (!target || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(target.getAttribute("href") ?? "/");
  resetFields();
});
main.addEventListener("submit", (event) => {
  event.preventDefault();
  filter(/** @type {HTMLFormElement} */ (event.target));
});
main.addEventListener("input", (event) => {
  const { name, value, form } = /** @type {HTMLInputElement} */ (event.target);
  clearTimeout(typing);
  // Half of a queue's or a user's name matches nothing, so those wait for Enter.
  if (form && (name === "search" || !value))
    typing = window.setTimeout(filter, TYPING_PAUSE_MS, form);
});
addEventListener("popstate", () => {
  resetFields();
  start();
});
document.addEventListener("visibilitychange", () => isPaused || start());
indicator.addEventListener("click", togglePause);
handleKeys(togglePause);
start();
