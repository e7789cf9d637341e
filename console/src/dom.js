// Builds elements and brings a page up to date. A string only ever becomes a text node.

/** @typedef {Node | string | number | false | null | undefined | Children} Child */
/** @typedef {{[at: number]: Child, length: number}} Children an array, in the one form that may nest */
/** @typedef {string | number | boolean | null | undefined} Value */
/** @typedef {{[name: string]: Value | Record<string, Value>}} Attributes */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} element @param {Attributes} attributes @param {Child[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value == null || value === false) continue;
    if (typeof value !== "object") element.setAttribute(name, value === true ? "" : String(value));
    // The content security policy allows no style attribute, so styles are set one by one.
    else for (const [key, part] of Object.entries(value)) element.style.setProperty(key, `${part}`);
  }
  append(element, children);
  return element;
}

/** Spells out the characters that cannot be seen, or that reorder the text around them. @param {string} text */
function printable(text) {
  return text.replace(
    /(?!\s)[\p{Cc}\p{Bidi_Control}]/gu,
    (it) => `\\u{${it.charCodeAt(0).toString(16)}}`,
  );
}

/** @param {Element} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child != null && child !== false)
    parent.append(child instanceof Node ? child : printable(`${child}`));
}

/**
 * @param {string} selector a tag and its classes, such as `p.note`
 * @param {Attributes} attributes @param {Child[]} children
 */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Gives `shown` the children of `fresh` by changing only what differs, so that focus, selection and
 * what is being typed survive. A child with a `data-key` follows its key when it moves.
 * @param {Element} shown @param {Element} fresh
 */
export function patch(shown, fresh) {
  const keyed = new Map([...shown.children].map((child) => [keyOf(child), child]));
  const wanted = [...fresh.childNodes];
  const keys = new Set(wanted.map(keyOf));
  for (const child of [...shown.children])
    if (keyOf(child) && !keys.has(keyOf(child))) child.remove();
  wanted.forEach((child, at) => {
    const here = shown.childNodes[at] ?? null;
    const old = keyOf(child) ? keyed.get(keyOf(child)) : here && !keyOf(here) ? here : null;
    const kept = old?.nodeName === child.nodeName ? old : child;
    if (kept !== here && old && old === here) here.replaceWith(kept);
    else if (kept !== here) shown.insertBefore(kept, here);
    if (kept !== child) update(kept, child);
  });
  while (shown.childNodes.length > wanted.length) shown.lastChild?.remove();
}

/** @param {Node} node */
function keyOf(node) {
  return node instanceof Element ? node.getAttribute("data-key") : null;
}

/** @param {Node} shown @param {Node} fresh */
function update(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!isStyled(shown) || !isStyled(fresh)) {
    shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of shown.getAttributeNames())
    if (!fresh.hasAttribute(name)) shown.removeAttribute(name);
  for (const { name, value } of fresh.attributes) {
    if (shown.getAttribute(name) === value) continue;
    if (name === "style") shown.style.cssText = value;
    else shown.setAttribute(name, value);
  }
  patch(shown, fresh);
}

/** @param {Node} node */
function isStyled(node) {
  return node instanceof HTMLElement || node instanceof SVGElement;
}
