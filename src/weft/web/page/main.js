// Ties the feed, the map and the panels together. What is selected is kept as places, which
// outlast a version of the topology, and is mirrored in the address, which can be sent to others.

/** @import { Finding, Place } from "./api.js" */
/** @import { Parts } from "./fabric.js" */
/** @import { Point } from "./layout/geometry.js" */
import { readAddress, writeAddress } from "./address.js";
import {
  currentTab,
  isPanelShown,
  openTab,
  revealTab,
  showPanel,
  watchControls,
} from "./controls.js";
import { Fabric } from "./fabric.js";
import { follow } from "./feed.js";
import { MODES } from "./map/colouring.js";
import { watchGestures } from "./map/gestures.js";
import { MapView } from "./map/map_view.js";
import { titleOf } from "./panel/about.js";
import { Details } from "./panel/details.js";
import { byId, dot, make, number } from "./panel/dom.js";
import { Finder } from "./panel/finder.js";
import { absencesOf, showAbsences, showHealth, showLost } from "./panel/health.js";
import { showEvents, showFindings } from "./panel/notices.js";
import { refill } from "./panel/refill.js";
import { RoutePanel } from "./panel/route.js";
import { search } from "./search.js";

const MOST_MATCHES_SHOWN = 3000;

let fabric = new Fabric({ version: 0, nodes: [], links: [] });
/** @type {Finding[]} */
let findings = [];
/** @type {Place[]} */
let selection = [];
/** @type {Place[]} */
let matches = [];
let mode = "state";
let hasHadFabric = false;
/** Tells when the findings need to be drawn again. */
let findingsShown = "";

const map = new MapView(byId("map"), fabric);
const route = new RoutePanel({
  fabric: () => fabric,
  visit,
  onAsked() {
    if (route.ends.from && route.ends.to) select([]);
    record("pushState");
  },
  onRoute(isFirst) {
    refocus();
    if (isFirst && selection.length === 0) map.show(fabric.resolve(route.places));
  },
});
const details = new Details({
  visit,
  close: clear,
  setRouteEnd(end, node) {
    openTab("route");
    route.choose(end, { node });
    revealTab();
  },
});

/** Brings out what is searched for, selected or traced, or says that it is not there. */
function refocus() {
  map.setFocus(
    fabric.resolve([matches, selection].find((places) => places.length > 0) ?? route.places),
  );
  const unseenRefusal = route.refusal && !isPanelShown() ? [route.refusal] : [];
  showAbsences([...absencesOf(fabric, selection), ...unseenRefusal], clear);
}

function showDetails() {
  details.show(fabric, fabric.resolve(selection), findings);
}

/** @param {Place[]} places */
function select(places) {
  selection = places;
  refocus();
  showDetails();
  for (const scroller of ["details", "panel"]) byId(scroller).scrollTop = 0;
}

/** @param {Place} place */
function visit(place) {
  showPanel(true);
  select([place]);
  record("pushState");
  map.show(fabric.resolve(selection));
}

/** Drops the selection, or else the route. */
function clear() {
  if (selection.length > 0) select([]);
  else route.clear();
  record("pushState");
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
  refill(byId("legend"), ...(fabric.links.length > 0 ? keys : []));
}

/** @param {Parameters<typeof writeAddress>[1]} how */
function record(how) {
  const view = { selection, ends: route.ends, colour: mode };
  writeAddress({ ...view, tab: currentTab(), panel: isPanelShown() }, how);
}

function restore() {
  const view = readAddress();
  setMode(Object.hasOwn(MODES, view.colour) ? view.colour : "state");
  showPanel(view.panel);
  openTab(view.tab);
  route.setEnds(view.ends);
  select(view.selection);
  if (selection.length > 0) map.show(fabric.resolve(selection));
  else map.fit();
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

/**
 * @param {Parts | undefined} parts
 * @param {Parameters<typeof writeAddress>[1]} how
 */
function pick(parts, how) {
  if (parts) showPanel(true);
  select(parts ? fabric.placesOf(parts) : []);
  record(how);
}

new Finder(byId("search"), {
  fabric: () => fabric,
  search,
  onChoose({ node }) {
    visit(fabric.placeOfNode(node));
    byId("map").focus();
  },
  onMatches(found) {
    matches =
      found.length > MOST_MATCHES_SHOWN ? [] : found.map(({ node }) => fabric.placeOfNode(node));
    refocus();
  },
}).input.addEventListener("focus", ({ target }) =>
  /** @type {HTMLInputElement} */ (target).select(),
);

watchControls(map, () => {
  refocus();
  record("replaceState");
});
watchGestures(map, {
  onPick: (parts) => pick(parts, "pushState"),
  onWalk: (parts) => pick(parts, "replaceState"), // a held key would flood the history
  onHover: hover,
});
for (const name of Object.keys(MODES)) {
  byId(`colour-${name}`).onchange = () => {
    setMode(name);
    record("replaceState");
  };
}
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape" && !document.querySelector("dialog[open]")) clear();
});
addEventListener("hashchange", restore);
restore();

follow({
  onFabric(next) {
    fabric = next;
    findingsShown = "";
    map.setFabric(fabric);
    showLegend();
    refocus();
    if (!hasHadFabric) map.show(fabric.resolve(selection));
    hasHadFabric ||= fabric.nodes.length > 0;
  },
  onLoad() {
    setMode(mode);
    showDetails();
  },
  onStatus(status) {
    showHealth(status);
    const latest = JSON.stringify([status.findings, status.findings_omitted]);
    if (latest === findingsShown) return route.retry();
    [findings, findingsShown] = [status.findings, latest];
    showFindings(status, visit);
    map.setFindings(findings);
    showDetails();
    route.renew();
  },
  onEvents(events) {
    showEvents(events, visit);
    route.renew();
  },
  onLost: showLost,
});
