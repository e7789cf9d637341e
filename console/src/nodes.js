// Nodes, with their tasks and reservations.

import { Refusal, get } from "./api.js";
import { h } from "./dom.js";
import { amount, amounts, count, counted, roughly, secondsOf } from "./format.js";
import { filters, heading, jobLink, link, nodeLink, paged, queueLink, userLink } from "./links.js";
import { explanation } from "./why.js";
import { card, chip, command, empty, facts, meter, status, table, tile } from "./widgets.js";

/** @import {Context, Gpu, Machine, Page, Tenant, View} from "./types.js" */
/** @import {Column} from "./widgets.js" */

/** @param {Machine} node */
const labelsOf = (node) => Object.entries(node.labels).map(([key, value]) => `${key}=${value}`);

/** @param {Machine} node @param {string} resource */
function nodeMeter(node, resource) {
  const [used, reserved, total] = [node.used, node.reserved, node.resources].map(
    (all) => all[resource] ?? 0,
  );
  const label = `${amount(resource, used)} used and ${amount(resource, reserved)} reserved of ${amount(resource, total)}`;
  return meter(label, total, [
    ["used", used],
    ["reserved", reserved],
  ]);
}

/** @param {Machine} node */
function drainChip({ drains }) {
  const drain = drains.find(({ gpu }) => gpu == null);
  return drain && chip(drain.planned ? "to be drained" : "drained", "brown");
}

/** @param {Machine} node */
function reservation({ reserved, reserved_for }) {
  return (
    reserved_for != null && [
      amounts(reserved) || "the next free room",
      " for ",
      jobLink(reserved_for),
    ]
  );
}

/** @param {Machine} node */
function gpusCard({ gpus, gpus_enforced, gpus_unseen_seconds: unseen }) {
  const state = (/** @type {Gpu} */ gpu) => {
    if (gpu.vanished) return status("vanished", "red");
    if (gpu.drained != null) return status(gpu.drained_from ? "to be drained" : "drained", "brown");
    if (gpu.outside.length) return status("used outside allot", "amber");
    return gpu.job == null ? status("free", "grey") : status("in use", "green");
  };
  const holders = (/** @type {Gpu} */ { job, task, outside, drained }) =>
    [
      job != null && jobLink(job, task ? `job ${job}.${task}` : `job ${job}`),
      ...outside.map(({ pid, user }) => `${user ?? "someone"} (pid ${pid})`),
      drained,
    ]
      .filter(Boolean)
      .map((part, at) => [at > 0 && ", ", part]);
  const list = table(gpus, (gpu) => gpu.index, [
    ["GPU", (gpu) => gpu.index],
    ["Model", (gpu) => gpu.name, "name quiet extra"],
    ["State", state],
    ["For", holders, "wide prose"],
  ]);
  const note =
    unseen == null
      ? gpus_enforced
        ? "Enforced"
        : "Not enforced"
      : `Last seen ${roughly(unseen)} ago`;
  return gpus.length > 0 && card("GPUs", h("span.quiet", {}, note), list);
}

