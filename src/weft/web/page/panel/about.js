// What the panel of the selection says about a node, a cable, and their ports.

/** @import { NodeReport, Partition, Place, Port, Sample, VirtualPort } from "../api.js" */
/** @import { Fabric, Parts } from "../fabric.js" */
/** @import { Child } from "./dom.js" */
import { formatPlace } from "../api.js";
import { shortName } from "../fabric.js";
import { button, countOf, dot, facts, keyed, make, number, percent } from "./dom.js";
import { historyOf } from "./history.js";

/**
 * @typedef {object} Context
 * @property {Fabric} fabric
 * @property {Map<string, NodeReport>} reports By node GUID.
 * @property {Sample[]} samples Of the selected cable, from its first end.
 * @property {(place: Place) => void} visit
 * @property {(end: "from" | "to", node: number) => void} setRouteEnd
 */

/**
 * One line that says what the parts are.
 * @param {Fabric} fabric
 * @param {Parts} parts
 */
export function titleOf({ nodes, links }, parts) {
  /** @param {number} node */
  const name = (node) => shortName(nodes[node].name);
  if (parts.nodes.length > 0) return name(parts.nodes[0]);
  const cables = parts.links.map((link) => links[link]);
  const { a, aPort, b, bPort } = cables[0];
  if (cables.length === 1) return `${name(a)} port ${aPort} – ${name(b)} port ${bPort}`;
  const shared = [a, b].filter((end) =>
    cables.every((cable) => cable.a === end || cable.b === end),
  );
  const count = countOf(cables.length, "cable");
  return shared.length > 0 ? `${count} of ${shared.map(name).join(" and ")}` : count;
}

/** @param {string} state */
const stateOf = (state) => make("span", "state", dot(state), state);

/** @param {number} count */
const lately = (count) => count > 0 && make("span", "warning", `${countOf(count, "error")} lately`);

/**
 * @param {Context} context
 * @param {number} index
 * @returns {Child[]}
 */
export function aboutNode(context, index) {
  const { fabric, reports, setRouteEnd } = context;
  const { guid, name, type, lid, state, links } = fabric.nodes[index];
  const report = reports.get(guid);
  const partitions = (report?.ports ?? []).flatMap((port) => port.partitions ?? []);
  const guests = (report?.ports ?? []).flatMap((port) => port.virtual_ports ?? []);
  /** @param {number} link */
  const portOf = (link) => fabric.seenFrom(link, index).port;
  const byPort = [...links].sort((a, b) => portOf(a) - portOf(b));
  const isSwitch = type === "switch";
  return [
    facts([
      ["State", stateOf(state)],
      ["GUID", make("code", "", guid)],
      ["LID", isSwitch && lid > 0 && `${lid}`],
      ["Description", report?.description !== shortName(name) && report?.description],
      ["Partitions", listMemberships(partitions)],
    ]),
    !isSwitch &&
      make(
        "p",
        "actions",
        button("plain", () => setRouteEnd("from", index), "Route from here"),
        button("plain", () => setRouteEnd("to", index), "Route to here"),
      ),
    make("h3", "", countOf(links.length, "cabled port")),
    cableList(context, byPort, index),
    ...(isSwitch ? [] : byPort).map((link) => aboutPort(context, index, portOf(link), "Port")),
    ...guests.map(aboutVirtualPort),
  ];
}

/** @param {Partition[]} partitions */
function listMemberships(partitions) {
  const all = partitions.map((p) => `${p.name} ${p.p_key} (${p.full ? "full" : "limited"})`);
  return [...new Set(all)].join(", ");
}

/** @param {VirtualPort} port */
function aboutVirtualPort({ index, guid, state, lid, shares_lid: isShared, ...port }) {
  return make(
    "div",
    "end",
    make("h3", "", `Virtual port ${index}`),
    facts([
      ["State", state],
      ["Port GUID", make("code", "", guid)],
      ["LID", lid !== null && `${lid}${isShared ? " (shared)" : ""}`],
      ["Description", port.description],
      ["Partitions", listMemberships(port.partitions)],
    ]),
  );
}

/**
 * @param {Context} context
 * @param {number[]} links
 * @param {number} [from] The node whose ports are being listed.
 */
export function cableList({ fabric, visit }, links, from) {
  const rows = links.map((link) => {
    const { state, rate } = fabric.links[link];
    const { sent, received, recentErrors } = fabric.traffic[link];
    const end = from === undefined ? undefined : fabric.seenFrom(link, from);
    const busy = Math.max(sent, received);
    const note = [state !== "up" && state, state !== "down" && rate, busy > 0 && percent(busy)];
    const title = titleOf(fabric, { nodes: end ? [end.peer] : [], links: [link] });
    const row = button(
      "row",
      () => visit(fabric.placeOfLink(link)),
      dot(state),
      end && make("span", "port", `${end.port}`),
      make("span", "name", title, lately(recentErrors)),
      make("span", "when", note.filter(Boolean).join(" · ")),
    );
    return keyed(formatPlace(fabric.placeOfLink(link)), make("li", "", row));
  });
  return make("ul", "", ...rows);
}

/**
 * @param {Context} context
 * @param {number} link
 * @returns {Child[]}
 */
export function aboutCable(context, link) {
  const { fabric, samples, visit } = context;
  const { a, aPort, b, bPort, state, rate, gbps } = fabric.links[link];
  const { errors, recentErrors, waiting } = fabric.traffic[link];
  const live = state !== "down";
  const [near, far] = [a, b].map((node) => shortName(fabric.nodes[node].name));
  const errorRate = live && make("span", "", `${number(errors)} a minute now`);
  /** @type {(node: number, name: string) => HTMLElement} */
  const linkTo = (node, name) => button("link", () => visit(fabric.placeOfNode(node)), name);
  return [
    facts([
      ["State", stateOf(state)],
      ["Rate", live && `${rate}, ${number(gbps)} Gb/s`],
      [
        "Errors",
        (live || recentErrors > 0) && make("span", "lines", lately(recentErrors), errorRate),
      ],
      ["Waiting", live && `${percent(waiting)} of the time`],
    ]),
    historyOf(samples, near, far),
    aboutPort(context, a, aPort, linkTo(a, near), " port"),
    aboutPort(context, b, bPort, linkTo(b, far), " port"),
  ];
}

/**
 * @param {Context} context
 * @param {number} node
 * @param {number} portNumber
 * @param {Child[]} heading Before the number.
 */
function aboutPort({ fabric, reports }, node, portNumber, ...heading) {
  const port = reports.get(fabric.nodes[node].guid)?.ports.find((each) => each.port === portNumber);
  return make("div", "end", make("h3", "", ...heading, ` ${portNumber}`), port && portFacts(port));
}

/** @param {Port} port */
function portFacts({ guid, lid, state, sent, recent_errors: recentErrors, counters }) {
  const all = Object.entries(counters ?? {});
  const raised = all.filter(([, value]) => value > 0);
  const meter = Object.assign(make("meter", ""), { value: sent });
  /** @type {[string, Child][]} */
  const rows = raised.map(([counter, value]) => [counter, number(value)]);
  return facts([
    ["Port state", state],
    ["Port GUID", guid && make("code", "", guid)],
    ["LID", lid !== null && `${lid}`],
    ["Sending", make("span", "state", meter, percent(sent))],
    ["Errors", lately(recentErrors)],
    ...rows,
    [raised.length > 0 ? "Other counters" : "Counters", raised.length < all.length && "0"],
  ]);
}
