// Keeps a view up to date at little cost: it is drawn again only after the daemon has recorded
// something, and never so often that the daemon spends more than a twentieth of its time on it.

import { Refusal, get } from "./api.js";
import { secondsOf } from "./format.js";

const LEAST_PAUSE_MS = 1000;
const REST_TO_WORK = 20;
const RETRY_MS = 3000;

/** @param {AbortSignal} signal @param {number} milliseconds */
function sleep(signal, milliseconds) {
  return new Promise((resolve) => {
    const wake = () => (signal.removeEventListener("abort", wake), resolve(null));
    signal.addEventListener("abort", wake);
    setTimeout(wake, milliseconds);
  });
}

/**
 * Runs until `signal` is aborted.
 * @param {AbortSignal} signal
 * @param {(pulse: {seq: number, now: number}) => Promise<number | undefined>} draw
 *   gives the milliseconds after which it is stale even with no event
 * @param {(error: Error | null) => void} report
 */
export async function keepLive(signal, draw, report) {
  /** @type {import("./api.js").Query} */
  let known = {};
  while (!signal.aborted) {
    try {
      const { seq, time } = await get(signal, "changes", known);
      const began = performance.now();
      const staleAfter = await draw({ seq, now: secondsOf(time) }).catch((error) => {
        // A job that is not there yet may be there after the next event.
        if (!(error instanceof Refusal)) throw error;
        report(error);
        return undefined;
      });
      report(null);
      // The first drawing also reads the past, which later ones do not.
      const work = "after_seq" in known ? performance.now() - began : 0;
      const pause = Math.max(LEAST_PAUSE_MS, work * REST_TO_WORK);
      known = {
        after_seq: seq,
        wait_ms: staleAfter && Math.max(0, Math.round(staleAfter - pause)),
      };
      await sleep(signal, pause);
    } catch (error) {
      if (signal.aborted) return;
      report(/** @type {Error} */ (error));
      known = {};
      await sleep(signal, RETRY_MS);
    }
  }
}
