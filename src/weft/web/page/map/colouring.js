/** @import { Fabric, Link, Traffic } from "../fabric.js" */
/** @import { Scene } from "../layout/scene.js" */

/**
 * @typedef {{label: string, colour: string, thread?: string}} Level Colours are properties of
 *   theme.css. `thread` is that of lines, where it differs from that of hosts.
 * @typedef {{levels: Level[], levelOf: (link: Link, traffic: Traffic) => number}} Mode
 *   Later levels are worse, and hide earlier ones. The last is always "down".
 */

/** @type {(label: string, colour?: string) => Level} */
const level = (label, colour = label) => ({ label, colour });

/** @type {(value: number, limits: number[]) => number} */
const step = (value, limits) =>
  value > 0 ? 1 + limits.filter((limit) => value >= limit).length : 0;

const STATES = ["up", "unused", "drained", "slow", "down"];

/** @type {Record<string, Mode>} */
export const MODES = {
  state: {
    levels: [{ ...level("up"), thread: "thread" }, ...STATES.slice(1).map((state) => level(state))],
    levelOf: ({ state }) => STATES.indexOf(STATES.includes(state) ? state : "unused"),
  },
  load: {
    levels: [
      level("idle", "quiet"),
      ...["under 25%", "25–50%", "50–75%", "75–90%", "over 90%"].map((label, i) =>
        level(label, `heat${i + 1}`),
      ),
      level("down"),
    ],
    levelOf: (_, { sent, received }) => step(Math.max(sent, received), [0.25, 0.5, 0.75, 0.9]),
  },
  errors: {
    levels: [
      level("none", "quiet"),
      level("lately", "drained"),
      ...["under 1 a minute", "1–10", "10–100", "over 100"].map((label, i) =>
        level(label, `heat${i + 2}`),
      ),
      level("down"),
    ],
    levelOf: (_, { errors, recentErrors }) =>
      errors > 0 ? 1 + step(errors, [1, 10, 100]) : Math.sign(recentErrors),
  },
};

/** The level of every cable, and the strands and cells of each level. */
export class Colouring {
  /**
   * @param {Scene} scene
   * @param {Mode} mode
   */
  constructor({ fabric, plan, cells }, { levels, levelOf }) {
    this.levels = levels;
    this.down = levels.length - 1;
    this.counts = levels.map(() => 0);
    this.ofLink = new Uint8Array(fabric.links.length);
    fabric.links.forEach((link, index) => {
      this.ofLink[index] = link.state === "down" ? this.down : levelOf(link, fabric.traffic[index]);
      this.counts[this.ofLink[index]]++;
    });
    this.strands = levels.map(() => plan.strands.slice(0, 0));
    for (const strand of plan.strands) this.strands[this.worst(strand.links)].push(strand);
    this.cells = levels.map(() => cells.slice(0, 0));
    for (const cell of cells) this.cells[this.ofLink[cell.link]].push(cell);
  }

  /** @param {number[]} links */
  worst(links) {
    return links.reduce((worst, link) => Math.max(worst, this.ofLink[link]), 0);
  }
}
