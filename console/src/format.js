// Numbers and times as the command line writes them.

/** @import {Amounts} from "./types.js" */

const BINARY_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
/** @type {[string, number][]} */
const TIME_UNITS = [
  ["d", 86400],
  ["h", 3600],
  ["m", 60],
  ["s", 1],
];

/** @param {number} value @param {number} decimals */
export function count(value, decimals = 3) {
  const [whole, fraction] = `${Number(value.toFixed(decimals))}`.split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, ",") + (fraction ? `.${fraction}` : "");
}

/** "1 task", "2 tasks". @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** Whether it is counted in bytes. @param {string} resource */
function isSize(resource) {
  return /^(memory|ephemeral-storage|hugepages-.*)$/.test(resource);
}

/** The unit in which an amount is shown. @param {string} resource @param {number} value */
export function unitOf(resource, value) {
  return isSize(resource) && value >= 1
    ? 1024 ** Math.min(5, Math.floor(Math.log2(value) / 10))
    : 1;
}

/** "2", "4 GiB". @param {string} resource @param {number} [value] */
export function amount(resource, value = 0) {
  if (!isSize(resource)) return count(value);
  const unit = unitOf(resource, value);
  return `${count(value / unit, 2)} ${BINARY_UNITS[Math.log2(unit) / 10]}`;
}

/** "2 cpu, 4 GiB memory", without the zeros. @param {Amounts} all */
export function amounts(all) {
  const present = Object.entries(all).filter(([, value]) => value > 0);
  return present.map(([resource, value]) => `${amount(resource, value)} ${resource}`).join(", ");
}

/** "40ms", "4.1s", "3h 5m". @param {number} seconds */
export function elapsed(seconds) {
  if (seconds <= 0) return "0s";
  if (seconds < 0.001) return `${count(seconds * 1e6, 1)}µs`;
  if (seconds < 1) return `${count(seconds * 1000, seconds < 0.01 ? 1 : 0)}ms`;
  if (seconds < 60) return `${Math.floor(seconds * 10) / 10}s`;
  const at = TIME_UNITS.findIndex(([, unit]) => seconds >= unit);
  const [[name, unit], [nextName, nextUnit]] = TIME_UNITS.slice(at);
  const rest = Math.floor((seconds % unit) / nextUnit);
  return `${Math.floor(seconds / unit)}${name}${rest ? ` ${rest}${nextName}` : ""}`;
}

/** In whole seconds, for figures that keep changing. @param {number} seconds */
export function roughly(seconds) {
  return elapsed(seconds < 1 ? Math.round(seconds * 1000) / 1000 : Math.floor(seconds));
}

/** Seconds since the epoch, or into a simulation. @param {string | number} moment */
export function secondsOf(moment) {
  return typeof moment === "number" ? moment : Date.parse(moment) / 1000;
}

/** The local time, with the date unless it is today's. @param {number} seconds */
export function clock(seconds) {
  const time = new Date(seconds * 1000);
  const two = (/** @type {number} */ part) => `${part}`.padStart(2, "0");
  const day = `${time.getFullYear()}-${two(time.getMonth() + 1)}-${two(time.getDate())} `;
  const isToday = time.toDateString() === new Date().toDateString();
  return (
    (isToday ? "" : day) +
    [time.getHours(), time.getMinutes(), time.getSeconds()].map(two).join(":")
  );
}

/** @param {string} path */
export function shortQueue(path) {
  return path.replace(/^root\./, "");
}

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  return `${whole > 0 ? Math.max(0, Math.min(100, (100 * part) / whole)).toFixed(2) : 0}%`;
}

/** @param {string} path */
export function lastPart(path) {
  return path.slice(path.lastIndexOf(".") + 1);
}

/** Empty for `root`. @param {string} path */
export function parentOf(path) {
  return path.slice(0, Math.max(0, path.lastIndexOf(".")));
}
