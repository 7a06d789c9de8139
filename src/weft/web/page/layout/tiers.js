/** @import { Graph } from "./graph.js" */
import { breadthFirst, largest, quantile } from "./graph.js";

const MOST_TIERS = 6;

/**
 * The tier of each switch, from 0 for the leaves; or null if the fabric is no tree.
 * @param {Graph} graph
 */
export function findTiers(graph) {
  const { neighbours, edges } = graph;
  const { distance, order } = breadthFirst(neighbours, findLeaves(graph));
  const tiers = distance.map((hops) => Math.max(hops, 0));
  const settled = new Uint8Array(tiers.length);
  for (const vertex of order) {
    if (distance[vertex] > 0) {
      const below = neighbours[vertex].filter((other) => settled[other]);
      tiers[vertex] = 1 + Math.min(...below.map((other) => tiers[other]));
      if (tiers[vertex] >= 2 && hangsBelow(graph, tiers, vertex)) tiers[vertex] -= 2;
    }
    settled[vertex] = 1;
  }
  const amongLeaves = edges.filter(({ u, v }) => u !== v && tiers[u] === 0 && tiers[v] === 0);
  const top = largest(tiers);
  const leaves = tiers.filter((tier) => tier === 0).length;
  const isTree = top < MOST_TIERS && amongLeaves.length <= edges.length / 5;
  return isTree && top > 0 && leaves * 8 >= tiers.length ? tiers : null;
}

/**
 * A spine with a manager or two plugged into it is still a spine.
 * @param {Graph} graph
 */
function findLeaves({ hostLinks, neighbours }) {
  const hosts = hostLinks.map((links) => links.length);
  const usual = quantile(hosts.filter(Boolean), 0.75);
  return [...hosts.keys()].filter(
    (v) => hosts[v] > 0 && (hosts[v] * 4 > usual || hosts[v] >= neighbours[v].length),
  );
}

/**
 * A leaf without hosts is as far from them as a core switch. What gives it away is that it is
 * cabled like another leaf, or leads nowhere.
 * @param {Graph} graph
 * @param {Int32Array} tiers
 * @param {number} vertex
 */
function hangsBelow({ neighbours }, tiers, vertex) {
  const own = neighbours[vertex];
  if (own.length === 1) return true;
  const shared = new Uint8Array(tiers.length);
  return own.some((middle) =>
    neighbours[middle].some(
      (other) => tiers[other] === tiers[vertex] - 2 && ++shared[other] >= own.length * 0.75,
    ),
  );
}
