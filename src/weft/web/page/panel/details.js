// The panel of a node, a cable, or the cables that share a line on the map.

/** @import { Finding, NodeReport, Place } from "../api.js" */
/** @import { Fabric, Parts } from "../fabric.js" */
/** @import { Child } from "./dom.js" */
import { ask } from "../api.js";
import { shortName } from "../fabric.js";
import { button, byId, countOf, dot, facts, make, number, percent, refill } from "./dom.js";
import { findingEntry } from "./notices.js";

/**
 * @typedef {object} Actions
 * @property {(place: Place) => void} visit
 * @property {(end: "from" | "to", node: number) => void} setRouteEnd
 * @property {() => void} close
 *
 * @typedef {Actions & {fabric: Fabric, reports: Map<string, NodeReport>}} Context
 */

export class Details {
  #element = byId("details");
  #turn = 0;
  /** @type {Map<string, NodeReport>} */
  #reports = new Map();

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
  }

  /**
   * Shows what the topology tells at once, and counters and partitions when they come.
   * @param {Fabric} fabric
   * @param {Parts} parts
   * @param {Finding[]} findings
   */
  async show(fabric, parts, findings) {
    const turn = ++this.#turn;
    this.#element.hidden = parts.nodes.length + parts.links.length === 0;
    if (this.#element.hidden) return;
    const render = () => {
      const context = { ...this.actions, fabric, reports: this.#reports };
      refill(this.#element, ...describe(context, parts, findings));
    };
    render();
    const cable = parts.links.length === 1 && fabric.links[parts.links[0]];
    const guids = (cable ? [cable.a, cable.b] : parts.nodes).map((node) => fabric.nodes[node].guid);
    // A node that has gone may have no report, and the header tells of a manager that has.
    const answers = await Promise.allSettled(guids.map((node) => ask("ports", { node })));
    if (turn !== this.#turn) return;
    this.#reports = new Map();
    answers.forEach(
      (answer, i) =>
        answer.status === "fulfilled" && this.#reports.set(guids[i], answer.value.nodes[0]),
    );
    render();
  }
}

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
  return `${countOf(cables.length, "cable")} of ${shared.map(name).join(" and ")}`;
}

/**
 * @param {Context} context
 * @param {Parts} parts
 * @param {Finding[]} findings
 * @returns {Child[]}
 */
function describe(context, parts, findings) {
  const { fabric, visit, close } = context;
  const [node] = parts.nodes;
  const links = node === undefined ? parts.links : fabric.nodes[node].links;
  const own = findings.filter(({ place }) => {
    const at = fabric.resolve(place ? [place] : []);
    return at.nodes.some((each) => each === node) || links.includes(at.links[0]);
  });
  const kind = node !== undefined ? fabric.nodes[node].type : links.length > 1 ? "cables" : "cable";
  const closer = Object.assign(button("icon", close, "×"), { ariaLabel: "Close" });
  const [summary, ...rest] =
    node !== undefined
      ? aboutNode(context, node)
      : links.length === 1
        ? aboutCable(context, links[0])
        : [null, make("ul", "", ...links.map((link) => cableRow(context, link)))];
  return [
    make(
      "header",
      "",
      make("div", "", make("p", "kind", kind), make("h2", "", titleOf(fabric, parts))),
      closer,
    ),
    summary,
    own.length > 0 && make("ul", "own", ...own.map((finding) => findingEntry(finding, visit))),
    ...rest,
  ];
}

/** @param {string} state */
const stateOf = (state) => make("span", "state", dot(state), state);

/**
 * @param {Context} context
 * @param {number} index
 * @returns {Child[]}
 */
function aboutNode(context, index) {
  const { fabric, reports, setRouteEnd } = context;
  const { guid, name, type, lid, state, links } = fabric.nodes[index];
  const report = reports.get(guid);
  const partitions = (report?.ports ?? []).flatMap((port) => port.partitions ?? []);
  const memberships = partitions.map(
    (p) => `${p.name} ${p.p_key} (${p.full ? "full" : "limited"})`,
  );
  const byPort = [...links].sort(
    (a, b) => fabric.seenFrom(a, index).port - fabric.seenFrom(b, index).port,
  );
  return [
    facts([
      ["State", stateOf(state)],
      ["GUID", make("code", "", guid)],
      ["LID", lid > 0 && `${lid}`],
      ["Description", report?.description !== shortName(name) && report?.description],
      ["Partitions", [...new Set(memberships)].join(", ")],
    ]),
    type !== "switch" &&
      make(
        "p",
        "actions",
        button("plain", () => setRouteEnd("from", index), "Route from here"),
        button("plain", () => setRouteEnd("to", index), "Route to here"),
      ),
    make("h3", "", countOf(links.length, "cabled port")),
    make("ul", "", ...byPort.map((link) => cableRow(context, link, index))),
  ];
}

/**
 * @param {Context} context
 * @param {number} link
 * @param {number} [from] The node whose ports are being listed.
 */
function cableRow({ fabric, visit }, link, from) {
  const { state, rate } = fabric.links[link];
  const { sent, received } = fabric.traffic[link];
  const end = from === undefined ? undefined : fabric.seenFrom(link, from);
  const busy = Math.max(sent, received);
  const note = [state !== "up" && state, state !== "down" && rate, busy > 0 && percent(busy)];
  const row = button(
    "row",
    () => visit(fabric.placeOfLink(link)),
    dot(state),
    end && make("span", "port", `${end.port}`),
    make("span", "name", titleOf(fabric, { nodes: end ? [end.peer] : [], links: [link] })),
    make("span", "when", note.filter(Boolean).join(" · ")),
  );
  return make("li", "", row);
}

/**
 * @param {Context} context
 * @param {number} link
 * @returns {Child[]}
 */
function aboutCable(context, link) {
  const { a, aPort, b, bPort, state, rate, gbps } = context.fabric.links[link];
  const { sent, received, errors, waiting } = context.fabric.traffic[link];
  const live = state !== "down";
  return [
    facts([
      ["State", stateOf(state)],
      ["Rate", live && `${rate}, ${number(gbps)} Gb/s`],
      ["Errors", live && `${number(errors)} a minute`],
      ["Waiting", live && `${percent(waiting)} of the time`],
    ]),
    ...aboutEnd(context, a, aPort, sent),
    ...aboutEnd(context, b, bPort, received),
  ];
}

/**
 * @param {Context} context
 * @param {number} node
 * @param {number} portNumber
 * @param {number} sent
 */
function aboutEnd({ fabric, reports, visit }, node, portNumber, sent) {
  const { guid, name } = fabric.nodes[node];
  const port = reports.get(guid)?.ports.find((each) => each.port === portNumber);
  const counters = Object.entries(port?.counters ?? {});
  const raised = counters.filter(([, value]) => value > 0);
  const meter = Object.assign(make("meter", ""), { value: sent });
  /** @type {[string, Child][]} */
  const rows = raised.map(([counter, value]) => [counter, number(value)]);
  return [
    make(
      "h3",
      "",
      button("link", () => visit(fabric.placeOfNode(node)), shortName(name)),
      ` port ${portNumber}`,
    ),
    facts([
      ["Port state", port?.state],
      ["Sending", make("span", "state", meter, percent(sent))],
      ...rows,
      [raised.length > 0 ? "Other counters" : "Counters", raised.length < counters.length && "0"],
    ]),
  ];
}
