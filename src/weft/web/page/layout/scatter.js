// Any other fabric: a honeycomb in which each switch sits near those that it is cabled to.

/** @import { Graph } from "./graph.js" */
/** @import { Plan, Point } from "./geometry.js" */
import { THICKNESS, bow, boxLength, cellsHeight } from "./geometry.js";
import { breadthFirst, largest, sum } from "./graph.js";

const ROUNDS = 30;

/**
 * @param {Graph} graph
 * @param {number} aspect
 * @returns {Plan}
 */
export function layOutScatter(graph, aspect) {
  const w = boxLength(graph);
  const step = { x: w + 2, y: THICKNESS + cellsHeight(graph, w) + 2.4 };
  const rows = Math.ceil(Math.sqrt((graph.nodes.length * step.x) / (step.y * aspect)));
  let points = spreadOut(firstGuess(graph.neighbours), rows, step);
  for (let round = 0; round < ROUNDS; round++) {
    const pulled = graph.neighbours.map((others, v) => {
      const near = [v, ...others].map((other) => points[other]);
      return {
        x: sum(near.map((p) => p.x)) / near.length,
        y: sum(near.map((p) => p.y)) / near.length,
      };
    });
    points = spreadOut(pulled, rows, step);
  }
  const boxes = points.map((point) => ({ ...point, w, h: THICKNESS, side: 1 }));
  const lengths = graph.edges.map(({ u, v }) =>
    Math.hypot(boxes[u].x - boxes[v].x, boxes[u].y - boxes[v].y),
  );
  const crowd = (1.5 * sum(lengths)) / (boxes.length * step.x * step.y);
  // Bowed, so that a cable does not seem to end at a switch that it only passes.
  const strands = graph.edges.map(({ u, v, links }) => ({
    curve: bow(boxes[u], boxes[v], 0.14),
    crowd,
    links,
  }));
  return { shape: "scatter", boxes, strands, cards: [], captions: [] };
}

/**
 * Places switches by their distances from four that are far from each other.
 * @param {number[][]} neighbours
 */
function firstGuess(neighbours) {
  /** @param {number[]} sources */
  const farthest = (sources) => {
    const { distance } = breadthFirst(neighbours, sources);
    return distance.indexOf(largest(distance));
  };
  const poles = [farthest([0])];
  while (poles.length < 4) poles.push(farthest(poles));
  const [west, east, north, south] = poles.map((pole) => breadthFirst(neighbours, [pole]).distance);
  return neighbours.map((_, v) => ({ x: west[v] - east[v], y: north[v] - south[v] }));
}

/**
 * Gives each point a spot of its own, and keeps their order from left to right and top to bottom.
 * @param {Point[]} points
 * @param {number} rows
 * @param {Point} step
 */
function spreadOut(points, rows, step) {
  const order = [...points.keys()].sort((a, b) => points[a].x - points[b].x);
  const spread = [...points];
  for (let column = 0; column * rows < order.length; column++) {
    const members = order.slice(column * rows, (column + 1) * rows);
    const top = Math.floor((rows - members.length) / 2) + (column % 2) / 2;
    members.sort((a, b) => points[a].y - points[b].y);
    members.forEach((v, row) => (spread[v] = { x: column * step.x, y: (top + row) * step.y }));
  }
  return spread;
}
