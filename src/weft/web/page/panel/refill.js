// Brings what is shown up to date in place, for one who is reading, selecting or tabbing in it.

/** @import { Child } from "./dom.js" */
import { make } from "./dom.js";

/**
 * @param {HTMLElement} parent
 * @param {Child[]} children
 */
export function refill(parent, ...children) {
  const restorers = [holdFocus(parent), holdSelection(parent)];
  patchChildren(parent, make("div", "", ...children));
  for (const restore of restorers) restore?.();
}

/** @param {Node} node */
const identityOf = (node) =>
  node instanceof HTMLElement
    ? `${node.nodeName}.${node.className}#${node.dataset.key}`
    : node.nodeName;

/**
 * @param {Node} parent
 * @param {Node} model
 */
function patchChildren(parent, model) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const child of parent.childNodes) {
    const alike = spare.get(identityOf(child));
    if (alike) alike.push(child);
    else spare.set(identityOf(child), [child]);
  }
  const wanted = [...model.childNodes].map((fresh) => {
    const old = spare.get(identityOf(fresh))?.shift();
    if (old) patch(old, fresh);
    return old ?? fresh;
  });
  for (const child of [...spare.values()].flat()) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function patch(old, fresh) {
  if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  if (!(old instanceof Element && fresh instanceof Element)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The content security policy forbids setting a style as an attribute.
    else if (name === "style" && old instanceof HTMLElement) old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  if (old instanceof HTMLElement && fresh instanceof HTMLElement) old.onclick = fresh.onclick;
  patchChildren(old, fresh);
}

/**
 * If the focused button goes, the one in its place takes over.
 * @param {HTMLElement} parent
 */
function holdFocus(parent) {
  const buttons = () => [...parent.querySelectorAll("button")];
  const index = buttons().findIndex((each) => each === document.activeElement);
  if (index < 0) return undefined;
  const focused = buttons()[index];
  return () => {
    const heir = focused.isConnected ? focused : (buttons()[index] ?? buttons().pop());
    heir?.focus({ preventScroll: true });
  };
}

/**
 * A text that changes, such as a counter, would lose the end of a selection that lies in it.
 * @param {HTMLElement} parent
 */
function holdSelection(parent) {
  const selection = getSelection();
  if (!selection?.anchorNode || !selection.focusNode || selection.isCollapsed) return undefined;
  const ends = [
    { node: selection.anchorNode, offset: selection.anchorOffset },
    { node: selection.focusNode, offset: selection.focusOffset },
  ].map((end) => ({ ...end, text: end.node.nodeValue }));
  if (!ends.some(({ node }) => parent.contains(node))) return undefined;
  return () => {
    if (ends.every(({ node, text }) => node.nodeValue === text)) return;
    if (ends.some(({ node }) => !node.isConnected)) return;
    const [anchor, focus] = ends.map(({ node, offset, text }) => {
      if (!(node instanceof Text)) return Math.min(offset, node.childNodes.length);
      return offset === text?.length ? node.length : Math.min(offset, node.length);
    });
    selection.setBaseAndExtent(ends[0].node, anchor, ends[1].node, focus);
  };
}
