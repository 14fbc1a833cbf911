// A reviewer's marks on one part: its indications confirmed or dismissed, and new ones drawn.
import { button, choice, h, put } from "./dom.js";
import { line } from "./line.js";
import { COLOURS, cornersOf } from "./viewer.js";
import { length, spaced } from "./words.js";

const boxOf = (row) => row.box ?? [row.x1, row.y1, row.x2, row.y2];

export class Marks {
  /** It begins with any `unsaved` ones, or those of the latest decision. `onChange` gets the row to look at, if any. */
  constructor(part, unsaved, onChange) {
    const earlier = unsaved ?? part.decisions.at(-1)?.marks ?? [];
    const pictureOf = (row) => part.evidence.find((one) => one.view === row.view && one.page === row.page)?.id;
    const found = part.indications.map((row) => (
      { ...row, picture: pictureOf(row), ...earlier.find((mark) => mark.number === row.number) }));
    const canShow = (mark) => part.evidence.some((one) => one.kept && one.id === mark.picture);
    this.rows = [...found, ...earlier.filter((mark) => mark.status === "drawn" && canShow(mark))];
    this.classes = [...new Set([...line.cell.views.flatMap((view) => view.classes), ...this.rows.map((row) => row.class)])];
    const isBlamed = (row) => part.reasons[0]?.indications?.includes(row.number);
    Object.assign(this, { onChange, element: h(".stack"), current: found.find(isBlamed) ?? found[0] });
    this.element.style.flex = "none";
    this.saved = unsaved ? null : JSON.stringify(this.all);
    this.list();
  }

  get isChanged() {
    return JSON.stringify(this.all) !== this.saved;
  }

  /** As the API takes them. */
  get all() {
    return this.rows.filter((row) => row.status).map(({ status, number, picture, box, class: name }) => (
      status === "drawn" ? { status, picture, box, class: name } : { status, number, class: name }));
  }

  /** Give the viewer's tool that draws a box on the picture that `shown` names. */
  tool(shown) {
    let start;
    const cancel = () => (this.sketch = null);
    return {
      label: "Mark", key: "B", cancel,
      press: (at) => (start = at),
      drag: ([x, y]) => (this.sketch = [Math.min(start[0], x), Math.min(start[1], y), Math.max(start[0], x), Math.max(start[1], y)]),
      release: (_, isTap) => {
        const box = this.sketch?.map((side) => Math.round(10 * side) / 10);
        cancel();
        if (isTap || !box || box[0] === box[2] || box[1] === box[3]) return;
        this.rows.push((this.current = { status: "drawn", picture: shown(), box, class: this.current?.class ?? this.classes[0] }));
        this.list();
      },
    };
  }

  shapes(picture) {
    const colours = { dismissed: COLOURS.off, drawn: COLOURS.drawn };
    const own = this.rows.filter((row) => row.picture === picture).map((row) => ({
      points: row.outline ?? cornersOf(boxOf(row)),
      colour: colours[row.status] ?? COLOURS.found,
      label: `${row.number ?? "new"}${row === this.current ? ` ${spaced(row.class)}` : ""}`,
      dashed: row.status === "dismissed",
      bold: row === this.current,
    }));
    return this.sketch ? [...own, { points: cornersOf(this.sketch), colour: COLOURS.drawn }] : own;
  }

  change(row, changes) {
    this.current = Object.assign(row, changes);
    this.list();
    this.onChange();
  }

  look(row) {
    this.change(row);
    this.onChange({ picture: row.picture, box: boxOf(row) });
    this.element.querySelector("[aria-current=true]").scrollIntoView({ block: "nearest" });
  }

  list() {
    const next = () => this.look(this.rows[(this.rows.indexOf(this.current) + 1) % this.rows.length]);
    put(this.element, this.rows.length > 0 && [
      h(".row", {}, h("h3.grow", {}, "Indications"), button("Zoom to next", "N", next)),
      this.rows.map((row) => this.card(row)),
    ]);
  }

  card(row) {
    const isCurrent = row === this.current;
    const status = (word, label, key) => button(label, isCurrent ? key : null,
      () => this.change(row, { status: row.status === word ? null : word }), { "aria-pressed": `${row.status === word}` });
    const remove = () => {
      this.rows.splice(this.rows.indexOf(row), 1);
      this.change(this.rows.at(-1) ?? {});
    };
    const facts = row.status === "drawn" ? [] : [
      row.length_px && `${length(row.length_px, row.pixel_mm)} long`,
      row.position_px != null && `at ${length(row.position_px, row.pixel_mm)}`,
      `score ${row.score.toFixed(2)}`,
      row.zones?.join(", "),
    ];
    const onchange = ({ target }) => this.change(row, { class: target.value, status: row.status === "drawn" ? "drawn" : "confirmed" });
    return h(".card", { "aria-current": `${isCurrent}` },
      h(".row", {},
        button(row.number ?? "New", null, () => this.look(row), { "aria-label": "Zoom to it" }),
        choice({ "aria-label": "Class", onchange }, this.classes.map((name) => [name, spaced(name)]), row.class),
        row.status === "drawn" && button("Remove", null, remove)),
      row.status !== "drawn" && [
        h("span.hint", {}, facts.filter(Boolean).join(" · ")),
        h(".row.even", {}, status("confirmed", "Confirm", "C"), status("dismissed", "Dismiss", "D")),
      ]);
  }
}
