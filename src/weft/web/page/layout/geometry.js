/** @import { Graph } from "./graph.js" */
import { largest, quantile } from "./graph.js";

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {{left: number, top: number, right: number, bottom: number}} Rect
 * @typedef {Point & {w: number, h: number, side: number}} Box A switch, by its centre. Its hosts
 *   are below it if `side` is 1, and above if it is -1.
 * @typedef {number[]} Curve The four points of a cubic Bézier curve: x, y, x, y...
 * @typedef {{curve: Curve, crowd: number, links: number[]}} Strand One line on the map, and the
 *   cables that run along it. `crowd` is the number of lines like it in a unit of width.
 * @typedef {object} Plan What a layout decides.
 * @property {string} shape
 * @property {Box[]} boxes By vertex.
 * @property {Strand[]} strands
 * @property {(Rect & {radius: number})[]} cards Backdrops of switches that belong together.
 * @property {{text: string, y: number}[]} captions
 */

/** The short side of a switch, and the side of a host's cell. */
export const THICKNESS = 0.8;
export const CELL = 0.4;

/**
 * The long side of a switch: room for most names, and a whole number of cells.
 * @param {Graph} graph
 */
export function boxLength({ names }) {
  const letters = quantile(
    names.map((name) => name.length),
    0.9,
  );
  return CELL * Math.ceil(1.2 + 0.56 * Math.min(Math.max(letters, 4), 22));
}

/** @param {number} width */
export const cellColumns = (width) => Math.max(1, Math.floor(width / CELL + 0.01));

/**
 * The room that the hosts of the fullest switch take.
 * @param {Graph} graph
 * @param {number} width
 */
export function cellsHeight({ hostLinks }, width) {
  const rows = Math.ceil(largest(hostLinks.map((links) => links.length)) / cellColumns(width));
  return CELL * (rows + 0.5);
}

/**
 * @param {Box} box
 * @param {number} index
 * @param {number} count
 * @returns {Point}
 */
export function cellCentre(box, index, count) {
  const columns = Math.min(cellColumns(box.w), count);
  return {
    x: box.x + CELL * ((index % columns) - (columns - 1) / 2),
    y: box.y + box.side * (box.h / 2 + CELL * (Math.floor(index / columns) + 0.8)),
  };
}

/**
 * Leaves and arrives upright.
 * @param {Point} from
 * @param {Point} to
 */
export function sweep(from, to) {
  const middle = (from.y + to.y) / 2;
  return [from.x, from.y, from.x, middle, to.x, middle, to.x, to.y];
}

/**
 * Bulges sideways by a share of its length. From a point to itself, it is a small loop.
 * @param {Point} from
 * @param {Point} to
 * @param {number} bulge
 */
export function bow(from, to, bulge) {
  const { x, y } = from;
  const [dx, dy] = [to.x - x, to.y - y];
  if (dx === 0 && dy === 0) return [x, y, x - 1.5, y - 2, x + 1.5, y - 2, x, y];
  const [outX, outY] = [x + dy * bulge, y - dx * bulge];
  return [x, y, outX + dx / 4, outY + dy / 4, outX + dx * 0.75, outY + dy * 0.75, to.x, to.y];
}

/**
 * @param {Curve} curve
 * @param {number} t
 * @returns {Point}
 */
export function pointOn(curve, t) {
  const s = 1 - t;
  const [a, b, c, d] = [s * s * s, 3 * s * s * t, 3 * s * t * t, t * t * t];
  return {
    x: a * curve[0] + b * curve[2] + c * curve[4] + d * curve[6],
    y: a * curve[1] + b * curve[3] + c * curve[5] + d * curve[7],
  };
}

/**
 * Whether the curve's control points reach the rectangle; if not, the curve does not.
 * @param {Curve} c
 * @param {Rect} rect
 */
export function mayCross(c, rect) {
  return (
    Math.max(c[0], c[2], c[4], c[6]) >= rect.left &&
    Math.min(c[0], c[2], c[4], c[6]) <= rect.right &&
    Math.max(c[1], c[3], c[5], c[7]) >= rect.top &&
    Math.min(c[1], c[3], c[5], c[7]) <= rect.bottom
  );
}

/**
 * @param {(Point & {w?: number, h?: number})[]} things
 * @returns {Rect}
 */
export function boundsOf(things, margin = 0) {
  const rect = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const { x, y, w = 0, h = 0 } of things) {
    rect.left = Math.min(rect.left, x - w / 2 - margin);
    rect.right = Math.max(rect.right, x + w / 2 + margin);
    rect.top = Math.min(rect.top, y - h / 2 - margin);
    rect.bottom = Math.max(rect.bottom, y + h / 2 + margin);
  }
  return rect;
}

/**
 * @param {Rect} rect
 * @param {Point} point
 */
export function contains(rect, { x, y }, margin = 0) {
  return (
    x >= rect.left - margin &&
    x <= rect.right + margin &&
    y >= rect.top - margin &&
    y <= rect.bottom + margin
  );
}
