// Reads the daemon's API.

/** @typedef {Record<string, string | number | null | undefined>} Query */

/** The daemon answered, and said no. */
export class Refusal extends Error {}

/** A path with those parameters that have a value. @param {string} path @param {Query} query */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "");
  return given.length
    ? `${path}?${new URLSearchParams(given.map(([key, value]) => [key, `${value}`]))}`
    : path;
}

/** @param {AbortSignal} signal @param {string} path @param {Query} query */
export async function getText(signal, path, query = {}) {
  const reply = await fetch(withQuery(path.startsWith("/") ? path : `/api/v1/${path}`, query), {
    signal,
    cache: "no-store",
  });
  const text = await reply.text();
  if (reply.ok) return text;
  const isJson = reply.headers.get("content-type")?.includes("json");
  const message = isJson ? JSON.parse(text).error : text || reply.statusText;
  throw reply.status < 500 && reply.status !== 429 ? new Refusal(message) : new Error(message);
}

/** @param {AbortSignal} signal @param {string} path @param {Query} query @returns {Promise<any>} */
export async function get(signal, path, query = {}) {
  return JSON.parse(await getText(signal, path, query));
}
