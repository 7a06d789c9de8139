/** @import { Point, Rect } from "../layout/geometry.js" */

const CLOSEST = 110; // pixels to a unit of the map
const CLOSEST_FIT = 76;
const MARGIN = { left: 64, top: 28, right: 28, bottom: 28 }; // the captions are on the left

/** An immutable view of the map: the point at its centre, and its size in CSS pixels. */
export class Camera {
  constructor(x = 0, y = 0, scale = 1, width = 1, height = 1) {
    this.x = x;
    this.y = y;
    this.scale = scale;
    this.width = width;
    this.height = height;
  }

  /** @param {Point} point */
  toScreen({ x, y }) {
    return {
      x: (x - this.x) * this.scale + this.width / 2,
      y: (y - this.y) * this.scale + this.height / 2,
    };
  }

  /** @param {Point} pixel */
  toMap({ x, y }) {
    return {
      x: (x - this.width / 2) / this.scale + this.x,
      y: (y - this.height / 2) / this.scale + this.y,
    };
  }

  /** Of the room for the fabric, within what the layouts are good at. */
  aspect() {
    const { width, height } = this.#room();
    return Math.min(2.6, Math.max(1.1, width / height));
  }

  #room() {
    return {
      width: Math.max(1, this.width - MARGIN.left - MARGIN.right),
      height: Math.max(1, this.height - MARGIN.top - MARGIN.bottom),
    };
  }

  /** @returns {Rect} */
  visible() {
    const [from, to] = [this.toMap({ x: 0, y: 0 }), this.toMap({ x: this.width, y: this.height })];
    return { left: from.x, top: from.y, right: to.x, bottom: to.y };
  }

  /**
   * @param {Point} centre
   * @param {number} scale
   */
  at({ x, y }, scale = this.scale) {
    return new Camera(x, y, scale, this.width, this.height);
  }

  /** @param {Rect} rect */
  fitting({ left, top, right, bottom }, closest = CLOSEST_FIT) {
    const scale = Math.min(
      closest,
      this.#room().width / (right - left),
      this.#room().height / (bottom - top),
    );
    const x = (left + right + (MARGIN.right - MARGIN.left) / scale) / 2;
    const y = (top + bottom + (MARGIN.bottom - MARGIN.top) / scale) / 2;
    return this.at({ x, y }, scale);
  }

  /**
   * @param {number} factor
   * @param {Point} pixel Stays where it is.
   * @param {number} farthest
   */
  zoomed(factor, pixel, farthest) {
    const scale = Math.min(CLOSEST, Math.max(farthest, this.scale * factor));
    const fixed = this.toMap(pixel);
    const share = this.scale / scale;
    return this.at(
      { x: fixed.x + (this.x - fixed.x) * share, y: fixed.y + (this.y - fixed.y) * share },
      scale,
    );
  }

  /**
   * Shifted as little as it takes to show no more beyond the rectangle than the margins.
   * @param {Rect} rect
   */
  filledBy({ left, top, right, bottom }) {
    /** @type {(at: number, low: number, high: number, side: number) => number} */
    const shift = (at, low, high, side) => {
      const half = Math.min((side / 2 - MARGIN.left) / this.scale, (high - low) / 2);
      return Math.min(high - half, Math.max(low + half, at));
    };
    return this.at({
      x: shift(this.x, left, right, this.width),
      y: shift(this.y, top, bottom, this.height),
    });
  }

  /**
   * The centre stays on the fabric, so that it cannot be lost.
   * @param {Rect} rect
   */
  keptWithin({ left, top, right, bottom }) {
    return this.at({
      x: Math.min(right, Math.max(left, this.x)),
      y: Math.min(bottom, Math.max(top, this.y)),
    });
  }

  /**
   * @param {Camera} goal
   * @param {number} t From 0 to 1.
   */
  toward(goal, t) {
    /** @type {(a: number, b: number) => number} */
    const mix = (a, b) => a + (b - a) * t;
    return this.at(
      { x: mix(this.x, goal.x), y: mix(this.y, goal.y) },
      1 / mix(1 / this.scale, 1 / goal.scale),
    );
  }
}
