// One inspection with all its evidence, and the form that adds a decision to it.
import { get, getPixels, post } from "./api.js";
import { button, choice, h, put, toast } from "./dom.js";
import { Marks } from "./marks.js";
import { COLOURS, Viewer } from "./viewer.js";
import { amount, badge, moment, partName, spaced, title } from "./words.js";

const DISPOSITIONS = [["accept", "Accept", "A"], ["reject", "Reject", "R"], ["reinspect", "Inspect again", "G"]];

/** The comments and marks of parts that were left before a decision, by id. */
const unsaved = new Map();

const reasonCard = (row) => h(`.card.reason.${row.outcome}`, {},
  h("h3", {}, row.rule ? `Rule: ${row.rule}` : title(row.cause)), row.message);

const decisionCard = (row) => h(".card.decision", {},
  h("span.hint", {}, `${moment(row.at)} · ${row.author}`), h("strong", {}, title(row.disposition)), row.comment);

function facts(part, path) {
  const file = (row) => h("a", { href: `api/${path}/pictures/${row.id}.tif` }, h("u", {}, `${row.view}, frame ${row.page + 1}, as TIFF`));
  const rows = [
    ["Cell", `${part.cell}, ${part.mode} mode`],
    ["Frames", part.frames.length],
    ["Latency", part.latency_ms && `${amount(part.latency_ms)} ms`],
    ["PLC", part.delivery],
    ["Fingerprint", part.fingerprint.slice(0, 12)],
    ...part.events.filter((row) => row.kind !== part.delivery).map((row) => [title(row.kind), row.detail ?? moment(row.at)]),
    ...part.related.map((row) => [title(row.verdict), h("a", { href: `#part/${row.id}` }, h("u", {}, partName(row)))]),
    ...part.evidence.filter((row) => row.kept).map((row) => ["Picture", file(row)]),
  ];
  return h("dl.facts", {}, rows.filter(([, value]) => value).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
}

function decisionForm(signal, part, path, marks, { onDecided, reopen }) {
  let disposition, isRecorded;
  const [comment, problem] = [h("textarea", { rows: 2, maxlength: 2000, placeholder: "Comment", "aria-label": "Comment" }), h("p.problem")];
  const record = button("Record decision", "Enter", async () => {
    record.disabled = true;
    try {
      const { committed } = await post(`${path}/decisions`, { disposition, comment: comment.value, marks: marks.all, seen: part.decisions.length });
      toast(committed ? `${partName(part)}: recorded as ${disposition}.` : "The database is down. The decision is written when it returns.");
      unsaved.delete(part.id);
      isRecorded = true;
      dispatchEvent(new Event("decided"));
      if (!signal.aborted) onDecided();
    } catch (error) {
      if (error.status === 409) {
        toast(error.message);
        return reopen();
      }
      put(problem, error.message);
      record.disabled = false;
    }
  }, { class: "primary", disabled: true });
  const choices = DISPOSITIONS.map(([word, label, key]) => button(label, key, ({ currentTarget }) => {
    for (const one of choices) one.ariaPressed = one === currentTarget;
    [disposition, record.disabled] = [word, false];
    record.focus();
  }, { disabled: word === "accept" && part.verdict === "fault" }));
  comment.value = unsaved.get(part.id)?.comment ?? "";
  signal.addEventListener("abort", () => {
    if (!isRecorded && (comment.value || marks.isChanged)) unsaved.set(part.id, { comment: comment.value, marks: marks.all });
  });
  comment.onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    record.click();
  };
  return h(".panel.stack", { style: { flexShrink: 0 } },
    h("h3", {}, "Your decision, for the record. It moves no gate."),
    h(".row.even", {}, choices), comment, problem, record);
}

function noPictureNote(part) {
  if (part.evidence.length) return "Its pictures have made room for newer ones.";
  if (part.related.length && part.verdict !== "accept") return "Only the frames that show something are kept, with their section.";
  return part.verdict === "accept" ? "No picture was kept of this accepted part." : "There is no picture of this part.";
}

const reload = () => dispatchEvent(new Event("hashchange"));

export async function partPage(signal, id, then = { onDecided: reload, reopen: reload }) {
  const path = `parts/${id}`;
  let part = await get(path);
  // A picture is written just after its verdict.
  while (!part.evidence.length && part.verdict !== "accept" && Math.abs(Date.now() - Date.parse(part.decided_at)) < 2000) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    part = await get(path);
  }
  const pictures = part.evidence.filter((row) => row.kept);
  let shown, wanted;

  async function show(picture) {
    const row = (wanted = pictures.find((one) => one.id === picture) ?? shown ?? pictures[0]);
    if (!row) return viewer.show(null, null, noPictureNote(part));
    if (row === shown) return;
    const pixels = await getPixels(`${path}/pictures/${row.id}.raw`).catch((error) => error);
    if (row !== wanted) return;
    [shown, chooser.value] = [row, row.id];
    viewer.show(pixels.counts && pixels, row.pixel_mm, pixels.message);
  }

  const marks = new Marks(part, unsaved.get(part.id)?.marks, async (target) => {
    if (target?.picture) {
      await show(target.picture);
      const [x1, y1, x2, y2] = target.box;
      const margin = Math.max(60, (x2 - x1) / 2, (y2 - y1) / 2);
      const around = (by) => [x1 - by, y1 - by, x2 + by, y2 + by];
      viewer.frame(around(margin));
      viewer.autoContrast(around(margin / 2));
    }
    viewer.draw();
  });
  const isHere = (reason) => reason.region && marks.rows.find((row) => row.number === reason.indications[0])?.picture === shown.id;
  const viewer = new Viewer(signal, () => [
    ...part.reasons.filter(isHere).map((row) => ({ points: row.region, colour: COLOURS.broken, label: row.rule, dashed: true })),
    ...marks.shapes(shown.id),
  ], marks.tool(() => shown.id));
  const chooser = choice({ "aria-label": "Picture", hidden: pictures.length < 2, onchange: () => show(chooser.value) },
    pictures.map((row) => [row.id, `${spaced(row.view)}, frame ${row.page + 1}`]));
  await show(marks.current?.picture);

  const withdrawn = part.verdict === "fault" && !part.reasons.length && { outcome: "fault", cause: "withdrawn", message: part.reason };
  return h(".part-page", {}, viewer.element, h(".stack", {},
    h(".panel.stack.grow", {},
      h("div", {}, h("h2", {}, partName(part)), h(".row", {}, badge(part.verdict), h("span.hint", {}, moment(part.decided_at)))),
      h(".stack.scroll", {},
        (withdrawn ? [withdrawn] : part.reasons).map(reasonCard),
        part.decisions.length > 0 && [h("h3", {}, "Decisions"), part.decisions.map(decisionCard)],
        part.indications.some((row) => row.page == null) && h("p.hint", {}, "These lie along the filmed weld, and are not drawn on its frames."),
        chooser, marks.element, facts(part, path))),
    decisionForm(signal, part, path, marks, then)));
}
