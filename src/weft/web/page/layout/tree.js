// Trees, in tiers. Pods stand side by side; when they are many, half of them stand upside down
// above the core, which doubles the room for each.

/** @import { Edge, Graph } from "./graph.js" */
/** @import { Box, Plan, Point, Strand } from "./geometry.js" */
import { THICKNESS, boundsOf, bow, boxLength, cellsHeight, sweep } from "./geometry.js";
import { DisjointSets, groupBy, largest, sum } from "./graph.js";

const MOST_LYING = 12; // in a row; more switches than this stand upright
const MOST_ON_ONE_SIDE = 100;
const MOST_UNBUNDLED = 500;

/**
 * @typedef {{leaves: number[], spines: number[], slots: number}} Pod
 * @typedef {object} Tree
 * @property {Graph} graph
 * @property {Int32Array} tiers
 * @property {Pod[][]} sides The pods below the core, then any above it.
 * @property {number[][][]} upper For each tier above the spines, its planes.
 */

/**
 * @param {Graph} graph
 * @param {Int32Array} tiers
 * @param {number} aspect
 * @returns {Plan}
 */
export function layOutTree(graph, tiers, aspect) {
  const upper = Array.from({ length: largest(tiers) - 1 }, (_, i) =>
    findPlanes(graph, tiers, i + 2),
  );
  const pods = findPods(graph, tiers, upper[0] ?? []);
  const tree = { graph, tiers, upper, sides: upper.length > 1 ? [pods] : shareOut(pods) };
  const size = measure(tree, aspect);
  /** @type {Plan} */
  const plan = { shape: "tree", boxes: Array(tiers.length), strands: [], cards: [], captions: [] };
  tree.sides.forEach((row, index) => placePods(plan, row, index === 0 ? 1 : -1, size));
  upper.forEach((planes, index) => placePlanes(plan, planes, -index, size));
  if (pods.length === 1) plan.cards = [];
  plan.strands = weave(tree, plan.boxes, size);
  return plan;
}

/**
 * Switches of one tier that mostly serve the same switches below.
 * @param {Graph} graph
 * @param {Int32Array} tiers
 * @param {number} tier
 */
function findPlanes({ neighbours }, tiers, tier) {
  const members = [...tiers.keys()].filter((v) => tiers[v] === tier);
  const sets = new DisjointSets(tiers.length);
  const shared = new Uint8Array(tiers.length);
  for (const vertex of members) {
    const below = neighbours[vertex].filter((v) => tiers[v] < tier);
    const most = Math.floor(below.length / 2) + 1;
    shared.fill(0);
    for (const middle of below) {
      for (const other of neighbours[middle]) {
        if (tiers[other] === tier && ++shared[other] === most) sets.join(vertex, other);
      }
    }
  }
  return sets.split(members);
}

/**
 * @param {Graph} graph
 * @param {Int32Array} tiers
 * @param {number[][]} planes
 * @returns {Pod[]}
 */
function findPods({ edges, neighbours }, tiers, planes) {
  const sets = new DisjointSets(tiers.length);
  for (const { u, v } of edges) if (tiers[u] + tiers[v] <= 1) sets.join(u, v);
  const planeOf = new Int32Array(tiers.length).fill(planes.length);
  planes.forEach((plane, index) => plane.forEach((v) => (planeOf[v] = index)));
  const firstPlane = neighbours.map((others) =>
    Math.min(planes.length, ...others.map((v) => planeOf[v])),
  );
  const members = [...tiers.keys()].filter((v) => tiers[v] <= 1);
  return sets.split(members.sort((a, b) => tiers[a] - tiers[b])).map((pod) => {
    const leaves = pod.filter((v) => tiers[v] === 0);
    const spines = pod.filter((v) => tiers[v] === 1).sort((a, b) => firstPlane[a] - firstPlane[b]);
    return { leaves, spines, slots: Math.max(leaves.length, spines.length) };
  });
}

/** @param {Pod[]} pods */
const slotsOf = (pods) => sum(pods.map((pod) => pod.slots));

/** @param {Pod[]} pods */
function shareOut(pods) {
  const total = slotsOf(pods);
  if (total <= MOST_ON_ONE_SIDE || pods.length < 2) return [pods];
  let [cut, taken] = [1, pods[0].slots];
  while (cut < pods.length - 1 && taken + pods[cut].slots / 2 < total / 2)
    taken += pods[cut++].slots;
  return [pods.slice(cut), pods.slice(0, cut)];
}

/**
 * @typedef {ReturnType<typeof measure>} Size
 * @param {Tree} tree
 * @param {number} aspect
 */
function measure({ graph, sides, upper }, aspect) {
  const pods = sides.flat();
  const lying = largest(sides.map(slotsOf)) <= MOST_LYING;
  const w = lying ? boxLength(graph) : THICKNESS;
  const pitch = w * 1.25;
  const widestPod = pitch * largest(pods.map((pod) => pod.slots));
  const between = Math.max(1.6, widestPod * 0.14);
  const width = largest(sides.map((row) => slotsOf(row) * pitch + (row.length - 1) * between));
  const h = lying ? THICKNESS : Math.max(boxLength(graph), width / 90);
  const cells = cellsHeight(graph, w);

  // What height is left goes to the cables, but a pod stays about square, to fit a screen.
  const spare = (width / aspect - upper.length * h) / sides.length - 2 * h - cells;
  const gaps = upper.length || (pods.length > 1 ? 1 : 0);
  const least = lying ? 4 : Math.max(5, h * 1.4);
  const podGap = Math.max(least, Math.min(spare / (gaps + 1.2), widestPod * 1.3));
  const gap = Math.max(least, (spare - podGap) / Math.max(gaps, 1));
  return { w, h, pitch, between, width, cells, podGap, gap };
}

