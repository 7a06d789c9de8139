// The manager's JSON API, as docs/api.md describes it.

/**
 * @typedef {{guid: string, port: number, name?: string}} Place Port 0 is the whole node.
 * @typedef {{id: string, severity: string, since: number, place: Place | null, text: string,
 *   remedy: string}} Finding
 * @typedef {{name: string, priority: number, state: string, self: boolean}} Manager
 * @typedef {{healthy: boolean, state: string, started: number, topology_version: number,
 *   counters_version: number, last_event: number, switches: number, hosts: number,
 *   cables: number, managers: Manager[], findings: Finding[], findings_omitted: number}} Status
 * @typedef {[number, string, number, number]} EndportRow
 * @typedef {{version: number, nodes: [string, string, string, number, string, EndportRow[]][],
 *   links: [number, number, number, number, string, number, string][]}} Topology
 * @typedef {{topology_version: number,
 *   links: [number, number, number, number, number, number][]}} Load
 * @typedef {[number, number, number, number, number]} Sample
 * @typedef {{number: number, time: number, severity: string, place: Place | null,
 *   text: string}} FabricEvent
 * @typedef {{p_key: string, name: string, full?: boolean}} Partition
 * @typedef {{port: number, guid: string | null, lid: number | null, state: string, sent: number,
 *   recent_errors: number, partitions?: Partition[], virtual_ports?: VirtualPort[],
 *   counters: Record<string, number> | null}} Port
 * @typedef {{index: number, guid: string, state: string, lid: number | null, shares_lid: boolean,
 *   description: string, partitions: Partition[]}} VirtualPort
 * @typedef {{guid: string, description: string, ports: Port[]}} NodeReport
 * @typedef {{from: Place, to: Place, rate: string, findings: string[]}} Hop
 * @typedef {Partition & {sl: number | null, sl_rule: string | null, lane: number | null,
 *   refusal: string | null}} SharedPartition
 * @typedef {{can_talk: boolean, problems: string[], from: {place: Place}, to: {place: Place},
 *   partition: Partition | null, sl: number | null, sl_rule: string | null, mtu: number | null,
 *   gbps: number | null, hops: Hop[], shared_partitions: SharedPartition[]}} Explanation
 * @typedef {{status: Status, topology: Topology, load: Load, events: {events: FabricEvent[]},
 *   ports: {nodes: NodeReport[]}, explain: Explanation, history: {samples: Sample[]}}} Answers
 */

const TIMEOUT_MS = 30_000;

/** The manager's last word on a query. After any other failure, it is worth asking again. */
export class Refusal extends Error {}

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Record<string, string>} [query]
 * @returns {Promise<Answers[Name]>}
 */
export async function ask(name, query) {
  // Relative, so that the page also works under a proxy's prefix.
  const address = `api/v1/${name}${query ? `?${new URLSearchParams(query)}` : ""}`;
  const response = await fetch(address, { signal: AbortSignal.timeout(TIMEOUT_MS) });
  const body = await response.json();
  if (response.status === 400) throw new Refusal(body.error);
  if (!response.ok) throw new Error(body.error);
  return body;
}

/**
 * As a query or the page's address names it.
 * @param {Place} place
 */
export function formatPlace({ guid, port }) {
  return port === 0 ? guid : `${guid}:${port}`;
}

/**
 * @param {string} text
 * @returns {Place}
 */
export function parsePlace(text) {
  const [guid, port] = text.toLowerCase().split(":");
  return { guid, port: Number(port) || 0 };
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
