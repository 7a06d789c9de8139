// The view as the fragment of the page's address, which can be sent to others.

/** @import { Place } from "./api.js" */
import { formatPlace, parsePlace } from "./api.js";

/**
 * @typedef {{from: string, to: string}} Ends Of a route, as the manager is asked for it.
 * @typedef {{selection: Place[], ends: Ends, colour: string, tab: string, panel: boolean}} View
 */

/** @param {Ends} ends */
const usualTab = ({ from, to }) => (from || to ? "route" : "findings");

/** @returns {View} */
export function readAddress() {
  const query = new URLSearchParams(location.hash.slice(1));
  const ends = { from: query.get("from") ?? "", to: query.get("to") ?? "" };
  return {
    selection: (query.get("at") ?? "").split(",").filter(Boolean).map(parsePlace),
    ends,
    colour: query.get("colour") ?? "state",
    tab: query.get("tab") ?? usualTab(ends),
    panel: query.get("panel") !== "off",
  };
}

/**
 * @param {View} view
 * @param {"pushState" | "replaceState"} how Only the first makes a step for Back to undo.
 */
export function writeAddress({ selection, ends, colour, tab, panel }, how) {
  const members = {
    at: selection.map(formatPlace).join(","),
    ...ends,
    colour: colour === "state" ? "" : colour,
    tab: tab === usualTab(ends) ? "" : tab,
    panel: panel ? "" : "off",
  };
  const query = new URLSearchParams(Object.entries(members).filter(([, value]) => value));
  const fragment = `${query}`.replace(/%3A|%2C/g, decodeURIComponent);
  if (fragment === location.hash.slice(1)) return;
  history[how](null, "", fragment ? `#${fragment}` : location.pathname + location.search);
}
