// How verdicts, times and amounts are shown. Each state has a word and a shape of its own.
import { h, svg } from "./dom.js";

const RING = "M12 2a10 10 0 1 0 0 20a10 10 0 1 0 0-20";
const SHAPES = {
  accept: `${RING}M7.5 12.5l3 3l6-7`,
  review: "M12 1.5L22.5 12L12 22.5L1.5 12zM10 9v6M14 9v6",
  reject: "M8 2h8l6 6v8l-6 6H8l-6-6V8zM8.5 8.5l7 7M15.5 8.5l-7 7",
  fault: "M12 2.5L22.5 21H1.5zM12 9.5v5M12 17.7v.1",
  none: `${RING}M8 12h8`,
};
export const VERDICTS = ["accept", "review", "reject", "fault"];

export const spaced = (name) => name.replaceAll("_", " ");
export const title = (name) => name[0].toUpperCase() + spaced(name.slice(1));
export const partName = (part) => part.part_id ?? "(unknown part)";
export const count = (number) => number.toLocaleString();
export const amount = (number) => `${+number.toPrecision(3)}`;
export const symbol = (kind) =>
  svg("svg", { class: "symbol", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: SHAPES[kind] }));
export const badge = (kind, word = title(kind)) => h(`span.badge.${kind}`, {}, symbol(kind), word);
export const length = (px, pixelMm) => (pixelMm ? `${(px * pixelMm).toFixed(2)} mm` : `${px.toFixed(1)} px`);

export const clock = (at) => new Date(at).toLocaleTimeString([], { hourCycle: "h23" });
export const day = (at) => new Date(at).toLocaleDateString([], { month: "short", day: "numeric" });
export const moment = (at) => `${new Date(at).toLocaleDateString([], { dateStyle: "medium" })} ${clock(at)}`;

export function partsTable(parts, dated) {
  const row = (part) => {
    const href = `#part/${encodeURIComponent(part.id)}`;
    return h("tr", { onclick: () => (location.hash = href) },
      h("td.clip", {}, (dated ? moment : clock)(part.decided_at)),
      h("td", {}, badge(part.verdict)),
      h("td.clip", {}, h("a", { href }, partName(part))),
      h("td.clip", { title: part.reason }, part.disposition && h("strong", {}, `Decided ${part.disposition} · `), part.reason));
  };
  const heads = [[dated ? "date" : "time", "Time"], ["word", "Verdict"], ["part", "Part"], ["why", "Reason"]];
  return h("table", {},
    h("thead", {}, h("tr", {}, heads.map(([kind, name]) => h(`th.${kind}`, {}, name)))),
    h("tbody", {}, parts.map(row)));
}
