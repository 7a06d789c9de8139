/** @import { Finding } from "../api.js" */
/** @import { Fabric, Parts } from "../fabric.js" */
/** @import { Point } from "../layout/geometry.js" */
/** @import { Mark } from "./paint_overlay.js" */
import { boundsOf, contains } from "../layout/geometry.js";
import { Scene } from "../layout/scene.js";
import { Camera } from "./camera.js";
import { Colouring, MODES } from "./colouring.js";
import { paintFabric } from "./paint_fabric.js";
import {
  MARK_RADIUS,
  paintCaptions,
  paintMarks,
  paintParts,
  paintTags,
  paintVeil,
} from "./paint_overlay.js";
import { Pen } from "./pen.js";

const FLIGHT_MS = 320;
const REST_MS = 110;
const MOST_PER_FRAME = 2500;
const READABLE_SCALE = 25;
const REACH = 5;

/**
 * The map, on two canvases. The lower holds the fabric; while the view moves over a large one, its
 * last picture is stretched, and painted anew when the view rests.
 */
export class MapView {
  #camera = new Camera();
  #painted = { camera: this.#camera, things: 0, stale: true };
  #fitted = true;
  #movedAt = 0;
  #requested = false;
  #mode = MODES.state;
  /** @type {{from: Camera, to: Camera, start: number} | undefined} */
  #flight;
  /** @type {Parts | undefined} */
  #focus;
  /** @type {Parts | undefined} */
  #hover;
  /** @type {Mark[]} */
  #marks = [];
  /** @type {Finding[]} */
  #findings = [];

  /**
   * @param {HTMLElement} element
   * @param {Fabric} fabric
   */
  constructor(element, fabric) {
    this.element = element;
    const [lower, upper] = element.querySelectorAll("canvas");
    this.lower = lower;
    this.upper = upper;
    this.scene = new Scene(fabric, 1);
    this.colouring = new Colouring(this.scene, this.#mode);
    new ResizeObserver(() => this.#resize()).observe(element);
  }

  /** @param {Fabric} fabric */
  setFabric(fabric) {
    [this.#focus, this.#hover, this.#findings, this.#marks] = [undefined, undefined, [], []];
    this.#measure();
    if (this.scene.adopt(fabric)) this.recolour();
    else this.#layOut(fabric, this.#fitted ? this.#camera.aspect() : this.scene.aspect);
    this.#resize();
  }

  /**
   * @param {Fabric} fabric
   * @param {number} aspect
   */
  #layOut(fabric, aspect) {
    this.scene = new Scene(fabric, aspect);
    this.setFindings(this.#findings);
    this.recolour();
  }

  /** Lays the fabric out anew, if the window has another shape by now. */
  #reshape() {
    const aspect = this.#camera.aspect();
    if (Math.abs(aspect / this.scene.aspect - 1) > 0.1) this.#layOut(this.scene.fabric, aspect);
  }

  recolour(mode = this.#mode) {
    this.#mode = mode;
    this.colouring = new Colouring(this.scene, mode);
    this.repaint();
  }

  repaint() {
    this.#painted.stale = true;
    this.#request();
  }

  /** @param {Finding[]} findings */
  setFindings(findings) {
    this.#findings = findings;
    this.#marks = findings.flatMap(({ place, severity }) => {
      if (!place || severity === "note") return [];
      const parts = this.scene.fabric.resolve([place]);
      const point = this.scene.pointsOf(parts).pop();
      // On the end of a switch, clear of its name.
      const box = this.scene.plan.boxes[this.scene.graph.vertexOf[parts.nodes[0]]];
      const end =
        box &&
        (box.h > box.w ? { x: box.x, y: box.y - box.h / 2 } : { x: box.x - box.w / 2, y: box.y });
      return point ? [{ point: end ?? point, severity, parts }] : [];
    });
    this.#request();
  }

  /** @param {Parts} parts Everything else is dimmed. */
  setFocus(parts) {
    this.#focus = parts.nodes.length + parts.links.length > 0 ? parts : undefined;
    this.#request();
  }

