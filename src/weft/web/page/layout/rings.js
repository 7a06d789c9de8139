// Dragonflies, as a ring of groups that are rings themselves; and plain rings of switches.

/** @import { Graph } from "./graph.js" */
/** @import { Plan, Point } from "./geometry.js" */
import { THICKNESS, boundsOf, bow, boxLength, cellsHeight } from "./geometry.js";
import { DisjointSets, largest } from "./graph.js";

/**
 * Sets of switches that are nearly all cabled to each other, or null if the fabric is not made
 * of such.
 * @param {Graph} graph
 */
export function findGroups({ edges, neighbours }) {
  const near = neighbours.map((others) => new Set(others));
  const common = edges.map(({ u, v }) => neighbours[u].filter((w) => near[v].has(w)).length);
  const most = neighbours.map(() => 0);
  edges.forEach(({ u, v }, index) => {
    if (u !== v) for (const end of [u, v]) most[end] = Math.max(most[end], common[index]);
  });
  // Cables between groups close a few triangles too, so try ever stricter tests.
  for (const share of [0.5, 0.7, 0.9]) {
    const sets = new DisjointSets(neighbours.length);
    edges.forEach(({ u, v }, index) => {
      if (common[index] > share * Math.min(most[u], most[v])) sets.join(u, v);
    });
    const groups = sets.split([...neighbours.keys()]);
    const knit = groups.every((group) =>
      group.every((v) => neighbours[v].length * 2 >= group.length),
    );
    if (knit && groups.length > 1 && groups.length * 2.5 <= neighbours.length) return groups;
  }
  return null;
}

/**
 * Points around an ellipse, at least `apart` from each other and evenly so.
 * @param {number} count
 * @param {number} apart
 * @param {number} aspect
 * @returns {Point[]}
 */
function around(count, apart, aspect) {
  if (count <= 2)
    return Array.from({ length: count }, (_, i) => ({ x: (i - (count - 1) / 2) * apart, y: 0 }));
  const fine = Array.from({ length: count * 32 + 1 }, (_, i) => {
    const angle = (2 * Math.PI * i) / (count * 32);
    return { x: aspect * Math.sin(angle), y: -Math.cos(angle) };
  });
  /** @type {(a: Point, b: Point) => number} */
  const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const arc = [0];
  for (let i = 1; i < fine.length; i++) arc.push(arc[i - 1] + distance(fine[i], fine[i - 1]));
  const step = arc[arc.length - 1] / count;
  /** @type {Point[]} */
  const points = [];
  fine.forEach((point, i) => {
    if (points.length < count && arc[i] >= step * points.length) points.push(point);
  });
  const scale = largest(points.map((point, i) => apart / distance(point, points[(i + 1) % count])));
  return points.map(({ x, y }) => ({ x: x * scale, y: y * scale }));
}

/**
 * @param {Graph} graph
 * @param {number[][]} groups
 * @param {number} aspect
 * @returns {Plan}
 */
export function layOutRings(graph, groups, aspect) {
  const w = boxLength(graph);
  const cells = cellsHeight(graph, w);
  const apart = Math.hypot(w, THICKNESS + 2 * cells) + 0.2;
  const rings = groups.map((group) => around(group.length, apart, 1));
  const radius = largest(rings.flat().map(({ x, y }) => Math.hypot(x, y))) + apart * 0.6;
  const plain = groups.every((group) => group.length === 1);
  const centres = around(groups.length, radius * (plain ? 2.6 : 2.12), aspect);
  /** @type {Plan} */
  const plan = {
    shape: "rings",
    boxes: Array(graph.nodes.length),
    strands: [],
    cards: [],
    captions: [],
  };
  const groupOf = new Int32Array(graph.nodes.length);
  groups.forEach((group, index) => {
    const centre = centres[index];
    group.forEach((v, i) => {
      const { x, y } = rings[index][i];
      plan.boxes[v] = { x: centre.x + x, y: centre.y + y, w, h: THICKNESS, side: 1 };
      groupOf[v] = index;
    });
    if (!plain) plan.cards.push({ ...boundsOf([centre], radius), radius });
  });
  const chords = graph.edges.filter(({ u, v }) => groupOf[u] !== groupOf[v]).length;
  const crowd = (1.5 * chords) / (groups.length * radius);
  plan.strands = graph.edges.map(({ u, v, links }) => {
    const [a, b] = [plan.boxes[u], plan.boxes[v]];
    if (groupOf[u] === groupOf[v])
      return { curve: bow(a, b, 0), crowd: groups[groupOf[u]].length / 3, links };
    if (plain) return { curve: bow(a, b, 0), crowd: 0.5, links };
    const [from, to] = [centres[groupOf[u]], centres[groupOf[v]]];
    const pull = 0.55;
    const curve = [a.x, a.y, from.x * pull, from.y * pull, to.x * pull, to.y * pull, b.x, b.y];
    return { curve, crowd, links };
  });
  return plan;
}
