// Polygons that are drawn by tapping their corners, and changed by dragging one.
import { button, choice, h, put } from "./dom.js";
import { COLOURS } from "./viewer.js";

const KINDS = [["zones", "Zone"], ["ignore", "Ignored"]];

export class Zones {
  constructor(found, redraw) {
    this.areas = KINDS.flatMap(([kind]) => Object.entries(found[kind]).map(([name, points]) => ({ kind, name, points })));
    Object.assign(this, { redraw, lines: found.lines, sketch: [], element: h(".stack.scroll.grow") });
    this.list();
  }

  /** As the API takes them. */
  get polygons() {
    if (this.sketch.length) throw new Error("Finish the outline that you are drawing, or undo it.");
    if (new Set(this.areas.map((one) => one.name)).size < this.areas.length) throw new Error("Two areas have one name.");
    const of = (kind) => Object.fromEntries(this.areas.filter((one) => one.kind === kind).map((one) => [one.name, one.points]));
    return { zones: of("zones"), ignore: of("ignore") };
  }

  get tool() {
    let held;
    return {
      label: "Draw zone", key: "Z",
      press: ([x, y], reach) => {
        const corners = [...this.sketch, ...(this.sketch.length ? [] : this.areas.flatMap((one) => one.points))];
        held = corners.find((corner) => Math.hypot(corner[0] - x, corner[1] - y) < reach);
      },
      drag: (at) => held?.splice(0, 2, ...at.map(Math.round)),
      release: (at, isTap) => {
        if (isTap && held && held === this.sketch[0]) this.finish();
        else if (isTap && !held) this.sketch.push(at.map(Math.round));
        this.list();
      },
    };
  }

  get shapes() {
    return [
      ...this.lines.map((points) => ({ points, colour: COLOURS.off, open: true, dashed: true })),
      ...this.areas.map(({ kind, name, points }) => (
        { points, label: name, colour: kind === "zones" ? COLOURS.zone : COLOURS.off, handles: true, bold: true })),
      ...(this.sketch.length ? [{ points: this.sketch, colour: COLOURS.drawn, open: true, handles: true, bold: true }] : []),
    ];
  }

  finish() {
    if (this.sketch.length < 3) return;
    let number = 1;
    while (this.areas.some((one) => one.name === `zone${number}`)) number++;
    this.areas.push({ kind: "zones", name: `zone${number}`, points: this.sketch.splice(0) });
  }

  list() {
    const then = (act) => () => {
      act();
      this.list();
      this.redraw();
    };
    const edit = (area, key) => ({ target }) => {
      area[key] = target.value.trim();
      this.redraw();
    };
    const card = (area) => h(".card", {}, h(".row", {},
      h("input", { value: area.name, maxlength: 64, "aria-label": "Name", oninput: edit(area, "name") }),
      choice({ "aria-label": "Kind", onchange: edit(area, "kind") }, KINDS, area.kind),
      button("Remove", null, then(() => this.areas.splice(this.areas.indexOf(area), 1)))));
    put(this.element, this.areas.map(card), this.sketch.length
      ? h(".row.even", {}, button("Undo corner", null, then(() => this.sketch.pop())),
        button("Close outline", null, then(() => this.finish()), { disabled: this.sketch.length < 3 }))
      : h("p.hint", {}, "With Draw zone, tap each corner and then the first again. Drag a corner to move it."));
  }
}