/**
 * @param {Plan} plan
 * @param {Pod[]} pods
 * @param {number} side
 * @param {Size} size
 */
function placePods(plan, pods, side, { w, h, pitch, between, width, cells, podGap, gap }) {
  const spineY = side * (gap + h);
  const leafY = spineY + side * (podGap + h);
  const stretch = (width - (pods.length - 1) * between) / slotsOf(pods);
  let left = -width / 2;
  for (const { leaves, spines, slots } of pods) {
    const span = slots * stretch;
    /** @type {(row: number[], y: number) => void} */
    const spread = (row, y) =>
      row.forEach((v, i) => {
        plan.boxes[v] = { x: left + (span * (i + 0.5)) / row.length, y, w, h, side };
      });
    spread(leaves, leafY);
    spread(spines, spineY);
    const corners = [
      { x: left, y: spineY - (side * h) / 2 },
      { x: left + span, y: leafY + side * (h / 2 + cells) },
    ];
    plan.cards.push({ ...boundsOf(corners, between * 0.3), radius: pitch * 0.6 });
    left += span + between;
  }
  plan.captions.push({ text: "Leaf", y: leafY }, { text: "Spine", y: spineY });
}

/**
 * @param {Plan} plan
 * @param {number[][]} planes
 * @param {number} row
 * @param {Size} size
 */
function placePlanes(plan, planes, row, { w, h, pitch, width, gap }) {
  const y = row * (gap + h);
  const count = sum(planes.map((plane) => plane.length));
  const step = Math.min(pitch * 1.5, (width * 0.82) / count);
  const between = Math.min((width - count * step) / planes.length, width / 8);
  let left = -(count * step + (planes.length - 1) * between) / 2;
  for (const plane of planes) {
    plane.forEach((v, i) => {
      plan.boxes[v] = { x: left + step * (i + 0.5), y, w: Math.min(w, step * 0.8), h, side: 1 };
    });
    left += plane.length * step + between;
  }
  plan.captions.push({ text: row === 0 ? "Core" : `Tier ${3 - row}`, y });
}

/**
 * Where a cable to that height leaves a box.
 * @param {Box} box
 * @param {number} y
 * @returns {Point}
 */
const rim = (box, y) => ({ x: box.x, y: box.y + (Math.sign(y - box.y) * box.h) / 2 });

/**
 * @param {Tree} tree
 * @param {Box[]} boxes
 * @param {Size} size
 * @returns {Strand[]}
 */
function weave({ graph, tiers, upper, sides }, boxes, size) {
  const layers = groupBy(graph.edges, ({ u, v }) =>
    tiers[u] === tiers[v] ? -1 - tiers[u] : Math.max(tiers[u], tiers[v]),
  );
  return [...layers].flatMap(([tier, edges]) => {
    const width = size.width * sides.length;
    if (tier >= 2 && edges.length > MOST_UNBUNDLED) {
      return bundle(edges, upper[tier - 2], boxes, size.gap, width);
    }
    const crowd = edges.length / width;
    return edges.map(({ u, v, links }) => ({
      curve: join(boxes[u], boxes[v], size),
      crowd,
      links,
    }));
  });
}

/**
 * @param {Box} a
 * @param {Box} b
 * @param {Size} size
 */
function join(a, b, { width, gap }) {
  if (a.y !== b.y) return sweep(rim(a, b.y), rim(b, a.y));
  const [from, to] = [rim(a, a.y - a.side), rim(b, b.y - b.side)];
  if (a === b) return bow(from, to, 0);
  const y = from.y - a.side * (1 + 1.3 * gap * Math.sqrt(Math.abs(a.x - b.x) / width));
  return [from.x, from.y, from.x, y, to.x, y, to.x, to.y];
}

/**
 * The cables from one switch to one plane run together, and fan out just before the plane.
 * @param {Edge[]} edges
 * @param {number[][]} planes
 * @param {Box[]} boxes
 * @param {number} gap
 * @param {number} width
 */
function bundle(edges, planes, boxes, gap, width) {
  const planeOf = new Int32Array(boxes.length).fill(-1);
  planes.forEach((plane, index) => plane.forEach((v) => (planeOf[v] = index)));
  const centres = planes.map((plane) => sum(plane.map((v) => boxes[v].x)) / plane.length);
  /** @type {Map<number, Strand>[]} */
  const [trunks, twigs] = [new Map(), new Map()];
  /** @type {(strands: Map<number, Strand>, key: number, box: Box, fork: Point) => number[]} */
  const linksOf = (strands, key, box, fork) => {
    const strand = strands.get(key) ?? {
      curve: sweep(rim(box, fork.y), fork),
      crowd: 0,
      links: [],
    };
    strands.set(key, strand);
    return strand.links;
  };
  for (const { u, v, links } of edges) {
    const [high, low] = planeOf[u] >= 0 ? [u, v] : [v, u];
    const { y, h } = boxes[high];
    const side = Math.sign(boxes[low].y - y);
    const fork = { x: centres[planeOf[high]], y: y + side * (h / 2 + gap * 0.2) };
    linksOf(trunks, low * planes.length + planeOf[high], boxes[low], fork).push(...links);
    linksOf(twigs, side * (high + 1), boxes[high], fork).push(...links);
  }
  for (const trunk of trunks.values()) trunk.crowd = (4 * trunks.size) / width;
  for (const twig of twigs.values()) twig.crowd = (4 * twigs.size) / width;
  return [...trunks.values(), ...twigs.values()];
}
