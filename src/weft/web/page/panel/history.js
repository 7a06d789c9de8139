// The charts of a cable's load and errors over the last polls of the counters.

/** @import { Sample } from "../api.js" */
/** @import { Child } from "./dom.js" */
import { clock, countOf, dot, make, percent, shape } from "./dom.js";

/** @typedef {{label: string, colour: string, heights: number[]}} Series Heights are 0 to 1. */

/**
 * @param {Sample[]} samples
 * @param {string} near The name of the end that they were seen from.
 * @param {string} far
 * @returns {Child}
 */
export function historyOf(samples, near, far) {
  if (samples.length === 0) return null;
  const [times, sent, received, errors, waiting] = samples[0].map((_, column) =>
    samples.map((sample) => sample[column]),
  );
  /** @type {(name: string, colour: string, shares: number[]) => Series} */
  const load = (name, colour, shares) => {
    return { label: `${name}, at most ${percent(Math.max(...shares))}`, colour, heights: shares };
  };
  const total = errors.reduce((sum, count) => sum + count);
  const most = Math.max(1, ...errors);
  return make(
    "div",
    "history",
    make("h3", "", `The last ${countOf(samples.length, "poll")}`),
    chart("load", [
      load(`From ${near}`, "accent", sent),
      load(`From ${far}`, "up", received),
      ...(waiting.some(Boolean) ? [load("Waiting", "slow", waiting)] : []),
    ]),
    chart("errors", [
      {
        label: countOf(total, "error"),
        colour: "down",
        // One error must show beside a thousand.
        heights: errors.map((count) => count && Math.max(0.1, count / most)),
      },
    ]),
    make(
      "p",
      "when",
      ...[times[0], times[times.length - 1]].map((t) => make("span", "", clock(t))),
    ),
  );
}

/**
 * @param {string} className
 * @param {Series[]} series
 */
function chart(className, series) {
  const viewBox = `0 0 ${series[0].heights.length} 1`;
  const keys = series.map(({ label, colour }) => make("span", "state", dot(colour), label));
  return make(
    "figure",
    className,
    make("figcaption", "", ...keys),
    shape(
      "svg",
      { viewBox, preserveAspectRatio: "none", "aria-hidden": "true" },
      ...series.map(steps),
    ),
  );
}

/** @param {Series} series */
function steps({ colour, heights }) {
  const outline = heights.map((height, poll) => `V${1 - height}H${poll + 1}`).join("");
  return shape("path", { d: `M0 1${outline}V1`, color: `var(--${colour})` });
}
