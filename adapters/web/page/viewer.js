// A radiograph to zoom, pan, window and measure, by mouse, touch or keys.
import { button, h, put } from "./dom.js";
import { Radiograph } from "./radiograph.js";
import { length } from "./words.js";

export const COLOURS = { found: "#ffd700", broken: "#ff5c52", zone: "#3cc8ff", off: "#9aa5af", drawn: "#5dffb0" };
const TAP_PX = 6;
const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

export const cornersOf = ([x1, y1, x2, y2]) => [[x1, y1], [x2, y1], [x2, y2], [x1, y2]];

/**
 * `shapes` gives what to draw: `{points, colour, label, open, dashed, handles, bold}`.
 * `tool` is the view's own: `{label, key, press, drag, release}`, called with the picture's pixels.
 */
export class Viewer {
  constructor(signal, shapes, tool) {
    Object.assign(this, { shapes, pointers: new Map(), overlay: true, inverted: false });
    this.tools = [
      { label: "Move", key: "V", pans: true },
      { label: "Contrast", key: "W", slide: (dx, dy) => this.contrastBy(dx, dy) },
      { label: "Ruler", key: "M", press: (at) => (this.ruler = [at, at]), drag: (at) => (this.ruler[1] = at) },
      tool,
    ];
    this.canvas = h("canvas", {
      tabindex: 0,
      "aria-label": "Radiograph. The arrow keys move it.",
      onpointerdown: (event) => this.press(event),
      onpointermove: (event) => this.move(event),
      onpointerup: (event) => this.release(event),
      onpointercancel: (event) => this.release(event),
      onwheel: (event) => {
        event.preventDefault();
        this.zoom(2 ** (-Math.sign(event.deltaY) / 3), [event.offsetX, event.offsetY]);
      },
    });
    [this.note, this.readout] = [h(".empty"), h("span.hint")];
    [this.level, this.window] = [0, 1].map(() => h("input", { type: "range", step: "any", oninput: () => this.draw() }));
    this.outputs = [h("output"), h("output")];
    this.element = this.layOut();
    this.choose(this.tools[0]);
    addEventListener("keydown", (event) => this.nudge(event), { signal });
    new ResizeObserver(() => (this.isFitted ? this.fit() : this.draw())).observe(this.canvas);
  }

  layOut() {
    const toggle = (label, key, name) => button(label, key, ({ currentTarget }) => {
      currentTarget.ariaPressed = this[name] = !this[name];
      this.draw();
    }, { "aria-pressed": `${this[name]}` });
    for (const tool of this.tools) tool.button = button(tool.label, tool.key, () => this.choose(tool));
    return h(".viewer.stack", {},
      h(".row", {}, this.tools.map((tool) => tool.button), h("span.grow"),
        button("−", null, () => this.zoom(1 / 1.5), { "data-key": "-", "aria-label": "Zoom out" }),
        button("+", null, () => this.zoom(1.5), { "data-key": "+", "aria-label": "Zoom in" }),
        button("Fit", "F", () => this.fit()),
        toggle("Overlay", "O", "overlay")),
      h(".stage", {}, this.canvas, this.note, this.readout),
      h(".row.sliders", {},
        h("label.inline", {}, "Level", this.level, this.outputs[0]),
        h("label.inline", {}, "Window", this.window, this.outputs[1]),
        button("Auto", "U", () => this.autoContrast()),
        toggle("Invert", "I", "inverted")));
  }

  /** Show pixels, or with null a note in their place. */
  show(pixels, pixelMm, note) {
    Object.assign(this, { picture: pixels && new Radiograph(pixels), pixelMm, ruler: null });
    put(this.note, note).hidden = Boolean(pixels);
    if (pixels) {
      const [low, high] = this.picture.range;
      const margin = (high - low) / 4 + 1;
      Object.assign(this.level, { min: Math.max(0, low - margin), max: Math.min(this.picture.top, high + margin) });
      Object.assign(this.window, { min: 0, max: pixels.bits });
      this.setContrast(low, high);
    }
    this.fit();
  }

