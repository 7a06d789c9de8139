/** @import { Load, Place, Topology } from "./api.js" */

/**
 * @typedef {{port: number, guid: string, lid: number, lmc: number}} Endport
 * @typedef {{guid: string, name: string, type: string, lid: number, state: string,
 *   endports: Endport[], links: number[]}} FabricNode
 * @typedef {{a: number, aPort: number, b: number, bPort: number, rate: string, gbps: number,
 *   state: string}} Link `a` is a switch, if either end is.
 * @typedef {{sent: number, received: number, errors: number, waiting: number,
 *   recentErrors: number}} Traffic `errors` is a rate a minute, and `recentErrors` a count.
 * @typedef {{nodes: number[], links: number[]}} Parts
 */

/** @type {Traffic} */
const IDLE = { sent: 0, received: 0, errors: 0, waiting: 0, recentErrors: 0 };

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
    this.nodes = topology.nodes.map(([guid, name, type, lid, state, ports]) => {
      const endports = ports.map((row) => ({
        port: row[0],
        guid: row[1],
        lid: row[2],
        lmc: row[3],
      }));
      return { guid, name: name || guid, type, lid, state, endports, links: [] };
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
    for (const [link, sent, received, errors, waiting, recentErrors] of load.links) {
      this.traffic[link] = { sent, received, errors, waiting, recentErrors };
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

  /** @param {Parts} parts */
  placesOf({ nodes, links }) {
    return [
      ...nodes.map((node) => this.placeOfNode(node)),
      ...links.map((link) => this.placeOfLink(link)),
    ];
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
}
