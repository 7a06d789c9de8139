// Text from the fabric enters the document only through here, and only as text nodes.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {Child[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
const present = (children) => children.flatMap((child) => (child ? [child] : []));

/**
 * @param {string} className
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(className, action, ...children) {
  const element = make("button", className, ...children);
  element.type = "button";
  element.onclick = action;
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Replaces the content, without disturbing one who is reading it, selecting it or tabbing in it.
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function refill(parent, ...children) {
  const fresh = make("div", "", ...children);
  const [before, after] = [parent, fresh].map((each) => [...each.querySelectorAll("button")]);
  const same =
    parent.childNodes.length === fresh.childNodes.length &&
    [...fresh.childNodes].every((node, index) => node.isEqualNode(parent.childNodes[index]));
  if (same) return before.forEach((old, index) => (old.onclick = after[index].onclick));
  const focused = before.findIndex((each) => each === document.activeElement);
  parent.replaceChildren(...fresh.childNodes);
  if (focused < 0) return;
  const twin = after.find((each) => each.textContent === before[focused].textContent);
  (twin ?? after[Math.min(focused, after.length - 1)])?.focus({ preventScroll: true });
}

/** @param {string} colour A property of theme.css. */
export function dot(colour) {
  const element = make("span", "dot");
  element.style.background = `var(--${colour}, var(--unused))`;
  return element;
}

/** @param {[string, Child][]} rows Those without a value are left out. */
export function facts(rows) {
  const pairs = rows.flatMap(([term, value]) =>
    value ? [make("dt", "", term), make("dd", "", value)] : [],
  );
  return make("dl", "facts", ...pairs);
}

/** @param {number} value */
export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 1 });

/** @param {number} share */
export const percent = (share) =>
  share > 0 && share < 0.01 ? "<1%" : `${Math.round(share * 100)}%`;

/** @type {(count: number, one: string, many?: string) => string} */
export const countOf = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

const TIME = new Intl.DateTimeFormat([], { timeStyle: "medium" });
const DATE_AND_TIME = new Intl.DateTimeFormat([], { dateStyle: "medium", timeStyle: "short" });

/** @param {number} seconds */
export function clock(seconds) {
  const date = new Date(seconds * 1000);
  return (date.toDateString() === new Date().toDateString() ? TIME : DATE_AND_TIME).format(date);
}
