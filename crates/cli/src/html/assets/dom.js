// Building the document. Text only ever enters it as text nodes and attribute values.

/** @typedef {Node | string | null | false} Child */
/** @typedef {Record<string, string | number | null>} Attributes */

/**
 * Spells out what would be invisible, or would reorder the line.
 * @param {string} text
 */
function printable(text) {
  const hidden = /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
  return text.replace(hidden, (symbol) => `\\u${symbol.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes Those that are null are left out.
 * @param {(Child | Child[])[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null) element.setAttribute(name, printable(String(value)));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {(Child | Child[])[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of children.flat()) {
    if (child) parent.append(typeof child === "string" ? printable(child) : child);
  }
  return parent;
}

/** @param {number} number */
export function figure(number) {
  return number.toLocaleString("en");
}

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * @param {number} number
 * @param {number} least
 * @param {number} most
 */
export function clamp(number, least, most) {
  return Math.max(least, Math.min(most, number));
}

/**
 * A list that is drawn a batch at a time, however long it is.
 * @template Item
 * @param {string} className
 * @param {Item[]} items
 * @param {(item: Item) => Child | Child[]} draw
 * @param {number} first How many to draw at first.
 */
export function batchedList(className, items, draw, first = 50) {
  const batch = 50;
  const list = el("ul", { class: className });
  const more = el("button", { type: "button", class: "more" });
  const extend = () => {
    const start = list.children.length;
    const added = items
      .slice(start, start > 0 ? start + batch : first)
      .map((item) => el("li", { tabindex: -1 }, draw(item)));
    list.append(...added);
    more.hidden = list.children.length === items.length;
    fill(more, `Show more (${figure(items.length - list.children.length)} left)`);
    return added[0];
  };
  more.addEventListener("click", () => extend()?.focus());
  extend();
  return el("div", {}, list, more);
}

/**
 * @param {[string, string][]} keys
 */
export function keyHints(keys) {
  return el(
    "p",
    { class: "keys" },
    keys.map(([key, job]) => el("span", {}, el("kbd", {}, key), job)),
  );
}

/** @param {KeyboardEvent} event */
export function isBrowserShortcut(event) {
  return event.altKey || event.ctrlKey || event.metaKey;
}
