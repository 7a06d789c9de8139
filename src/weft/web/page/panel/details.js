// The panel of a node, a cable, or the cables that share a line on the map.

/** @import { Finding, NodeReport, Sample } from "../api.js" */
/** @import { Fabric, Parts } from "../fabric.js" */
/** @import { Context } from "./about.js" */
import { ask, formatPlace } from "../api.js";
import { aboutCable, aboutNode, cableList, titleOf } from "./about.js";
import { byId, closeButton, keyed, make } from "./dom.js";
import { findingEntry } from "./notices.js";
import { refill } from "./refill.js";

/**
 * @typedef {Pick<Context, "visit" | "setRouteEnd"> & {close: () => void}} Actions
 * @typedef {{reports: Map<string, NodeReport>, samples: Sample[]}} Readings
 */

export class Details {
  #element = byId("details");
  #turn = 0;
  #subject = "";
  /** @type {Readings} */
  #readings = { reports: new Map(), samples: [] };

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
  }

  /**
   * Shows what the topology tells at once, and counters, partitions and history when they come.
   * @param {Fabric} fabric
   * @param {Parts} parts
   * @param {Finding[]} findings
   */
  async show(fabric, parts, findings) {
    const turn = ++this.#turn;
    const subject = fabric.placesOf(parts).map(formatPlace).join();
    if (subject !== this.#subject) this.#readings.samples = [];
    this.#subject = subject;
    this.#element.hidden = !subject;
    if (!subject) return;
    const render = () => {
      const context = { ...this.actions, ...this.#readings, fabric };
      refill(this.#element, keyed(subject, describe(context, parts, findings)));
    };
    render();
    const readings = await read(fabric, parts);
    if (turn !== this.#turn) return;
    this.#readings = readings;
    render();
  }
}

/**
 * Failures are passed over: a node that has gone may have no report, and the header tells of a
 * manager that has.
 * @param {Fabric} fabric
 * @param {Parts} parts
 * @returns {Promise<Readings>}
 */
async function read(fabric, { nodes, links }) {
  const cable = nodes.length === 0 && links.length === 1 && fabric.links[links[0]];
  const guids = (cable ? [cable.a, cable.b] : nodes.slice(0, 1)).map((n) => fabric.nodes[n].guid);
  const nothing = () => undefined;
  const [history, ...answers] = await Promise.all([
    cable
      ? ask("history", { node: formatPlace(fabric.placeOfLink(links[0])) }).catch(nothing)
      : undefined,
    ...guids.map((node) => ask("ports", { node }).catch(nothing)),
  ]);
  const reports = answers.flatMap((answer) => answer?.nodes ?? []);
  return {
    reports: new Map(reports.map((report) => [report.guid, report])),
    samples: history?.samples ?? [],
  };
}

/**
 * @param {Context & Actions} context
 * @param {Parts} parts
 * @param {Finding[]} findings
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
  const [summary, ...rest] =
    node !== undefined
      ? aboutNode(context, node)
      : links.length === 1
        ? aboutCable(context, links[0])
        : [null, cableList(context, links)];
  return make(
    "div",
    "",
    make(
      "header",
      "",
      make("div", "", make("p", "kind", kind), make("h2", "", titleOf(fabric, parts))),
      closeButton(close),
    ),
    summary,
    own.length > 0 && make("ul", "own", ...own.map((finding) => findingEntry(finding, visit))),
    ...rest,
  );
}
