/** @import { Fabric, Parts } from "../fabric.js" */
/** @import { Graph } from "./graph.js" */
/** @import { Point, Strand } from "./geometry.js" */
import { CELL, boundsOf, cellCentre, mayCross, pointOn } from "./geometry.js";
import { switchGraph, walk } from "./graph.js";
import { findAxes, layOutLattice } from "./lattice.js";
import { findGroups, layOutRings } from "./rings.js";
import { layOutScatter } from "./scatter.js";
import { findTiers } from "./tiers.js";
import { layOutTree } from "./tree.js";

const MOST_IN_ANY_RING = 12;

/**
 * The cabling alone decides. Names only order the switches.
 * @param {Graph} graph
 * @param {number} aspect
 */
function layOut(graph, aspect) {
  const tiers = findTiers(graph);
  if (tiers) return layOutTree(graph, tiers, aspect);
  const axes = findAxes(graph);
  if (axes) return layOutLattice(graph, axes, aspect);
  const groups = findGroups(graph);
  if (groups) return layOutRings(graph, groups, aspect);
  const { neighbours } = graph;
  if (neighbours.length <= MOST_IN_ANY_RING || neighbours.every((others) => others.length <= 2)) {
    return layOutRings(
      graph,
      walk(neighbours).map((v) => [v]),
      aspect,
    );
  }
  return layOutScatter(graph, aspect);
}

/** Where everything is on the map. A host is a cell beside its switch, one for each cable. */
export class Scene {
  /**
   * @param {Fabric} fabric
   * @param {number} aspect The width to height to aim for.
   */
  constructor(fabric, aspect) {
    this.aspect = aspect;
    this.fabric = fabric;
    this.graph = switchGraph(fabric);
    this.plan = layOut(this.graph, aspect);
    const { boxes, strands, cards } = this.plan;

    /** @type {(Point & {link: number})[]} */
    this.cells = [];
    this.cellOfLink = new Int32Array(fabric.links.length).fill(-1);
    this.graph.hostLinks.forEach((links, vertex) =>
      links.forEach((link, index) => {
        const { x, y } = cellCentre(boxes[vertex], index, links.length);
        this.cellOfLink[link] = this.cells.push({ x, y, link }) - 1;
      }),
    );
    // A cable runs along one strand, or along a trunk and then a twig.
    this.strandsOfLink = new Int32Array(2 * fabric.links.length).fill(-1);
    strands.forEach(({ links }, index) => {
      for (const link of links) {
        this.strandsOfLink[2 * link + (this.strandsOfLink[2 * link] < 0 ? 0 : 1)] = index;
      }
    });
    const corners = cards.flatMap((c) => [
      { x: c.left, y: c.top },
      { x: c.right, y: c.bottom },
    ]);
    const middles = strands.map(({ curve }) => pointOn(curve, 0.5));
    this.bounds = boundsOf([...boxes, ...this.cells, ...corners, ...middles], CELL);
  }

  /**
   * Takes a later version of the fabric, if it differs in states alone.
   * @param {Fabric} fabric
   */
  adopt(fabric) {
    const { nodes, links } = this.fabric;
    const same =
      nodes.length === fabric.nodes.length &&
      links.length === fabric.links.length &&
      fabric.nodes.every(({ guid, name }, i) => guid === nodes[i].guid && name === nodes[i].name) &&
      fabric.links.every(
        ({ a, aPort, b }, i) => a === links[i].a && aPort === links[i].aPort && b === links[i].b,
      );
    if (same) this.fabric = fabric;
    return same;
  }

  /** @param {number} link */
  strandsOf(link) {
    const indices = [this.strandsOfLink[2 * link], this.strandsOfLink[2 * link + 1]];
    return indices.filter((index) => index >= 0).map((index) => this.plan.strands[index]);
  }

