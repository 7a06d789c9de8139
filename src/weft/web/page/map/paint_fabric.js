/** @import { Strand } from "../layout/geometry.js" */
/** @import { Scene } from "../layout/scene.js" */
/** @import { Colouring } from "./colouring.js" */
/** @import { Pen } from "./pen.js" */
import { CELL, contains, mayCross } from "../layout/geometry.js";

const FAINTEST = 0.13;
const MOST_UNSAMPLED = 3000;
const GOLDEN = 0.618034;

/**
 * Returns how many things it drew.
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Colouring} colouring
 */
export function paintFabric(pen, scene, colouring) {
  const { scale } = pen.camera;
  pen.use("card");
  for (const { left, top, right, bottom, radius } of scene.plan.cards) {
    const centre = { x: (left + right) / 2, y: (top + bottom) / 2 };
    pen.block(centre, (right - left) * scale, (bottom - top) * scale, radius * scale);
  }
  let drawn = 0;
  colouring.strands.forEach((strands, level) => {
    const { colour, thread = colour } = colouring.levels[level];
    pen.use(thread);
    const share = level === 0 ? 1 : strands.length / scene.plan.strands.length;
    const bold = level > 0 && strands.length <= 400 && (level > 1 || share < 0.1);
    drawn += bold ? paintBold(pen, strands) : paintCrowd(pen, strands, share / (1 + level / 2));
  });
  drawn += paintCells(pen, scene, colouring);
  paintSwitches(pen, scene, scene.plan.boxes.keys());
  return drawn;
}

/**
 * @param {Pen} pen
 * @param {Strand[]} strands
 */
function paintBold(pen, strands) {
  const width = strands.length > 40 ? 1.2 : 2;
  for (const { curve } of strands) if (mayCross(curve, pen.view)) pen.curve(curve, width);
  return strands.length;
}

/**
 * The more lines share a pixel, the fainter each is. Beyond the faintest, an even sample stands
 * for them all, so the work is bounded by the size of the screen and not by that of the fabric.
 * @param {Pen} pen
 * @param {Strand[]} strands
 * @param {number} share
 */
function paintCrowd(pen, strands, share) {
  let drawn = 0;
  strands.forEach(({ curve, crowd }, index) => {
    const alpha = (0.16 * pen.camera.scale) / (crowd * share);
    if (strands.length > MOST_UNSAMPLED && (index * GOLDEN) % 1 > alpha / FAINTEST) return;
    if (!mayCross(curve, pen.view)) return;
    pen.context.globalAlpha = Math.min(0.7, Math.max(FAINTEST, alpha));
    // Lines of one device pixel are drawn many times faster than wider ones.
    pen.curve(curve, alpha > 4 ? 1.5 : 1 / devicePixelRatio);
    drawn++;
  });
  return drawn;
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Colouring} colouring
 */
function paintCells(pen, scene, colouring) {
  const side = CELL * pen.camera.scale;
  let drawn = 0;
  colouring.cells.forEach((cells, level) => {
    pen.use(colouring.levels[level].colour);
    const least = level > 0 && cells.length * 20 < scene.cells.length ? 3 : 0;
    for (const cell of cells) {
      if (!contains(pen.view, cell, CELL)) continue;
      pen.cell(cell, least);
      drawn++;
    }
  });
  if (side >= 17) {
    pen.use("ground");
    pen.font(side * 0.42, 600);
    for (const cell of scene.cells.filter((each) => contains(pen.view, each, CELL))) {
      const { x, y } = pen.camera.toScreen(cell);
      pen.context.fillText(`${scene.fabric.links[cell.link].aPort}`, x, y + side * 0.03);
    }
  }
  return drawn / 4;
}

/**
 * @param {Pen} pen
 * @param {Scene} scene
 * @param {Iterable<number>} vertices
 */
export function paintSwitches(pen, { fabric, graph, plan: { boxes } }, vertices, usual = "switch") {
  const shown = [...vertices].filter((v) => contains(pen.view, boxes[v], boxes[v].w + boxes[v].h));
  /** @param {number} vertex */
  const stateOf = (vertex) => fabric.nodes[graph.nodes[vertex]].state;
  for (const vertex of shown) {
    const state = stateOf(vertex);
    pen.use(state === "up" ? usual : ["down", "drained"].includes(state) ? state : "unused");
    pen.box(boxes[vertex], state === "up" ? 0 : 3);
  }
  for (const vertex of shown) {
    pen.use(usual === "switch" && stateOf(vertex) === "up" ? "on-switch" : "ground");
    pen.name(boxes[vertex], graph.names[vertex]);
  }
}
