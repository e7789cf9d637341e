// Shortcuts, and the theme. Tab and Enter reach everything without them.

const THEME = "allot-theme";

/** @param {string} selector */
const all = (selector) => /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** Moves the focus to the next or the previous row. @param {number} step */
function moveRow(step) {
  const rows = all("main tbody tr:has(a[href])");
  const at = rows.findIndex((row) => row.contains(document.activeElement));
  /** @type {HTMLElement | null | undefined} */ (
    rows[Math.max(0, at + step)]?.querySelector("a[href]:not(.fold)")
  )?.focus();
}

function switchTheme() {
  const root = document.documentElement;
  const preferred = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const theme = (root.dataset.theme || preferred) === "dark" ? "light" : "dark";
  // Switching back to the system's theme follows the system again.
  localStorage.setItem(THEME, (root.dataset.theme = theme === preferred ? "" : theme));
}

/** @param {() => void} togglePause */
export function handleKeys(togglePause) {
  const help = /** @type {HTMLDialogElement} */ (document.querySelector("dialog"));
  /** @type {Record<string, () => void>} */
  const actions = {
    ...Object.fromEntries(all("#sections a").map((tab, at) => [at + 1, () => tab.click()])),
    "/": () => all("main input")[0]?.focus(),
    j: () => moveRow(1),
    k: () => moveRow(-1),
    p: togglePause,
    t: switchTheme,
    "?": () => help.showModal(),
  };
  document.addEventListener("keydown", (event) => {
    if (event.target instanceof HTMLInputElement) {
      if (event.key !== "Escape") return;
      event.target.blur();
    } else if (event.ctrlKey || event.metaKey || event.altKey || help.open || !actions[event.key])
      return;
    else actions[event.key]();
    event.preventDefault();
  });
  document.querySelector("#theme")?.addEventListener("click", switchTheme);
  document.querySelector("#help")?.addEventListener("click", actions["?"]);
  document.documentElement.dataset.theme = localStorage.getItem(THEME) ?? "";
}
