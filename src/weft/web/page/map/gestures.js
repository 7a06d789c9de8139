/** @import { Parts } from "../fabric.js" */
/** @import { Point } from "../layout/geometry.js" */
/** @import { MapView } from "./map_view.js" */

const CLICK_SLACK = 4;
const KEY_PAN = 120;

/** @type {Record<string, Point | undefined>} */
const ARROWS = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

/**
 * @typedef {object} Reactions
 * @property {(parts: Parts | undefined) => void} onPick
 * @property {(parts: Parts) => void} onWalk An arrow key has led to a switch.
 * @property {(parts: Parts | undefined, pixel: Point) => void} onHover
 */

/**
 * Mouse, touch and arrow keys on the map.
 * @param {MapView} map
 * @param {Reactions} reactions
 */
export function watchGestures(map, { onPick, onWalk, onHover }) {
  const { element } = map;
  /** @type {Map<number, Point>} */
  const pressed = new Map();
  let travelled = 0;
  /** @param {MouseEvent} event */
  const pixelOf = ({ clientX, clientY }) => {
    const { left, top } = element.getBoundingClientRect();
    return { x: clientX - left, y: clientY - top };
  };

  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    if (pressed.size === 0) travelled = 0;
    pressed.set(event.pointerId, pixelOf(event));
    element.setPointerCapture(event.pointerId);
  });
  element.addEventListener("pointermove", (event) => {
    const [from, to] = [pressed.get(event.pointerId), pixelOf(event)];
    onHover(from ? undefined : map.pick(to), to);
    if (!from) return;
    pressed.set(event.pointerId, to);
    travelled += Math.hypot(to.x - from.x, to.y - from.y);
    if (travelled > CLICK_SLACK)
      drag(
        map,
        from,
        to,
        [...pressed.values()].find((p) => p !== to),
      );
  });
  element.addEventListener("pointerup", (event) => {
    if (pressed.delete(event.pointerId) && travelled <= CLICK_SLACK)
      onPick(map.pick(pixelOf(event)));
  });
  element.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  element.addEventListener("pointerleave", (event) => onHover(undefined, pixelOf(event)));
  element.addEventListener("dblclick", (event) => map.zoom(2, pixelOf(event)));
  element.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      // A pinch on a touch pad comes as small steps with Ctrl.
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
      map.zoom(Math.exp(-pixels / 400), pixelOf(event));
      onHover(undefined, pixelOf(event));
    },
    { passive: false },
  );
  element.addEventListener("keydown", (event) => {
    const direction = ARROWS[event.key];
    if (!direction || event.altKey) return;
    event.preventDefault();
    if (event.shiftKey) return map.pan(-direction.x * KEY_PAN, -direction.y * KEY_PAN);
    const node = map.switchToward(direction);
    if (node === undefined) return;
    const parts = { nodes: [node], links: [] };
    onWalk(parts);
    map.follow(parts);
  });
}

/**
 * @param {MapView} map
 * @param {Point} from
 * @param {Point} to
 * @param {Point | undefined} other A second finger, which makes it a pinch.
 */
function drag(map, from, to, other) {
  if (!other) return map.pan(to.x - from.x, to.y - from.y);
  const [before, after] = [from, to].map(({ x, y }) => Math.hypot(x - other.x, y - other.y) || 1);
  map.zoom(after / before, other);
}
