// For the benchmark: opens each address several times with an empty cache, and prints as JSON the
// milliseconds from the start of each load until the view is first painted, and until it is whole.

import { launch } from "./browser.js";

const LOADS = 5;

function watchLoad() {
  /** @param {() => unknown} holds @returns {Promise<number>} */
  const paintedOnce = (holds) =>
    new Promise((resolve) => {
      const observer = new MutationObserver(() => {
        if (!holds()) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
      });
      observer.observe(document, { subtree: true, childList: true, attributes: true });
    });
  const isShown = () => document.querySelector("h1");
  const isWhole = () => isShown() && !document.querySelector("[aria-busy]");
  Object.assign(window, { loaded: Promise.all([isShown, isWhole].map(paintedOnce)) });
}

const browser = await launch();
const page = await browser.newPage();
const devtools = await page.context().newCDPSession(page);
await page.addInitScript(watchLoad);
const times = [];
for (const address of process.argv.slice(2)) {
  const loads = [];
  while (loads.length < LOADS) {
    await devtools.send("Network.clearBrowserCache");
    await page.goto(address, { waitUntil: "commit" });
    loads.push(await page.evaluate("loaded"));
    if ((await page.title()).startsWith("Nothing")) throw new Error(await page.innerText("main"));
  }
  times.push(loads);
}
await browser.close();
console.log(JSON.stringify(times));
