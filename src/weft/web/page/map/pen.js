/** @import { Box, Curve, Point } from "../layout/geometry.js" */
/** @import { Camera } from "./camera.js" */
import { CELL } from "../layout/geometry.js";

const SMALLEST_TEXT = 6.5;

/** Draws things of the map on a canvas, in the colours of the style sheet. */
export class Pen {
  /**
   * Clears the canvas.
   * @param {HTMLCanvasElement} canvas
   * @param {Camera} camera
   */
  constructor(canvas, camera) {
    const [width, height] = [camera.width, camera.height].map((side) =>
      Math.round(side * devicePixelRatio),
    );
    if (canvas.width !== width || canvas.height !== height)
      Object.assign(canvas, { width, height });
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.reset();
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.textAlign = "center";
    this.context.textBaseline = "middle";
    this.camera = camera;
    this.view = camera.visible();
    this.origin = camera.toScreen({ x: 0, y: 0 });
    const style = getComputedStyle(canvas);
    this.family = style.fontFamily;
    this.style = style;
    this.colour = "";
  }

  /** @param {string} colour */
  use(colour, alpha = 1) {
    if (colour !== this.colour) {
      this.context.fillStyle = this.context.strokeStyle = this.style.getPropertyValue(
        `--${colour}`,
      );
      this.colour = colour;
    }
    this.context.globalAlpha = alpha;
  }

  /** @param {number} size */
  font(size, weight = 500) {
    this.context.font = `${weight} ${size.toFixed(1)}px ${this.family}`;
  }

  /**
   * @param {Curve} c
   * @param {number} width
   */
  curve(c, width) {
    const {
      context,
      origin: { x, y },
      camera: { scale: s },
    } = this;
    context.lineWidth = width;
    context.beginPath();
    context.moveTo(x + c[0] * s, y + c[1] * s);
    context.bezierCurveTo(
      x + c[2] * s,
      y + c[3] * s,
      x + c[4] * s,
      y + c[5] * s,
      x + c[6] * s,
      y + c[7] * s,
    );
    context.stroke();
  }

  /**
   * A rectangle about a point of the map, with its sides in pixels.
   * @param {Point} centre
   * @param {number} w
   * @param {number} h
   * @param {number} radius
   */
  block({ x, y }, w, h, radius) {
    const {
      context,
      origin,
      camera: { scale },
    } = this;
    const [left, top] = [origin.x + x * scale - w / 2, origin.y + y * scale - h / 2];
    if (radius < 1) return context.fillRect(left, top, w, h);
    context.beginPath();
    context.roundRect(left, top, w, h, radius);
    context.fill();
  }

  /** @param {Box} box */
  box(box, least = 0) {
    const { scale } = this.camera;
    const [w, h] = [Math.max(least, box.w * scale), Math.max(least, box.h * scale)];
    this.block(box, w, h, Math.min(w, h) * 0.2);
  }

  /** @param {Point} cell */
  cell(cell, least = 0) {
    const pitch = CELL * this.camera.scale;
    const side = Math.max(least, pitch < 1.5 ? pitch : pitch * 0.8);
    this.block(cell, side, side, side > 8 ? side * 0.2 : 0);
  }

  /**
   * Writes along a box, if the letters can be read.
   * @param {Box} box
   * @param {string} name
   */
  name(box, name) {
    const { context, camera } = this;
    const size = Math.min(box.w, box.h) * camera.scale * 0.56;
    if (size < SMALLEST_TEXT) return;
    const room = Math.max(box.w, box.h) * camera.scale - size * 0.6;
    const { x, y } = camera.toScreen(box);
    this.font(Math.min(size, 18));
    context.save();
    context.translate(x, y);
    if (box.h > box.w) context.rotate(-Math.PI / 2);
    context.fillText(
      shorten(name, Math.floor(room / (Math.min(size, 18) * 0.42))),
      0,
      size * 0.05,
      room,
    );
    context.restore();
  }

  /**
   * @param {Point} point
   * @param {number} radius In pixels.
   */
  circle(point, radius) {
    const { x, y } = this.camera.toScreen(point);
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
  }
}

/**
 * Keeps the end, where the names of a site differ.
 * @param {string} name
 * @param {number} most
 */
export function shorten(name, most) {
  return name.length <= most ? name : `…${name.slice(name.length - most + 1)}`;
}
