// The lists of findings and events.

/** @import { FabricEvent, Finding, Place, Status } from "../api.js" */
/** @import { Child } from "./dom.js" */
import { button, byId, clock, dot, keyed, make, number } from "./dom.js";
import { refill } from "./refill.js";

/** @typedef {(place: Place) => void} Visit */

/** @type {Record<string, string | undefined>} */
const COLOURS = { error: "down", warning: "slow" };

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
  const { id, text, remedy, severity, since } = finding;
  const when = make("span", "when", `${severity} since ${clock(since)}`);
  const lines = [make("span", "", text), make("span", "remedy", remedy), when];
  return keyed(id, entry(finding, visit, ...lines));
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
  const entries = events.map((event) => {
    const lines = [make("span", "", event.text), make("span", "when", clock(event.time))];
    return keyed(`${event.number}`, entry(event, visit, ...lines));
  });
  refill(
    byId("events"),
    make("ul", "", ...entries.reverse()),
    events.length === 0 && make("p", "aside", "No events yet."),
  );
}