  choose(tool) {
    this.tool = tool;
    for (const one of this.tools) one.button.ariaPressed = one === tool;
    this.canvas.classList.toggle("move", Boolean(tool.pans));
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  toPicture([x, y]) {
    const { width, height } = this.picture;
    return [clamp((x - this.left) / this.scale, 0, width), clamp((y - this.top) / this.scale, 0, height)];
  }

  fit() {
    this.frame([0, 0, this.picture?.width ?? 1, this.picture?.height ?? 1]);
    this.isFitted = true;
  }

  frame([x1, y1, x2, y2]) {
    const [width, height] = this.size;
    this.scale = Math.min(width / (x2 - x1), height / (y2 - y1));
    [this.left, this.top] = [(width - this.scale * (x1 + x2)) / 2, (height - this.scale * (y1 + y2)) / 2];
    this.pan(0, 0);
  }

  pan(dx, dy) {
    [this.left, this.top, this.isFitted] = [this.left + dx, this.top + dy, false];
    this.draw();
  }

  zoom(factor, [x, y] = this.size.map((side) => side / 2)) {
    const by = clamp(this.scale * factor, 0.01, 64) / this.scale;
    this.scale *= by;
    this.pan((this.left - x) * (by - 1), (this.top - y) * (by - 1));
  }

  nudge(event) {
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    if (step && !event.target.matches("input, textarea, select") && this.element.isConnected) this.pan(...step);
  }

  setContrast(low, high) {
    [this.level.value, this.window.value] = [(low + high) / 2, Math.log2(Math.max(high - low, 1))];
    this.draw();
  }

  /** Spread the counts of a box, or of all that is in sight, over the screen's range. */
  autoContrast(box) {
    if (!this.picture) return;
    this.setContrast(...this.picture.spread(...(box ?? [...this.toPicture([0, 0]), ...this.toPicture(this.size)])));
  }

  contrastBy(dx, dy) {
    this.level.valueAsNumber += (dy * 2 ** this.window.value) / 300;
    this.window.valueAsNumber += dx / 150;
  }

  press(event) {
    if (!this.picture) return;
    const at = [event.offsetX, event.offsetY];
    this.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, at);
    // A second finger, or another button than the first, moves the picture whatever the tool.
    if (this.active && this.pointers.size > 1) this.active.cancel?.();
    this.active = this.pointers.size > 1 || event.button ? this.tools[0] : this.tool;
    this.pressedAt = at;
    this.active.press?.(this.toPicture(at), (2 * TAP_PX + event.width / 2) / this.scale);
    this.draw();
  }

  move(event) {
    if (!this.picture) return;
    const [at, before] = [[event.offsetX, event.offsetY], this.pointers.get(event.pointerId)];
    this.hover = this.toPicture(at);
    if (before) {
      const [dx, dy] = [at[0] - before[0], at[1] - before[1]];
      const other = [...this.pointers].find(([id]) => id !== event.pointerId)?.[1];
      this.pointers.set(event.pointerId, at);
      if (other) this.zoom(distance(at, other) / Math.max(1, distance(before, other)), other);
      if (this.active.pans) this.pan(dx / this.pointers.size, dy / this.pointers.size);
      this.active.slide?.(dx, dy);
      this.active.drag?.(this.hover);
    }
    this.draw();
  }

  release(event) {
    if (!this.pointers.delete(event.pointerId)) return;
    const at = [event.offsetX, event.offsetY];
    if (event.type === "pointercancel") this.active.cancel?.();
    else this.active.release?.(this.toPicture(at), distance(at, this.pressedAt) < TAP_PX);
    this.draw();
  }

  draw() {
    cancelAnimationFrame(this.due);
    this.due = requestAnimationFrame(() => this.paint());
  }

  paint() {
    const { canvas, picture, scale, ruler } = this;
    [canvas.width, canvas.height] = this.size.map((side) => side * devicePixelRatio);
    if (!picture) return put(this.readout);
    const [pen, level, window] = [canvas.getContext("2d"), +this.level.value, 2 ** this.window.value];
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { imageSmoothingEnabled: scale < 12, imageSmoothingQuality: "high" });
    pen.drawImage(picture.shown(level, window, this.inverted), this.left, this.top, picture.width * scale, picture.height * scale);
    const measured = ruler && length(distance(...ruler), this.pixelMm);
    if (this.overlay) for (const shape of this.shapes()) this.trace(pen, shape);
    if (ruler) this.trace(pen, { points: ruler, colour: "#fff", label: measured, open: true, handles: true });
    [this.outputs[0].value, this.outputs[1].value] = [Math.round(level), Math.round(window)];
    const counts = this.hover && picture.at(...this.hover);
    const facts = [ruler && `Ruler ${measured}`, counts != null && `${counts} counts`, `${Math.round(100 * scale)}%`];
    put(this.readout, facts.filter(Boolean).join(" · "));
  }

  trace(pen, { points, colour, label, open, dashed, handles, bold }) {
    const shown = points.map(([x, y]) => [this.left + x * this.scale, this.top + y * this.scale]);
    const path = new Path2D();
    for (const point of shown) path.lineTo(...point);
    if (!open) path.closePath();
    for (const [x, y] of handles ? shown : []) path.rect(x - 4, y - 4, 8, 8);
    Object.assign(pen, { font: `600 16px ${getComputedStyle(this.canvas).fontFamily}`, lineJoin: "round", fillStyle: colour });
    pen.setLineDash(dashed ? [7, 6] : []);
    for (const [strokeStyle, extra] of [["#0009", 2], [colour, 0]]) {
      Object.assign(pen, { strokeStyle, lineWidth: (bold ? 2.5 : 1.5) + extra }).stroke(path);
    }
    if (!label) return;
    const [x, y] = shown.reduce((best, one) => (one[1] < best[1] ? one : best));
    Object.assign(pen, { strokeStyle: "#000", lineWidth: 4 }).setLineDash([]);
    pen.strokeText(label, x + 6, Math.max(y - 8, 18));
    pen.fillText(label, x + 6, Math.max(y - 8, 18));
  }
}
