// The API's replies, as far as the console reads them, and what a view is. No browser loads this file.

/** @import {Child} from "./dom.js" */

/**
 * @typedef {object} Context
 * @property {AbortSignal} signal
 * @property {string} key the second part of the path
 * @property {Record<string, string>} query
 * @property {number} seq the daemon's last event
 * @property {number} now the daemon's time, in seconds
 * @property {{history?: {seq: number, events: Event[]}, finished?: [Job, Why]}} memory kept while the view stays
 *
 * @typedef {object} Page
 * @property {string} title
 * @property {Child} content
 * @property {() => Promise<Child>} [later] the content again, with what is slow to get
 * @property {number} [staleAfterMs] when to draw it again even with no event
 *
 * @typedef {(context: Context) => Promise<Page>} View
 */

/**
 * @typedef {Record<string, number>} Amounts
 * @typedef {{code: string, message: string}} Reason
 * @typedef {{code: string, seconds: number}} Waited
 *
 * @typedef {{kind: string, array: string, resources: Amounts, time_limit_seconds: number | null,
 *   retries: number, array_limit: number | null, leader?: boolean,
 *   selector?: Record<string, string>}} Group
 * @typedef {{id: number, name: string, user: string, queue: string, state: string, priority: number,
 *   running: number, pending: number, succeeded: number, failed: number, killed: number,
 *   preempted: number, reason: Reason | null, cause: string | null, exit_code: number | null,
 *   submitted: string, started: string | null, finished: string | null, after: number[],
 *   terms?: {gang: number | null}, groups: Group[]}} Job
 * @typedef {{reason: Reason | null, also: Reason[], notes: string[], waited: Waited[],
 *   timeline: {code: string, from: string, to: string}[], path: Step[],
 *   ahead: {message: string} | null, estimate: {message: string} | null,
 *   remedies: {message: string, command?: string}[]}} Why
 * @typedef {{place: "queue" | "user" | "job" | "nodes", name: string, outcome: string,
 *   reasons: Reason[], used: Amounts | null, capacity: Amounts | null, limit: Amounts | null}} Step
 *
 * @typedef {{name: string, used: Amounts, running_tasks: number, pending_tasks: number}} User
 * @typedef {{path: string, leaf: boolean, state: string, capacity: Amounts, max: Amounts,
 *   used: Amounts, borrowed: Amounts, reserved: Amounts, running_tasks: number,
 *   pending_tasks: number, users: User[]}} Queue
 * @typedef {{live_jobs: number, queues: Queue[], reload_error: string | null,
 *   journal_error: string | null}} Snapshot
 *
 * @typedef {{name: string, resources: Amounts, used: Amounts, reserved: Amounts,
 *   reserved_for: number | null, labels: Record<string, string>, running_tasks: number,
 *   memory_enforced: boolean, cpu_weighted: boolean, not_enforced_because: string | null,
 *   drains: {gpu: number | null, planned: string | null}[],
 *   gpus: Gpu[], gpus_enforced: boolean, gpus_unseen_seconds: number | null}} Machine
 * @typedef {{index: number, name: string | null, job: number | null, task: number | null,
 *   outside: {pid: number, user: string | null}[], vanished: boolean, drained: string | null,
 *   drained_from: string | null}} Gpu
 * @typedef {{job: number, name: string, user: string, queue: string, tasks: number,
 *   stopping: number, used: Amounts, since: string}} Tenant
 *
 * @typedef {{seq: number, time: string, type: string, message: string, queue?: string,
 *   state?: string, reason?: Reason | null}} Event
 *
 * @typedef {{name: string, plugin: string, state: string, lag: number, restarts: number,
 *   missed: number, dropped: number}} Sink
 * @typedef {{version: string, started: string, sinks: Sink[],
 *   journal: {error: string | null, events: number, unsynced_events: number, bytes: number},
 *   reloads: {succeeded: number, failed: number, last: string | null, error: string | null},
 *   latencies: Record<string, {count: number, mean_seconds: number, longest_seconds: number}>}} Health
 *
 * @typedef {{mean: number, median: number, p95: number, worst: number}} Spread
 * @typedef {{path: string, leaf: boolean, utilisation: number, wait_seconds: Spread | null,
 *   jobs: {submitted: number, started: number, succeeded: number, waiting: number},
 *   waited: Waited[], tasks_preempted: number, over_capacity_seconds: number,
 *   under_capacity_seconds: number,
 *   series: Record<"used" | "capacity", Record<string, number[]>>}} QueueReport
 * @typedef {{from: string | number, until: string | number, seconds: number, offered: Amounts,
 *   step_seconds: number, queues: QueueReport[]}} Report
 * @typedef {{name: string, user: string, change_seconds: number | null,
 *   before: {queue: string, state: string}, after: {queue: string, state: string}}} Affected
 * @typedef {{config: string, report: Report, earlier: number, later: number, unchanged: number,
 *   gain_most: Affected[], lose_most: Affected[]}} Comparison
 */

export {};
