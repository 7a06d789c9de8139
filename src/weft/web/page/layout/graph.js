/** @import { Fabric } from "../fabric.js" */
import { compareNames, shortName } from "../fabric.js";

/**
 * @typedef {{u: number, v: number, links: number[]}} Edge All the cables between two vertices.
 *
 * @typedef {object} Graph The switches, in the order of their names. Cables that are down count,
 *   so that a fault moves nothing on the map.
 * @property {number[]} nodes
 * @property {string[]} names
 * @property {Int32Array} vertexOf By node; -1 for a host that is folded into its switch.
 * @property {number[][]} neighbours
 * @property {number[][]} hostLinks In port order.
 * @property {Edge[]} edges
 */

/**
 * @param {Fabric} fabric
 * @returns {Graph}
 */
export function switchGraph({ nodes: all, links }) {
  /** @param {number} node */
  const standsAlone = (node) =>
    all[node].type === "switch" || all[node].links.some((l) => all[links[l].a].type !== "switch");
  const nodes = [...all.keys()].filter(standsAlone);
  nodes.sort(
    (a, b) => compareNames(all[a].name, all[b].name) || (all[a].guid < all[b].guid ? -1 : 1),
  );
  const vertexOf = new Int32Array(all.length).fill(-1);
  nodes.forEach((node, vertex) => (vertexOf[node] = vertex));

  /** @type {number[][]} */
  const neighbours = nodes.map(() => []);
  /** @type {number[][]} */
  const hostLinks = nodes.map(() => []);
  /** @type {Edge[]} */
  const edges = [];
  nodes.forEach((node, u) => {
    /** @type {Map<number, Edge>} */
    const toward = new Map();
    for (const link of all[node].links) {
      const peer = links[link].a === node ? links[link].b : links[link].a;
      const v = vertexOf[peer];
      if (v < 0 && all[peer].type !== "aggregation") hostLinks[u].push(link);
      if (v < u) continue;
      if (toward.has(v)) toward.get(v)?.links.push(link);
      else toward.set(v, { u, v, links: [link] });
    }
    for (const edge of [...toward.values()].sort((a, b) => a.v - b.v)) {
      edges.push(edge);
      if (edge.v === u) continue;
      neighbours[u].push(edge.v);
      neighbours[edge.v].push(u);
    }
    hostLinks[u].sort((a, b) => links[a].aPort - links[b].aPort);
  });
  return {
    nodes,
    names: nodes.map((node) => shortName(all[node].name)),
    vertexOf,
    neighbours,
    hostLinks,
    edges,
  };
}

export class DisjointSets {
  /** @param {number} size */
  constructor(size) {
    this.parent = Int32Array.from({ length: size }, (_, index) => index);
  }

  /**
   * The lowest member of the set.
   * @param {number} member
   */
  find(member) {
    const { parent } = this;
    while (parent[member] !== member) member = parent[member] = parent[parent[member]];
    return member;
  }

  /**
   * @param {number} a
   * @param {number} b
   */
  join(a, b) {
    const [first, second] = [this.find(a), this.find(b)];
    this.parent[Math.max(first, second)] = Math.min(first, second);
  }

  /** @param {number[]} members */
  split(members) {
    return [...groupBy(members, (member) => this.find(member)).values()];
  }
}

/**
 * @template Item, Key
 * @param {Iterable<Item>} items
 * @param {(item: Item) => Key} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key)?.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

/**
 * Hops from the nearest source (-1 if there is no way), and the vertices in the order reached.
 * @param {number[][]} neighbours
 * @param {number[]} sources
 */
export function breadthFirst(neighbours, sources) {
  const distance = new Int32Array(neighbours.length).fill(-1);
  const order = [...sources];
  for (const source of sources) distance[source] = 0;
  for (const vertex of order) {
    for (const next of neighbours[vertex]) {
      if (distance[next] >= 0) continue;
      distance[next] = distance[vertex] + 1;
      order.push(next);
    }
  }
  return { distance, order };
}

/**
 * The order of a depth-first walk, which goes round a ring or along a chain.
 * @param {number[][]} neighbours
 */
export function walk(neighbours) {
  /** @type {Set<number>} */
  const seen = new Set();
  const stack = [...neighbours.keys()];
  stack.sort(
    (a, b) => Number(neighbours[a].length === 1) - Number(neighbours[b].length === 1) || b - a,
  );
  for (let vertex = stack.pop(); vertex !== undefined; vertex = stack.pop()) {
    if (seen.has(vertex)) continue;
    seen.add(vertex);
    stack.push(...[...neighbours[vertex]].sort((a, b) => b - a));
  }
  return [...seen];
}

/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/** @param {ArrayLike<number> & Iterable<number>} values */
export const largest = (values) => Array.from(values).reduce((a, b) => Math.max(a, b), 0);

/**
 * @param {number[]} values
 * @param {number} share
 */
export function quantile(values, share) {
  return [...values].sort((a, b) => a - b)[Math.floor((values.length - 1) * share)] ?? 0;
}
