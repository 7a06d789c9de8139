// The health in the header, and the lists of findings and events.

/** @import { FabricEvent, Finding, Place, Status } from "../api.js" */
/** @import { Child } from "./dom.js" */
import { button, byId, clock, countOf, dot, make, number, refill } from "./dom.js";

/** @typedef {(place: Place) => void} Visit */

/** @type {Record<string, string | undefined>} */
const COLOURS = { error: "down", warning: "slow" };

/** @type {Record<string, string | undefined>} */
const WITHOUT_MAP = {
  discovering: "The manager is discovering the fabric.",
  standby: "This manager is standing by. The map is on the master's page.",
  inactive: "This manager is inactive. The map is on the master's page.",
};

/**
 * @param {{severity: string, place: Place | null}} notice
 * @param {Visit} visit
 * @param {Child[]} lines
 */
function entry({ severity, place }, visit, ...lines) {
  const mark = Object.assign(dot(COLOURS[severity] ?? "faint"), { title: severity });
  const content = [mark, make("span", "lines", ...lines)];
  return make(
    "li",
    "",
    place ? button("entry", () => visit(place), ...content) : make("div", "entry", ...content),
  );
}

/**
 * @param {Finding} finding
 * @param {Visit} visit
 */
export function findingEntry(finding, visit) {
  const { text, remedy, severity, since } = finding;
  const when = make("span", "when", `${severity} since ${clock(since)}`);
  return entry(finding, visit, make("span", "", text), make("span", "remedy", remedy), when);
}

/**
 * @param {Status} status
 * @param {Visit} visit
 */
export function showFindings({ findings, findings_omitted: omitted }, visit) {
  refill(byId("findings-count"), findings.length > 0 && number(findings.length + omitted));
  refill(
    byId("findings"),
    make("ul", "", ...findings.map((finding) => findingEntry(finding, visit))),
    findings.length === 0 && make("p", "aside", "No open findings."),
    omitted > 0 && make("p", "aside", `And ${number(omitted)} more.`),
  );
}

/**
 * @param {FabricEvent[]} events
 * @param {Visit} visit
 */
export function showEvents(events, visit) {
  const entries = events.map((event) =>
    entry(event, visit, make("span", "", event.text), make("span", "when", clock(event.time))),
  );
  refill(
    byId("events"),
    make("ul", "", ...entries.reverse()),
    events.length === 0 && make("p", "aside", "No events yet."),
  );
}

/** @param {Status} status */
export function showHealth({
  state,
  healthy,
  findings,
  findings_omitted,
  switches,
  hosts,
  cables,
}) {
  const [errors, warnings] = ["error", "warning"].map(
    (kind) => findings.filter((f) => f.severity === kind).length,
  );
  const faults = [
    errors > 0 && countOf(errors, "error"),
    warnings > 0 && countOf(warnings, "warning"),
  ];
  const trouble = faults.filter(Boolean).join(", ") + (findings_omitted > 0 ? " and more" : "");
  if (state !== "master") setHealth("faint", state[0].toUpperCase() + state.slice(1));
  else if (healthy) setHealth("up", "Healthy");
  else setHealth(errors > 0 ? "down" : "slow", trouble || "Not healthy");
  const census = [
    countOf(switches, "switch", "switches"),
    countOf(hosts, "host"),
    countOf(cables, "cable"),
  ];
  refill(byId("census"), state === "master" && census.join(" · "));
  refill(byId("banner"), WITHOUT_MAP[state]);
  document.body.classList.remove("stale");
}

/**
 * A map on a wall must not go on saying that all is well.
 * @param {string} why
 */
export function showLost(why) {
  if (document.body.classList.contains("stale")) return;
  document.body.classList.add("stale");
  setHealth("down", "No contact");
  refill(
    byId("banner"),
    `No answer from the manager since ${clock(Date.now() / 1000)} (${why}). Still trying.`,
  );
}

/**
 * @param {string} colour
 * @param {string} text
 */
function setHealth(colour, text) {
  refill(byId("health"), dot(colour), text);
  document.title = `${text} · weft`;
}
