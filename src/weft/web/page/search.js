// Finds nodes by name, GUID or LID.

/** @import { Endport, Fabric } from "./fabric.js" */
import { compareNames, shortName } from "./fabric.js";

/**
 * @typedef {object} Match
 * @property {number} node
 * @property {Endport} [endport] The port that was meant, if the node has several.
 */

/**
 * The LID that the query spells, or NaN.
 * @param {string} query
 */
function lidIn(query) {
  return Number(/^(?:lid\s*)?(\d{1,5}|0x[0-9a-f]{1,4})$/i.exec(query.trim())?.[1]);
}

/**
 * The digits of a GUID or of a part of one. A few digits occur in most GUIDs, and would bury the
 * names that hold them, so it takes six.
 * @param {string} wanted
 */
function guidDigitsIn(wanted) {
  const groups = wanted.replace(/^(?:0x|[sh]-)/, "").split(":");
  // Colons part either bytes, or words that may lack their leading zeros, as in a GID.
  const inWords = groups.length >= 4 && groups.some((group) => group.length > 2);
  const digits = (inWords ? groups.slice(-4).map((word) => word.padStart(4, "0")) : groups).join(
    "",
  );
  return /^[0-9a-f]{6,16}$/.test(digits) ? digits : undefined;
}

/**
 * Nodes with that LID or GUID, or with every word in their name, best first.
 * @param {Fabric} fabric
 * @param {string} query
 * @returns {Match[]}
 */
export function search(fabric, query) {
  return ranksOf(fabric, query).flat();
}

/**
 * As in `weft explain`, a number is a LID, and never a part of a name.
 * @param {Fabric} fabric
 * @param {string} query
 */
export function searchRouteEnds(fabric, query) {
  return Number.isNaN(lidIn(query)) ? search(fabric, query) : ranksOf(fabric, query)[0];
}

/**
 * @param {Fabric} fabric
 * @param {string} query
 */
function ranksOf({ nodes }, query) {
  const wanted = query.trim().toLowerCase();
  if (!wanted) return [];
  const short = shortName(query.trim()).toLowerCase();
  const [words, lid, digits] = [wanted.split(/\s+/), lidIn(wanted), guidDigitsIn(wanted)];
  /** @param {Endport} port */
  const hasLid = (port) => port.lid > 0 && lid >= port.lid && lid < port.lid + 2 ** port.lmc;
  /** @param {{guid: string}} owner */
  const hasDigits = ({ guid }) => digits !== undefined && guid.includes(digits);
  /** @type {Match[][]} */
  const [exact, first, wordStart, inside] = [[], [], [], []];
  nodes.forEach((each, node) => {
    const { endports } = each;
    const name = each.name.toLowerCase();
    /** @param {Endport[]} ports */
    const at = (ports) =>
      endports.length > 1 && ports.length === 1 ? { node, endport: ports[0] } : { node };
    if (name === wanted || name === short) exact.push({ node });
    else if (endports.some(hasLid)) exact.push(at(endports.filter(hasLid)));
    else if (name.startsWith(`${wanted} `)) first.push({ node });
    else if (name.startsWith(wanted)) wordStart.push({ node });
    else if (words.every((word) => name.includes(word))) inside.push({ node });
    else if (endports.some(hasDigits)) inside.push(at(endports.filter(hasDigits)));
    else if (hasDigits(each)) inside.push({ node });
  });
  return [exact, first, wordStart, inside].map((rank) =>
    rank.sort((a, b) => compareNames(nodes[a.node].name, nodes[b.node].name)),
  );
}