  /**
   * Where the nodes and the ends of the links are. A host is at each of its cables, and an
   * aggregation node at its switch.
   * @param {Parts} parts
   */
  locate({ nodes, links }) {
    /** @type {Map<Point, number>} */
    const nodeAt = new Map();
    /** @type {(node: number, via: number[]) => void} */
    const add = (node, via) => {
      const box = this.plan.boxes[this.graph.vertexOf[node]];
      for (const point of box ? [box] : via.map((link) => this.pointOfLink(link))) {
        if (!nodeAt.has(point)) nodeAt.set(point, node);
      }
    };
    for (const node of nodes) add(node, this.fabric.nodes[node].links);
    for (const link of links) {
      add(this.fabric.links[link].a, [link]);
      add(this.fabric.links[link].b, [link]);
    }
    return nodeAt;
  }

  /**
   * @param {number} link
   * @returns {Point}
   */
  pointOfLink(link) {
    if (this.cellOfLink[link] >= 0) return this.cells[this.cellOfLink[link]];
    const [strand] = this.strandsOf(link);
    if (strand) return pointOn(strand.curve, 0.5);
    return this.plan.boxes[this.graph.vertexOf[this.fabric.links[link].a]];
  }

  /**
   * What has to be in view to show these parts.
   * @param {Parts} parts
   */
  pointsOf(parts) {
    return [...this.locate(parts).keys(), ...parts.links.map((link) => this.pointOfLink(link))];
  }

  /**
   * The switch, host or strand at a point. Of strands that are within reach, a faulty one wins.
   * @param {Point} point
   * @param {number} reach
   * @param {(strand: Strand) => boolean} standsOut
   * @returns {Parts | undefined}
   */
  pick(point, reach, standsOut) {
    /** @type {(p: Point, w: number, h: number) => number} */
    const away = (p, w, h) =>
      Math.max(Math.abs(p.x - point.x) - w / 2, Math.abs(p.y - point.y) - h / 2);
    /** @type {Parts | undefined} */
    let found;
    let best = reach / 2;
    this.plan.boxes.forEach((box, vertex) => {
      const distance = away(box, box.w, box.h);
      if (distance < best)
        [best, found] = [distance, { nodes: [this.graph.nodes[vertex]], links: [] }];
    });
    for (const cell of this.cells) {
      const distance = away(cell, CELL, CELL);
      if (distance < best)
        [best, found] = [distance, { nodes: [this.fabric.links[cell.link].b], links: [] }];
    }
    if (found) return found;
    best = reach;
    const around = boundsOf([point], reach);
    for (const strand of this.plan.strands) {
      if (!mayCross(strand.curve, around)) continue;
      let distance = distanceToCurve(point, strand.curve);
      if (distance < reach && standsOut(strand)) distance -= reach;
      if (distance < best) [best, found] = [distance, { nodes: [], links: strand.links }];
    }
    return found;
  }

  /**
   * The nearest switch in a direction, for the arrow keys.
   * @param {Point} from
   * @param {Point} direction
   */
  switchToward(from, direction) {
    let [best, found] = [Infinity, -1];
    this.plan.boxes.forEach((box, vertex) => {
      const [dx, dy] = [box.x - from.x, box.y - from.y];
      const ahead = dx * direction.x + dy * direction.y;
      const cost = ahead + 2 * Math.abs(dx * direction.y - dy * direction.x);
      if (ahead > CELL / 4 && cost < best) [best, found] = [cost, vertex];
    });
    return found < 0 ? undefined : this.graph.nodes[found];
  }
}

/**
 * @param {Point} point
 * @param {number[]} curve
 */
function distanceToCurve(point, curve) {
  const PIECES = 32;
  let best = Infinity;
  let from = pointOn(curve, 0);
  for (let piece = 1; piece <= PIECES; piece++) {
    const to = pointOn(curve, piece / PIECES);
    const [dx, dy, px, py] = [to.x - from.x, to.y - from.y, point.x - from.x, point.y - from.y];
    const t = Math.min(1, Math.max(0, (px * dx + py * dy) / (dx * dx + dy * dy) || 0));
    best = Math.min(best, Math.hypot(px - t * dx, py - t * dy));
    from = to;
  }
  return best;
}
