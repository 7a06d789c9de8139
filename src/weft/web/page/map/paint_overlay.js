// What lies over the fabric: the selection or route, the marks of findings, and the captions.

/** @import { Parts } from "../fabric.js" */
/** @import { Point, Rect } from "../layout/geometry.js" */
/** @import { Scene } from "../layout/scene.js" */
/** @import { Colouring } from "./colouring.js" */
/** @import { Pen } from "./pen.js" */
import { shortName } from "../fabric.js";
import { CELL, bow, contains } from "../layout/geometry.js";
import { paintSwitches } from "./paint_fabric.js";
import { shorten } from "./pen.js";

/** @typedef {{point: Point, severity: string, parts: Parts}} Mark */

export const MARK_RADIUS = 9;
const MOST_TAGS = 12;

/** @param {Pen} pen */
export function paintVeil(pen) {
  pen.use("ground", 0.55);
  pen.context.fillRect(0, 0, pen.camera.width, pen.camera.height);
}

/**
 * Brings out some nodes with all their cables, and some cables with their ends.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Colouring} colouring
 * @param {Parts} parts
 */
export function paintParts(pen, scene, colouring, parts) {
  const { fabric, graph } = scene;
  const few = parts.nodes.length <= MOST_TAGS;
  const cabled = parts.nodes.filter((node) => few || graph.vertexOf[node] < 0);
  const links = [...parts.links, ...cabled.flatMap((node) => fabric.nodes[node].links)];
  const width = links.length > MOST_TAGS ? 1.3 : 2.6;
  /** @param {number} link */
  const useColourOf = (link) =>
    pen.use(colouring.ofLink[link] > 0 ? colouring.levels[colouring.ofLink[link]].colour : "focus");
  links.sort((a, b) => colouring.ofLink[a] - colouring.ofLink[b]);
  for (const link of links) {
    useColourOf(link);
    for (const { curve } of scene.strandsOf(link)) pen.curve(curve, width);
    const cell = scene.cells[scene.cellOfLink[link]];
    if (!cell) continue;
    if (links.length <= MOST_TAGS) {
      pen.curve(bow(scene.plan.boxes[graph.vertexOf[fabric.links[link].a]], cell, 0), width * 0.7);
    }
    pen.cell(cell, links.length <= MOST_TAGS ? 7 : 0);
  }
  /** @param {number[]} nodes */
  const vertices = (nodes) =>
    new Set(nodes.map((node) => graph.vertexOf[node]).filter((v) => v >= 0));
  paintSwitches(pen, scene, vertices(endsOf(scene, links)));
  paintSwitches(pen, scene, vertices([...parts.nodes, ...endsOf(scene, parts.links)]), "focus");
}

/** @type {(scene: Scene, links: number[]) => number[]} */
const endsOf = ({ fabric }, links) =>
  links.flatMap((link) => [fabric.links[link].a, fabric.links[link].b]);

/**
 * Names the nodes, at a size that can be read at any zoom.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Parts} parts
 */
export function paintTags(pen, scene, parts) {
  const nodes = scene.locate(parts);
  if (nodes.size > MOST_TAGS) return;
  const { context, camera } = pen;
  /** @type {Rect[]} */
  const taken = [];
  pen.font(12, 600);
  for (const [point, node] of nodes) {
    if (!contains(pen.view, point)) continue;
    const box = scene.plan.boxes[scene.graph.vertexOf[node]];
    if (box && Math.min(box.w, box.h) * camera.scale > 18) continue; // it bears its name
    const text = shorten(shortName(scene.fabric.nodes[node].name), 40);
    const width = context.measureText(text).width + 14;
    const { x, y } = camera.toScreen(point);
    const clear = ((box?.w ?? CELL) * camera.scale) / 2 + 12;
    const left = x + clear + width < camera.width ? x + clear : x - clear - width;
    let top = y - 11;
    const aside = y > camera.height - 60 ? -8 : 8; // away from the lower edge
    while (
      taken.some(
        (r) => left < r.right && left + width > r.left && top < r.bottom && top + 22 > r.top,
      )
    )
      top += aside;
    taken.push({ left, top, right: left + width, bottom: top + 24 });
    pen.use("text", 0.94);
    context.beginPath();
    context.roundRect(left, top, width, 22, 5);
    context.fill();
    pen.use("ground");
    context.fillText(text, left + width / 2, top + 11.5);
  }
}

/**
 * Rings that keep their size, so that one bad cable among a hundred thousand shows.
 * @param {Pen} pen
 * @param {Mark[]} marks The worst first.
 */
export function paintMarks(pen, marks) {
  const radius = marks.length > 60 ? MARK_RADIUS / 2 : MARK_RADIUS;
  pen.context.lineWidth = radius / 4.5;
  for (const { point, severity } of [...marks].reverse()) {
    const colour = severity === "error" ? "down" : "slow";
    pen.use(colour, 0.2);
    pen.circle(point, radius * 1.7);
    pen.context.fill();
    pen.use(colour);
    pen.circle(point, radius);
    pen.context.stroke();
  }
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 */
export function paintCaptions(pen, { plan, bounds }) {
  const { context, camera } = pen;
  pen.use("faint");
  pen.font(10.5, 600);
  context.textAlign = "right";
  for (const caption of plan.captions) {
    const { x, y } = camera.toScreen({ x: bounds.left, y: caption.y });
    context.fillText(caption.text.toUpperCase(), x - 10, y);
  }
  context.textAlign = "center";
}
