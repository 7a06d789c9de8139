// Tori, meshes, hypercubes and HyperX: two dimensions make a sheet, and the others repeat it.

/** @import { Edge, Graph } from "./graph.js" */
/** @import { Plan } from "./geometry.js" */
import { THICKNESS, boundsOf, bow, boxLength, cellsHeight } from "./geometry.js";
import { DisjointSets, groupBy, largest, sum, walk } from "./graph.js";

const MOST_STEPS = 3e7; // of the search for squares

/** @typedef {{size: number, at: number[]}} Axis `at` gives each vertex's coordinate. */

/**
 * The dimensions of the fabric, or null if it has none.
 * @param {Graph} graph
 */
export function findAxes(graph) {
  const count = graph.nodes.length;
  if (sum(graph.neighbours.map((others) => others.length ** 3)) > MOST_STEPS) return null;
  // A cable whose squares are all broken is in a class of its own, and tells nothing.
  const classes = parallelEdges(graph).filter((edges) => edges.length >= count / 4);
  if (classes.length < 2) return null;
  const axes = pairUp(classes.map((along) => axisOf(count, along, classes)));
  const points = new Set(graph.nodes.map((_, v) => axes.map(({ at }) => at[v]).join()));
  const room = axes.reduce((product, { size }) => product * size, 1);
  return axes.length >= 2 && points.size === count && room <= count * 2 ? axes : null;
}

/**
 * The edges of each dimension. Opposite sides of a square share one, as do the sides of a
 * triangle, and edges that meet without making either.
 * @param {Graph} graph
 */
function parallelEdges({ edges, neighbours }) {
  /** @type {Map<number, number>[]} */
  const edgeTo = neighbours.map(() => new Map());
  edges.forEach(({ u, v }, index) => {
    edgeTo[u].set(v, index);
    edgeTo[v].set(u, index);
  });
  const sets = new DisjointSets(edges.length);
  /** @type {number[][]} */
  const inLine = [];
  edgeTo.forEach((from, u) => {
    for (const [v, edge] of from) {
      for (const [beside, other] of from) {
        if (v === u || beside === u || beside === v) continue;
        const corners = neighbours[v].filter((w) => w !== u && edgeTo[beside].has(w));
        if (edgeTo[beside].has(v)) sets.join(edge, other);
        else if (corners.length === 0) inLine.push([edge, other]);
        else if (corners.length === 1) sets.join(edge, edgeTo[beside].get(corners[0]) ?? edge);
      }
    }
  });
  // Two edges of a square that lacks a cable seem to be in line too, but they are few.
  const classOf = edges.map((_, edge) => sets.find(edge));
  const sizes = edges.map(() => 0);
  for (const each of classOf) sizes[each]++;
  for (const votes of groupBy(inLine, ([a, b]) => `${classOf[a]} ${classOf[b]}`).values()) {
    const [a, b] = votes[0].map((edge) => classOf[edge]);
    if (votes.length > Math.max(2, Math.min(sizes[a], sizes[b]) / 2)) sets.join(a, b);
  }
  return sets.split([...edges.keys()]).map((members) => members.map((index) => edges[index]));
}

/**
 * Without the edges along a dimension, the fabric falls into slices across it.
 * @param {number} count
 * @param {Edge[]} along
 * @param {Edge[][]} classes
 * @returns {Axis}
 */
function axisOf(count, along, classes) {
  const sets = new DisjointSets(count);
  for (const edges of classes) if (edges !== along) edges.forEach(({ u, v }) => sets.join(u, v));
  const vertices = [...Array(count).keys()];
  const pieces = slicing(sets.split(vertices), along);
  // Missing cables may cut a slice in pieces, which then lie between the same two slices.
  const whole = largest(pieces.slices.map((slice) => slice.length));
  const partial = [...pieces.slices.keys()].filter((i) => pieces.slices[i].length < whole);
  for (const alike of groupBy(partial, (i) => pieces.touching[i].join()).values()) {
    if (sum(alike.map((i) => pieces.slices[i].length)) > whole) continue;
    for (const i of alike) sets.join(pieces.slices[i][0], pieces.slices[alike[0]][0]);
  }
  const { slices, touching } = slicing(sets.split(vertices), along);
  const at = Array(count).fill(0);
  walk(touching).forEach((slice, position) => slices[slice].forEach((v) => (at[v] = position)));
  return { size: slices.length, at };
}

