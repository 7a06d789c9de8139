/** @import { Explanation, Hop, Place } from "../api.js" */
/** @import { Fabric } from "../fabric.js" */
import { ask, messageOf } from "../api.js";
import { button, byId, countOf, dot, facts, make, number, refill } from "./dom.js";
import { Finder } from "./finder.js";

/**
 * @typedef {object} Client
 * @property {() => Fabric} fabric
 * @property {(place: Place) => void} visit
 * @property {(asked: boolean) => void} onRoute `asked` is false if the route was only renewed.
 */

/** Asks the manager how two hosts talk. */
export class RoutePanel {
  /** What the manager is asked: the GUID of a chosen node, or whatever was typed. */
  ends = { from: "", to: "" };
  /** @type {Place[]} */
  places = [];
  #turn = 0;
  #asked = false;

  /** @param {Client} client */
  constructor(client) {
    this.client = client;
    this.inputs = { from: this.#field("from"), to: this.#field("to") };
    byId("route-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.trace();
    });
    byId("route-swap").onclick = () => this.setEnds({ from: this.ends.to, to: this.ends.from });
  }

  /** @param {"from" | "to"} end */
  #field(end) {
    const { fabric } = this.client;
    const { input } = new Finder(byId(`route-${end}`), {
      fabric,
      onChoose: (node) => this.setEnd(end, node),
    });
    input.addEventListener("input", () => (this.ends[end] = input.value.trim()));
    return input;
  }

  /**
   * @param {"from" | "to"} end
   * @param {number} node
   */
  setEnd(end, node) {
    this.setEnds({ ...this.ends, [end]: this.client.fabric().nodes[node].guid });
    const other = end === "from" ? "to" : "from";
    if (!this.ends[other]) this.inputs[other].focus();
  }

  /** @param {{from: string, to: string}} ends */
  setEnds(ends) {
    const { nodes, byGuid } = this.client.fabric();
    this.ends = ends;
    this.inputs.from.value = nodes[byGuid.get(ends.from) ?? -1]?.name ?? ends.from;
    this.inputs.to.value = nodes[byGuid.get(ends.to) ?? -1]?.name ?? ends.to;
    this.trace();
  }

  /** The route may have moved. */
  renew() {
    if (this.places.length > 0 && !byId("route-form").querySelector("[aria-expanded=true]"))
      this.trace(false);
  }

  async trace(asked = true) {
    const turn = ++this.#turn;
    this.#asked ||= asked;
    let content = [make("p", "aside", "Choose two hosts to see the way between them.")];
    /** @type {Place[]} */
    let places = [];
    try {
      if (this.ends.from && this.ends.to) {
        const route = await ask("explain", this.ends);
        const ends = [route.from, route.to].map(({ place }) => ({ guid: place.guid, port: 0 }));
        places = [
          ...route.hops.map((hop) => hop.from),
          ...(route.can_talk && route.hops.length > 0 ? [] : ends),
        ];
        content = [describe(route, this.client.visit)];
      }
    } catch (error) {
      content = [make("p", "problem", messageOf(error))];
    }
    if (turn !== this.#turn) return;
    this.places = places;
    refill(byId("route-answer"), ...content);
    this.client.onRoute(this.#asked);
    this.#asked = false;
  }
}

/**
 * @param {Explanation} route
 * @param {(place: Place) => void} visit
 */
function describe({ can_talk, problems, partition, sl, sl_rule, mtu, gbps, hops }, visit) {
  const verdict = can_talk
    ? `They can talk, over ${countOf(hops.length, "cable")}.`
    : "They cannot talk.";
  return make(
    "div",
    "",
    make("p", "verdict", dot(can_talk ? "up" : "down"), verdict),
    ...problems.map((problem) => make("p", "problem", problem)),
    facts([
      ["Partition", partition && `${partition.name} ${partition.p_key}`],
      ["SL", sl !== null && `${sl} (${sl_rule})`],
      ["MTU", mtu !== null && `${number(mtu)} bytes`],
      ["Rate", gbps !== null && `${number(gbps)} Gb/s`],
    ]),
    make("ol", "hops", ...hops.map((hop) => make("li", "", hopEntry(hop, visit)))),
  );
}

/**
 * @param {Hop} hop
 * @param {(place: Place) => void} visit
 */
function hopEntry({ from, to, rate, findings }, visit) {
  const lines = make(
    "span",
    "lines",
    make("span", "", from.name),
    make("span", "remedy", `to ${to.name}`),
    ...findings.map((finding) => make("span", "warning", finding)),
  );
  return button(
    "entry",
    () => visit(from),
    dot(findings.length > 0 ? "slow" : "focus"),
    lines,
    make("span", "when", rate),
  );
}
