// Ties the feed, the map and the panels together. What is selected is kept as places, which
// outlast a version of the topology, and is mirrored in the address, which can be sent to others.

/** @import { Finding, Place } from "./api.js" */
/** @import { Parts } from "./fabric.js" */
/** @import { Point } from "./layout/geometry.js" */
import { messageOf } from "./api.js";
import { openTab, showPanel, watchControls } from "./controls.js";
import { Fabric } from "./fabric.js";
import { follow } from "./feed.js";
import { MODES } from "./map/colouring.js";
import { watchGestures } from "./map/gestures.js";
import { MapView } from "./map/map_view.js";
import { Details, titleOf } from "./panel/details.js";
import { byId, dot, make, number, refill } from "./panel/dom.js";
import { Finder } from "./panel/finder.js";
import { showEvents, showFindings, showHealth, showLost } from "./panel/notices.js";
import { RoutePanel } from "./panel/route.js";

const MOST_MATCHES_SHOWN = 3000;

let fabric = new Fabric({ version: 0, nodes: [], links: [] });
/** @type {Finding[]} */
let findings = [];
/** @type {Place[]} */
let selection = [];
/** @type {Place[]} */
let matches = [];
let mode = "state";
let addressRead = false;
/** Tells when the findings need to be drawn again. */
let findingsShown = "";

const map = new MapView(byId("map"), fabric);
const route = new RoutePanel({
  fabric: () => fabric,
  visit,
  onRoute(asked) {
    if (!asked) return refocus();
    if (route.places.length > 0) selection = [];
    select(selection);
    map.show(fabric.resolve(route.places));
  },
});
const details = new Details({
  visit,
  close: clear,
  setRouteEnd(end, node) {
    openTab("route");
    route.setEnd(end, node);
  },
});

function refocus() {
  map.setFocus(
    fabric.resolve([matches, selection].find((places) => places.length > 0) ?? route.places),
  );
}

/** @param {Place[]} places */
function select(places) {
  selection = places;
  refocus();
  details.show(fabric, fabric.resolve(selection), findings);
  byId("details").scrollTop = 0;
  writeAddress();
}

/** @param {Place} place */
function visit(place) {
  showPanel(true);
  select([place]);
  map.show(fabric.resolve(selection));
}

/** Drops the selection, or else the route. */
function clear() {
  if (selection.length > 0) select([]);
  else route.setEnds({ from: "", to: "" });
  byId("map").focus();
}

/** @param {string} name */
function setMode(name) {
  mode = name;
  /** @type {HTMLInputElement} */ (byId(`colour-${name}`)).checked = true;
  map.recolour(MODES[name]);
  showLegend();
}

function showLegend() {
  const { levels, counts } = map.colouring;
  const keys = levels.map(({ label, colour, thread }, level) =>
    make(
      "li",
      "",
      thread && dot(thread),
      dot(colour),
      label,
      counts[level] > 0 && make("b", "", number(counts[level])),
    ),
  );
  refill(byId("legend"), ...keys);
}

function writeAddress() {
  if (!addressRead) return;
  const at = selection.length === 1 ? `${selection[0].guid}:${selection[0].port}` : "";
  const members = {
    at,
    ...route.ends,
    colour: mode === "state" ? "" : mode,
    panel: byId("panel").hidden ? "off" : "",
  };
  const query = new URLSearchParams(Object.entries(members).filter(([, value]) => value));
  history.replaceState(null, "", `${query}` ? `#${query}` : location.pathname);
}

function readAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const [guid, port] = (query.get("at") ?? "").split(":");
  const ends = { from: query.get("from") ?? "", to: query.get("to") ?? "" };
  addressRead = true;
  setMode(Object.keys(MODES).find((name) => name === query.get("colour")) ?? "state");
  showPanel(query.get("panel") !== "off");
  if (guid) return visit({ guid, port: Number(port) || 0 });
  if (ends.from && ends.to) openTab("route");
  route.setEnds(ends);
}

/**
 * @param {Parts | undefined} parts
 * @param {Point} pixel
 */
function hover(parts, { x, y }) {
  const tip = byId("tip");
  map.setHover(parts);
  map.element.classList.toggle("pointing", Boolean(parts));
  tip.hidden = !parts;
  if (!parts) return;
  refill(tip, titleOf(fabric, parts));
  const left = Math.max(0, Math.min(x + 14, map.element.clientWidth - tip.offsetWidth - 8));
  tip.style.transform = `translate(${left}px, ${y < 60 ? y + 22 : y - 36}px)`;
}

/** @param {Parts | undefined} parts */
function pick(parts) {
  if (!parts) return select([]);
  showPanel(true);
  select([
    ...parts.nodes.map((node) => fabric.placeOfNode(node)),
    ...parts.links.map((link) => fabric.placeOfLink(link)),
  ]);
}

new Finder(byId("search"), {
  fabric: () => fabric,
  onChoose(node) {
    visit(fabric.placeOfNode(node));
    byId("map").focus();
  },
  onMatches(nodes) {
    matches =
      nodes.length > MOST_MATCHES_SHOWN ? [] : nodes.map((node) => fabric.placeOfNode(node));
    refocus();
  },
}).input.addEventListener("focus", ({ target }) =>
  /** @type {HTMLInputElement} */ (target).select(),
);

watchControls(map);
watchGestures(map, { onPick: pick, onHover: hover });
for (const name of Object.keys(MODES)) {
  byId(`colour-${name}`).onchange = () => {
    setMode(name);
    writeAddress();
  };
}
byId("toggle-panel").onclick = () => {
  showPanel(byId("panel").hidden);
  writeAddress();
};
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && !document.querySelector("dialog[open]")) clear();
});
addEventListener("hashchange", readAddress);

follow({
  onFabric(next) {
    fabric = next;
    findingsShown = "";
    map.setFabric(fabric);
    showLegend();
    if (!addressRead && fabric.nodes.length > 0) readAddress();
    refocus();
  },
  onLoad() {
    setMode(mode);
    details.show(fabric, fabric.resolve(selection), findings);
  },
  onStatus(status) {
    showHealth(status);
    const latest = JSON.stringify([status.findings, status.findings_omitted]);
    if (latest === findingsShown) return;
    [findings, findingsShown] = [status.findings, latest];
    showFindings(status, visit);
    map.setFindings(findings);
    details.show(fabric, fabric.resolve(selection), findings);
    route.renew();
  },
  onEvents(events) {
    showEvents(events, visit);
    route.renew();
  },
  onLost: (error) => showLost(messageOf(error)),
});