  /** @param {Parts | undefined} parts */
  setHover(parts) {
    if (!parts && !this.#hover) return;
    this.#hover = parts;
    this.#request();
  }

  /** @param {Point} pixel */
  pick(pixel) {
    const [point, { scale }] = [this.#camera.toMap(pixel), this.#camera];
    const mark = this.#marks.find(
      (m) => Math.hypot(m.point.x - point.x, m.point.y - point.y) * scale < MARK_RADIUS,
    );
    return (
      mark?.parts ??
      this.scene.pick(point, REACH / scale, ({ links }) => this.colouring.worst(links) > 0)
    );
  }

  /**
   * The switch that an arrow key leads to from the focus, or from the middle of the view.
   * @param {Point} direction
   */
  switchToward(direction) {
    const from = this.#focus && this.scene.pointsOf(this.#focus)[0];
    return this.scene.switchToward(from ?? this.#camera, direction);
  }

  fit() {
    if (this.#empty()) return;
    this.#reshape();
    this.#fly(this.#whole());
    this.#fitted = true;
  }

  /** @param {Parts} parts */
  show(parts) {
    const points = this.scene.pointsOf(parts);
    if (points.length === 0) return;
    this.#measure(); // the panel may have just opened
    const whole = this.#whole();
    const goal = this.#camera.fitting(boundsOf(points, 2), READABLE_SCALE);
    if (goal.scale < whole.scale * 1.3) this.fit();
    else this.#fly(goal.filledBy(this.scene.bounds));
  }

  /** @param {Parts} parts Brought into view, without zooming. */
  follow(parts) {
    const [point] = this.scene.pointsOf(parts);
    const camera = this.#camera;
    if (point && !contains(camera.visible(), point, -24 / camera.scale))
      this.#fly(camera.at(point));
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    const { x, y, scale } = this.#camera;
    this.#steer(this.#camera.at({ x: x - dx / scale, y: y - dy / scale }));
  }

  /** @param {number} factor */
  zoom(factor, pixel = { x: this.#camera.width / 2, y: this.#camera.height / 2 }) {
    this.#steer(this.#camera.zoomed(factor, pixel, this.#whole().scale * 0.7));
  }

  #empty() {
    return this.scene.plan.boxes.length === 0;
  }

  #whole() {
    return this.#empty() ? this.#camera : this.#camera.fitting(this.scene.bounds);
  }

  /** @param {Camera} camera */
  #steer(camera) {
    if (this.#empty()) return;
    [this.#flight, this.#hover, this.#fitted] = [undefined, undefined, false];
    this.#camera = camera.keptWithin(this.scene.bounds);
    this.#movedAt = performance.now();
    this.#request();
  }

  /** @param {Camera} to */
  #fly(to) {
    const atOnce = matchMedia("(prefers-reduced-motion: reduce)").matches;
    this.#flight = { from: this.#camera, to, start: atOnce ? -Infinity : performance.now() };
    [this.#hover, this.#fitted] = [undefined, false];
    this.#request();
  }

  #measure() {
    const { x, y, scale } = this.#camera;
    this.#camera = new Camera(x, y, scale, this.element.clientWidth, this.element.clientHeight);
  }

  #resize() {
    this.#measure();
    if (this.#fitted) {
      this.#reshape();
      [this.#camera, this.#flight] = [this.#whole(), undefined];
    }
    this.repaint();
  }

  #request() {
    if (this.#requested || (this.#empty() && this.#painted.things === 0)) return;
    this.#requested = true;
    this.element.ariaBusy = "true";
    requestAnimationFrame(() => {
      this.#requested = false;
      this.#advance();
      const settled = this.#paintLower();
      this.#paintUpper();
      if (this.#flight || !settled) this.#request();
      else this.element.ariaBusy = "false";
    });
  }

  #advance() {
    if (!this.#flight) return;
    const { from, to, start } = this.#flight;
    const t = Math.min(1, (performance.now() - start) / FLIGHT_MS);
    const { x, y, scale } = from.toward(to, t * t * (3 - 2 * t));
    this.#camera = this.#camera.at({ x, y }, scale);
    if (t === 1) this.#flight = undefined;
  }

  /** Returns whether the picture is final. */
  #paintLower() {
    const [camera, painted] = [this.#camera, this.#painted];
    if (!painted.stale && painted.camera === camera) return true;
    const moving = this.#flight || performance.now() - this.#movedAt < REST_MS;
    if (moving && !painted.stale && painted.things > MOST_PER_FRAME) {
      const { x, y } = camera.toScreen(painted.camera.toMap({ x: 0, y: 0 }));
      this.lower.style.transform = `translate(${x}px, ${y}px) scale(${camera.scale / painted.camera.scale})`;
      return false;
    }
    this.lower.style.transform = "";
    const things = paintFabric(new Pen(this.lower, camera), this.scene, this.colouring);
    this.#painted = { camera, things, stale: false };
    return true;
  }

  #paintUpper() {
    const pen = new Pen(this.upper, this.#camera);
    if (this.#focus) paintVeil(pen);
    for (const parts of [this.#focus, this.#hover]) {
      if (parts) paintParts(pen, this.scene, this.colouring, parts);
    }
    paintMarks(pen, this.#marks);
    paintCaptions(pen, this.scene);
    if (this.#focus) paintTags(pen, this.scene, this.#focus);
  }
}
