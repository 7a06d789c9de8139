// The health in the header, and the messages over the map.

/** @import { Place, Status } from "../api.js" */
/** @import { Fabric } from "../fabric.js" */
import { byId, clock, closeButton, countOf, dot, make } from "./dom.js";
import { refill } from "./refill.js";

/** @type {Record<string, string | undefined>} */
const WITHOUT_MAP = {
  discovering: "The manager is discovering the fabric.",
  watching: "The monitor has not read the fabric yet.",
  standby: "This manager is standing by, and has not read the fabric yet.",
  inactive: "This manager is inactive. The map is on the master's page.",
};

/** @param {Status} status */
export function showHealth(status) {
  const { state, healthy, findings, switches, hosts, cables } = status;
  const [errors, warnings] = ["error", "warning"].map((severity) =>
    findings.filter((finding) => finding.severity === severity),
  );
  const faults = [
    errors.length > 0 && countOf(errors.length, "error"),
    warnings.length > 0 && countOf(warnings.length, "warning"),
  ];
  const trouble = faults.filter(Boolean).join(", ");
  const more = status.findings_omitted > 0 ? " and more" : "";
  const role = state[0].toUpperCase() + state.slice(1);
  const hasMap = switches + hosts > 0;
  if (trouble) setHealth(errors.length > 0 ? "down" : "slow", trouble + more);
  else if (!hasMap) setHealth("faint", role);
  else if (healthy) setHealth("up", "Healthy");
  else setHealth("slow", "Not healthy");
  const census = [
    state !== "master" && role,
    countOf(switches, "switch", "switches"),
    countOf(hosts, "host"),
    countOf(cables, "cable"),
  ];
  refill(byId("census"), hasMap && census.filter(Boolean).join(" · "));
  // The panel may be hidden, so an empty map must itself say why.
  if (hasMap) setBanner("", "");
  else if (errors.length > 0) setBanner("error", `${errors[0].text} ${errors[0].remedy}`);
  else setBanner("", WITHOUT_MAP[state] ?? "");
  document.body.classList.remove("stale");
}

/**
 * A map on a wall must not go on saying that all is well.
 * @param {number} since
 * @param {string} why
 */
export function showLost(since, why) {
  if (document.body.classList.contains("stale")) return;
  document.body.classList.add("stale");
  setHealth("down", "No contact");
  setBanner("error", `No answer from the manager since ${clock(since)} (${why}). Still trying.`);
}

/**
 * @param {string} colour
 * @param {string} text
 */
function setHealth(colour, text) {
  refill(byId("health"), dot(colour), text);
  document.title = `${text} · weft`;
}

/**
 * @param {string} className
 * @param {string} text
 */
function setBanner(className, text) {
  byId("banner").className = className;
  refill(byId("banner"), text);
}

/**
 * A sentence for each of the places that the fabric lacks.
 * @param {Fabric} fabric
 * @param {Place[]} places
 */
export function absencesOf(fabric, places) {
  if (fabric.nodes.length === 0) return [];
  return places.flatMap((place) => {
    const [node] = fabric.resolve([place]).nodes;
    if (!fabric.byGuid.has(place.guid)) {
      return [`${place.name ?? place.guid} is not in this fabric. It may have been removed.`];
    }
    const isBare = node !== undefined && place.port !== 0;
    return isBare ? [`${fabric.nodes[node].name} port ${place.port} has no cable.`] : [];
  });
}

/**
 * @param {string[]} sentences
 * @param {() => void} close
 */
export function showAbsences(sentences, close) {
  const lines = [...new Set(sentences)].map((sentence) => make("p", "", sentence));
  const content = [make("div", "lines", ...lines), closeButton(close)];
  refill(byId("absent"), ...(lines.length > 0 ? content : []));
}
