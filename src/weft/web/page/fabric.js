/** @import { Load, Place, Topology } from "./api.js" */

/**
 * @typedef {{guid: string, name: string, type: string, lid: number, state: string,
 *   links: number[]}} FabricNode
 * @typedef {{a: number, aPort: number, b: number, bPort: number, rate: string, gbps: number,
 *   state: string}} Link `a` is a switch, if either end is.
 * @typedef {{sent: number, received: number, errors: number, waiting: number}} Traffic
 * @typedef {{nodes: number[], links: number[]}} Parts
 */

/** @type {Traffic} */
const IDLE = { sent: 0, received: 0, errors: 0, waiting: 0 };

export const compareNames = new Intl.Collator("en", { numeric: true }).compare;

/**
 * Managed switches call themselves "MF0;leaf3:MQM8700/U1", or ".../L19/U1" in a chassis.
 * @param {string} name
 */
export function shortName(name) {
  return name.replace(/^MF\d+;([^:]+):[^/]+(.*?)(?:\/U1)?$/, "$1$2");
}

/** One version of the topology. Indices mean nothing in another version; places do. */
export class Fabric {
  /** @param {Topology} topology */
  constructor(topology) {
    this.version = topology.version;
    /** @type {FabricNode[]} */
    this.nodes = topology.nodes.map(([guid, name, type, lid, state]) => {
      return { guid, name: name || guid, type, lid, state, links: [] };
    });
    /** @type {Link[]} */
    this.links = topology.links.map(([a, aPort, b, bPort, rate, gbps, state], index) => {
      this.nodes[a].links.push(index);
      if (b !== a) this.nodes[b].links.push(index);
      return { a, aPort, b, bPort, rate, gbps, state };
    });
    /** @type {Map<string, number>} */
    this.byGuid = new Map();
    this.nodes.forEach((node, index) => this.byGuid.set(node.guid, index));
    /** @type {Traffic[]} */
    this.traffic = this.links.map(() => IDLE);
  }

  /** @param {Load} load */
  setLoad(load) {
    this.traffic.fill(IDLE);
    for (const [link, sent, received, errors, waiting] of load.links) {
      this.traffic[link] = { sent, received, errors, waiting };
    }
  }

  /**
   * The cable at each place, or the node where there is no cable.
   * @param {Place[]} places
   * @returns {Parts}
   */
  resolve(places) {
    /** @type {Parts} */
    const parts = { nodes: [], links: [] };
    for (const { guid, port } of places) {
      const node = this.byGuid.get(guid);
      if (node === undefined) continue;
      const link = this.nodes[node].links.find((index) => {
        const { a, aPort, b, bPort } = this.links[index];
        return (a === node && aPort === port) || (b === node && bPort === port);
      });
      if (link === undefined) parts.nodes.push(node);
      else parts.links.push(link);
    }
    return parts;
  }

  /** @param {number} node */
  placeOfNode(node) {
    return { guid: this.nodes[node].guid, port: 0 };
  }

  /** @param {number} link */
  placeOfLink(link) {
    return { guid: this.nodes[this.links[link].a].guid, port: this.links[link].aPort };
  }

  /**
   * A link as seen from one of its nodes.
   * @param {number} link
   * @param {number} node
   */
  seenFrom(link, node) {
    const { a, aPort, b, bPort } = this.links[link];
    return a === node
      ? { port: aPort, peer: b, peerPort: bPort }
      : { port: bPort, peer: a, peerPort: aPort };
  }

  /**
   * Nodes with that LID, or with every word in their name or GUID, best first.
   * @param {string} query
   */
  search(query) {
    const wanted = query.trim().toLowerCase();
    if (!wanted) return [];
    const words = wanted.split(/\s+/);
    const lid = Number(wanted.replace(/^lid\s*/, "")) || NaN;
    // A few digits occur in most GUIDs, and would bury the names that hold them.
    const digits = /^(?:0x|[sh]-)?([0-9a-f]{6,16})$/.exec(wanted)?.[1];
    /** @type {number[][]} */
    const [exact, first, wordStart, inside] = [[], [], [], []];
    this.nodes.forEach((node, index) => {
      const name = node.name.toLowerCase();
      if (name === wanted || node.lid === lid) exact.push(index);
      else if (name.startsWith(`${wanted} `)) first.push(index);
      else if (name.startsWith(wanted)) wordStart.push(index);
      else if (words.every((word) => name.includes(word))) inside.push(index);
      else if (digits && node.guid.includes(digits)) inside.push(index);
    });
    return [exact, first, wordStart, inside].flatMap((rank) =>
      rank.sort((a, b) => compareNames(this.nodes[a].name, this.nodes[b].name)),
    );
  }
}
