// The manager's JSON API, as docs/api.md describes it.

/**
 * @typedef {{guid: string, port: number, name?: string}} Place Port 0 is the whole node.
 * @typedef {{severity: string, since: number, place: Place | null, text: string,
 *   remedy: string}} Finding
 * @typedef {{name: string, priority: number, state: string, self: boolean}} Manager
 * @typedef {{healthy: boolean, state: string, started: number, topology_version: number,
 *   counters_version: number, last_event: number, switches: number, hosts: number,
 *   cables: number, managers: Manager[], findings: Finding[], findings_omitted: number}} Status
 * @typedef {{version: number, nodes: [string, string, string, number, string][],
 *   links: [number, number, number, number, string, number, string][]}} Topology
 * @typedef {{topology_version: number, links: [number, number, number, number, number][]}} Load
 * @typedef {{number: number, time: number, severity: string, place: Place | null,
 *   text: string}} FabricEvent
 * @typedef {{p_key: string, name: string, full?: boolean}} Partition
 * @typedef {{port: number, guid: string | null, lid: number | null, state: string,
 *   partitions?: Partition[], counters: Record<string, number> | null}} Port
 * @typedef {{description: string, ports: Port[]}} NodeReport
 * @typedef {{from: Place, to: Place, rate: string, findings: string[]}} Hop
 * @typedef {{can_talk: boolean, problems: string[], from: {place: Place}, to: {place: Place},
 *   partition: Partition | null, sl: number | null, sl_rule: string | null, mtu: number | null,
 *   gbps: number | null, hops: Hop[]}} Explanation
 * @typedef {{status: Status, topology: Topology, load: Load, events: {events: FabricEvent[]},
 *   ports: {nodes: NodeReport[]}, explain: Explanation}} Answers
 */

const TIMEOUT_MS = 30_000;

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
  if (!response.ok) throw new Error(body.error);
  return body;
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
