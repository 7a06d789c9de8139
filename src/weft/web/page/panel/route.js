/** @import { Ends } from "../address.js" */
/** @import { Explanation, Hop, Place, SharedPartition } from "../api.js" */
/** @import { Fabric } from "../fabric.js" */
/** @import { Match } from "../search.js" */
import { Refusal, ask, formatPlace, parsePlace } from "../api.js";
import { searchRouteEnds } from "../search.js";
import { button, byId, countOf, dot, facts, make, number } from "./dom.js";
import { Finder } from "./finder.js";
import { refill } from "./refill.js";

/**
 * @typedef {object} Client
 * @property {() => Fabric} fabric
 * @property {(place: Place) => void} visit
 * @property {() => void} onAsked The user has changed the ends.
 * @property {(isFirst: boolean) => void} onRoute `isFirst` is false if the route was only renewed.
 *
 * @typedef {object} Answer
 * @property {HTMLElement} content
 * @property {Place[]} [places]
 * @property {string} [refusal]
 * @property {boolean} [isPending] The manager cannot tell yet.
 */

const ENDS = /** @type {const} */ (["from", "to"]);

/** Asks the manager how two hosts talk. */
export class RoutePanel {
  /** What the manager is asked: the place of a chosen node, or whatever was typed. */
  ends = { from: "", to: "" };
  /** @type {Place[]} */
  places = [];
  /** Why the manager does not accept the ends. */
  refusal = "";
  /** @type {Partial<Ends>} What has been typed since. */
  #draft = {};
  #turn = 0;
  #isAnswered = false;
  #isPending = false;

  /** @param {Client} client */
  constructor(client) {
    this.client = client;
    this.inputs = { from: this.#field("from"), to: this.#field("to") };
    byId("route-form").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#change({});
    });
    byId("route-swap").onclick = () => {
      const { from, to } = { ...this.ends, ...this.#draft };
      this.#change({ from: to, to: from });
    };
  }

  /** @param {keyof Ends} end */
  #field(end) {
    const { input } = new Finder(byId(`route-${end}`), {
      fabric: this.client.fabric,
      search: searchRouteEnds,
      onChoose: (match) => this.choose(end, match),
    });
    input.addEventListener("input", () => (this.#draft[end] = input.value.trim()));
    return input;
  }

  /**
   * @param {keyof Ends} end
   * @param {Match} match
   */
  choose(end, { node, endport }) {
    const { guid } = this.client.fabric().nodes[node];
    this.#change({ [end]: formatPlace({ guid, port: endport?.port ?? 0 }) });
    const other = end === "from" ? "to" : "from";
    if (!this.ends[other]) this.inputs[other].focus();
  }

  clear() {
    this.#change({ from: "", to: "" });
  }

  /** @param {Partial<Ends>} ends */
  #change(ends) {
    this.setEnds({ ...this.ends, ...this.#draft, ...ends });
    this.client.onAsked();
  }

  /** @param {Ends} ends */
  setEnds(ends) {
    [this.ends, this.#draft, this.#isAnswered] = [ends, {}, false];
    for (const end of ENDS) this.inputs[end].value = ends[end];
    this.renew();
  }

  /** Asks again, if the manager could not tell the last time. */
  retry() {
    if (this.#isPending) this.renew();
  }

  /** The route may have moved. */
  async renew() {
    const turn = ++this.#turn;
    this.#isPending = false;
    this.#nameEnds();
    const { content, places = [], refusal = "", isPending = false } = await this.#trace();
    if (turn !== this.#turn) return;
    [this.places, this.refusal, this.#isPending] = [places, refusal, isPending];
    refill(byId("route-answer"), content);
    this.client.onRoute(!this.#isAnswered);
    this.#isAnswered ||= !isPending;
  }

  #nameEnds() {
    const { nodes, byGuid } = this.client.fabric();
    for (const end of ENDS) {
      const { guid, port } = parsePlace(this.ends[end]);
      const node = nodes[byGuid.get(guid) ?? -1];
      if (!node || end in this.#draft) continue;
      this.inputs[end].value = port === 0 ? node.name : `${node.name} port ${port}`;
    }
  }

  /** @returns {Promise<Answer>} */
  async #trace() {
    if (!this.ends.from || !this.ends.to) {
      return { content: make("p", "aside", "Choose two hosts to see the way between them.") };
    }
    const content = make("p", "aside", "Waiting for the manager's routes.");
    if (this.client.fabric().nodes.length === 0) return { content, isPending: true };
    try {
      const route = await ask("explain", this.ends);
      return { content: describe(route, this.client.visit), places: placesOn(route) };
    } catch (error) {
      if (!(error instanceof Refusal)) return { content, isPending: true };
      return { content: make("p", "problem", error.message), refusal: error.message };
    }
  }
}

/**
 * The cables of a route, and its ends if the cables do not join them.
 * @param {Explanation} route
 */
function placesOn({ can_talk, from, to, hops }) {
  const ends = [from, to].map(({ place }) => ({ guid: place.guid, port: 0 }));
  return [...hops.map((hop) => hop.from), ...(can_talk && hops.length > 0 ? [] : ends)];
}

/**
 * @param {Explanation} route
 * @param {(place: Place) => void} visit
 */
function describe(route, visit) {
  const { can_talk, problems, partition, sl, sl_rule, mtu, gbps, hops } = route;
  const others = route.shared_partitions.filter(({ p_key }) => p_key !== partition?.p_key);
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
      ["Also share", others.length > 0 && make("ul", "", ...others.map(sharedEntry))],
    ]),
    make("ol", "hops", ...hops.map((hop) => make("li", "", hopEntry(hop, visit)))),
  );
}

/** @param {SharedPartition} partition */
function sharedEntry({ name, p_key, sl, sl_rule, lane, refusal }) {
  const terms = [sl !== null && `SL ${sl} (${sl_rule})`, lane !== null && `VL ${lane}`];
  const note = refusal ?? terms.filter(Boolean).join(", ");
  return make("li", "", `${name} ${p_key}`, note && `: ${note}`);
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