/** @param {Context} context @param {Machine} node @param {boolean} isOnly @returns {Promise<Page>} */
async function nodePage({ signal, query, now }, node, isOnly) {
  const path = `nodes/${encodeURIComponent(node.name)}`;
  /** @type {[Tenant[], {notes: string[]}]} */
  const [tenants, why] = await Promise.all([
    get(signal, `${path}/tasks`),
    get(signal, `${path}/why`),
  ]);
  const [rows, pages] = paged(tenants, query);
  const tasks = table(rows, (tenant) => tenant.job, [
    ["Job", ({ job, name }) => jobLink(job, [h("span.id", {}, job), h("bdi", {}, name)]), "name"],
    ["User", (tenant) => userLink(tenant.user), "name extra"],
    ["Queue", (tenant) => queueLink(tenant.queue), "name extra"],
    ["Tasks", (tenant) => count(tenant.tasks), "number"],
    [
      "Using",
      ({ used, stopping }) => [
        amounts(used),
        " ",
        stopping > 0 && chip(`${stopping} stopping`, "red"),
      ],
      "wide",
    ],
    ["For", (tenant) => roughly(now - secondsOf(tenant.since)), "number"],
  ]);
  const idle = empty(
    "Nothing runs here",
    "Tasks appear as they start. Try ",
    command("allot submit --array 1-4 -- sleep 60"),
  );
  const usage = Object.entries(node.resources).map(([resource, total]) =>
    tile(
      resource,
      amount(resource, node.used[resource]),
      `of ${amount(resource, total)}`,
      nodeMeter(node, resource),
    ),
  );
  const details = facts([
    ["Reserved", reservation(node) || "Nothing"],
    ["Labels", labelsOf(node).join(", ")],
    ["Memory", node.memory_enforced ? "Enforced" : "Not enforced"],
    ["CPU", node.cpu_weighted ? "Weighted" : "Not weighted"],
    ["Because", node.not_enforced_because],
  ]);
  return {
    title: node.name,
    staleAfterMs: tenants.length ? 5000 : undefined,
    content: [
      heading(
        [node.name, " ", drainChip(node)],
        isOnly && h("span.quiet", {}, "The only node"),
        isOnly ? [] : [link("/nodes", "Nodes")],
      ),
      h("div.tiles", {}, usage, tile("Tasks", count(node.running_tasks), "running")),
      h(
        "div.columns",
        {},
        explanation("Its free room", why),
        card("Reservation and limits", null, details),
      ),
      gpusCard(node),
      card("Tasks", null, rows.length ? [tasks, pages] : idle),
    ],
  };
}

/** @type {View} */
export async function nodeView(context) {
  /** @type {Machine[]} */
  const nodes = await get(context.signal, "nodes");
  const node = nodes.find(({ name }) => name === context.key);
  if (!node) throw new Refusal(`there is no node ${context.key}`);
  return nodePage(context, node, nodes.length === 1);
}

/** @type {View} */
export async function nodesView(context) {
  /** @type {Machine[]} */
  const nodes = await get(context.signal, "nodes");
  if (nodes.length === 1) return nodePage(context, nodes[0], true);
  const search = context.query.search?.toLowerCase() ?? "";
  const [rows, pages] = paged(
    nodes.filter((node) => [node.name, ...labelsOf(node)].join(" ").toLowerCase().includes(search)),
    context.query,
  );
  const resources = [...new Set(nodes.flatMap((node) => Object.keys(node.resources)))];
  const total = (/** @type {string} */ resource) => {
    const [used, all] = /** @type {const} */ (["used", "resources"]).map((part) =>
      nodes.reduce((sum, node) => sum + (node[part][resource] ?? 0), 0),
    );
    return tile(
      resource,
      amount(resource, used),
      `of ${amount(resource, all)}`,
      meter(resource, all, [["used", used]]),
    );
  };
  /** @returns {Column<Machine>} */
  const column = (/** @type {string} */ resource, /** @type {number} */ at) => [
    resource,
    (node) =>
      node.resources[resource] > 0 &&
      h(
        "div.progress",
        {},
        nodeMeter(node, resource),
        `${amount(resource, node.used[resource])} of ${amount(resource, node.resources[resource])}`,
      ),
    at ? "gauge extra" : "gauge",
  ];
  const list = table(rows, (node) => node.name, [
    ["Node", (node) => [nodeLink(node.name), " ", drainChip(node)], "name"],
    ...resources.map(column),
    ["Tasks", (node) => count(node.running_tasks), "number"],
    ["Reserved", reservation, "wide"],
    ["Labels", (node) => labelsOf(node).join(", "), "name quiet extra"],
  ]);
  const none = nodes.length
    ? empty("No node matches", link("/nodes", "Show all nodes"))
    : empty("No nodes", "Jobs wait until one joins.");
  return {
    title: "Nodes",
    content: [
      heading("Nodes", null),
      h(
        "div.tiles",
        {},
        tile(
          "Nodes",
          count(nodes.length),
          `running ${counted(
            nodes.reduce((sum, node) => sum + node.running_tasks, 0),
            "task",
          )}`,
        ),
        resources.map(total),
      ),
      filters(context.query, [["search", "Name or label"]]),
      card(null, null, rows.length ? [list, pages] : none),
    ],
  };
}
