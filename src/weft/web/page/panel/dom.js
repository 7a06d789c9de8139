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

/** @param {() => void} close */
export function closeButton(close) {
  return Object.assign(button("icon", close, "×"), { ariaLabel: "Close" });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Tells an element from its siblings, so that `refill` keeps it when they come and go.
 * @param {string} key
 * @param {HTMLElement} element
 */
export function keyed(key, element) {
  element.dataset.key = key;
  return element;
}

/**
 * An element of SVG.
 * @param {"svg" | "path"} tag
 * @param {Record<string, string>} attributes
 * @param {Node[]} children
 */
export function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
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
    value ? [keyed(term, make("dt", "", term)), keyed(term, make("dd", "", value))] : [],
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