/**
 * @param {number[][]} slices
 * @param {Edge[]} along
 */
function slicing(slices, along) {
  const at = new Int32Array(sum(slices.map((slice) => slice.length)));
  slices.forEach((slice, index) => slice.forEach((v) => (at[v] = index)));
  /** @type {Set<number>[]} */
  const touching = slices.map(() => new Set());
  for (const { u, v } of along) {
    touching[at[u]].add(at[v]);
    touching[at[v]].add(at[u]);
  }
  return { slices, touching: touching.map((others) => [...others].sort((a, b) => a - b)) };
}

/**
 * A ring of four is a square, and so is found as two dimensions of two.
 * @param {Axis[]} axes
 */
function pairUp(axes) {
  const paired = axes.filter(({ size }) => size > 2);
  const pairs = axes.filter(({ size }) => size === 2);
  while (pairs.length >= 2) {
    const [low, high] = pairs.splice(0, 2);
    paired.push({ size: 4, at: low.at.map((bit, v) => 2 * high.at[v] + (bit ^ high.at[v])) });
  }
  return [...paired, ...pairs].sort((a, b) => b.size - a.size);
}

/**
 * @param {Graph} graph
 * @param {Axis[]} axes
 * @param {number} aspect
 * @returns {Plan}
 */
export function layOutLattice(graph, [across, down, ...others], aspect) {
  const w = boxLength(graph);
  const cells = cellsHeight(graph, w);
  const [stepX, stepY] = [w + 2, THICKNESS + cells + 2.2];
  const [sheetW, sheetH] = [(across.size + 0.8) * stepX, (down.size + 0.8) * stepY];
  const sheets = others.reduce((product, { size }) => product * size, 1);
  const columns =
    others.length > 1
      ? others[0].size * (others[2]?.size ?? 1)
      : bestColumns(sheets, sheetW, sheetH * aspect);
  const sheetOf = graph.nodes.map((_, v) =>
    others.reduceRight((n, { size, at }) => n * size + at[v], 0),
  );
  const boxes = sheetOf.map((sheet, v) => ({
    x: (sheet % columns) * sheetW + across.at[v] * stepX,
    y: Math.floor(sheet / columns) * sheetH + down.at[v] * stepY,
    w,
    h: THICKNESS,
    side: 1,
  }));
  const strands = graph.edges.map(({ u, v, links }) => {
    const steps = Math.abs(across.at[u] - across.at[v]) + Math.abs(down.at[u] - down.at[v]);
    if (steps === 0) return { curve: bow(boxes[u], boxes[v], 0.12), crowd: 40, links };
    const bulge = steps === 1 ? 0 : 0.55 / steps;
    return { curve: bow(boxes[u], boxes[v], bulge), crowd: steps === 1 ? 0.5 : 6, links };
  });
  const cards = [...groupBy(boxes.keys(), (v) => sheetOf[v]).values()].map((members) => {
    const rect = boundsOf(
      members.map((v) => boxes[v]),
      1.4,
    );
    return { ...rect, bottom: rect.bottom + cells, radius: 1 };
  });
  return { shape: "lattice", boxes, strands, cards: sheets > 1 ? cards : [], captions: [] };
}

/**
 * How many tiles to put in a row, for them all to fit the smallest square.
 * @param {number} count
 * @param {number} w
 * @param {number} h
 */
function bestColumns(count, w, h) {
  /** @param {number} columns */
  const extent = (columns) => Math.max(columns * w, Math.ceil(count / columns) * h);
  let best = 1;
  for (let columns = 2; columns <= count; columns++)
    if (extent(columns) < extent(best)) best = columns;
  return best;
}
