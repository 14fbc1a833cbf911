// The three charts of the history.
import { h, svg } from "./dom.js";
import { badge, clock, count, day, length, spaced, symbol, VERDICTS } from "./words.js";

const total = (period) => VERDICTS.reduce((sum, verdict) => sum + period[verdict], 0);
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const nothing = (text) => h(".empty.grow", {}, text);

/** Parts as bars, with their scale on the left, and yield as a line, with its own on the right. */
export function yieldChart({ periods, step_s: step }) {
  if (!periods.length) return [h("h3", {}, "Yield"), nothing("No part matches.")];
  const [width, height, left, right, top, bottom] = [720, 270, 54, 664, 12, 242];
  const most = Math.max(...periods.map(total));
  const unit = 10 ** Math.floor(Math.log10(most) - 0.3);
  const [ceiling, pitch] = [4 * Math.ceil(Math.ceil(most / 4 / unit) * unit), (right - left) / Math.max(periods.length, 8)];
  const [x, y] = [(place) => left + pitch * (place + 0.5), (share) => bottom - share * (bottom - top)];
  const when = (at) => (step >= 86400 ? day(at) : `${step >= 3600 ? day(at) : ""} ${clock(at).slice(0, step < 60 ? 8 : 5)}`);
  const bars = periods.map((period, place) => {
    let below = 0;
    const told = `${when(period.from)}: ${VERDICTS.map((one) => `${period[one]} ${one}`).join(", ")}`;
    return svg("g", {}, svg("title", {}, told), VERDICTS.map((verdict) => svg("rect", {
      class: `bar ${verdict}`, x: x(place) - 0.4 * pitch, width: 0.8 * pitch,
      y: y((below += period[verdict]) / ceiling), height: bottom - y(period[verdict] / ceiling),
    })));
  });
  const points = periods.flatMap((one, place) => (total(one) ? `${x(place)} ${y(one.accept / total(one))}` : []));
  const every = Math.ceil(140 / pitch);
  const sums = Object.fromEntries(VERDICTS.map((one) => [one, periods.reduce((sum, period) => sum + period[one], 0)]));
  return [
    h("h3", {}, `Yield: ${percent(sums.accept / total(sums))} of ${count(total(sums))} parts`),
    svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Parts and yield over time" },
      [0, 0.25, 0.5, 0.75, 1].map((share) => [
        svg("path", { class: "grid", d: `M${left} ${y(share)}H${right}` }),
        svg("text", { x: left - 8, y: y(share) + 5, "text-anchor": "end" }, (share * ceiling).toLocaleString([], { notation: "compact" })),
        svg("text", { x: right + 8, y: y(share) + 5 }, `${100 * share}%`),
      ]),
      bars,
      svg("path", { class: "yield", d: `M${points.join("L")}h0` }),
      periods.map((one, place) => place % every === 0 && svg("text", { x: x(place), y: height - 6, "text-anchor": "middle" }, when(one.from)))),
    h(".row.legend", {}, h("span", {}, "— Yield"), VERDICTS.map((one) => badge(one, `${count(sums[one])} ${one}`))),
  ];
}

export function paretoChart({ causes, periods }) {
  const all = periods.reduce((sum, period) => sum + total(period) - period.accept, 0);
  let sum = 0;
  const row = (one) => {
    const name = spaced(one.rule ? `${one.rule}: ${one.cause}` : one.cause);
    return [
      h(`span.badge.${one.verdict}`, { title: `${one.verdict}, ${name}` }, symbol(one.verdict), h("span.clip", {}, name)),
      h("div", {}, h(`.bar.${one.verdict}`, { style: { width: `${(100 * one.parts) / causes[0].parts}%` } })),
      h("span.number", {}, count(one.parts)),
      h("span.number.hint", {}, `${Math.round((100 * (sum += one.parts)) / all)}%`),
    ];
  };
  return [
    h("h3", {}, "Causes, with their running share"),
    causes.length ? h(".pareto.scroll", {}, causes.map(row)) : nothing("No part was turned down."),
  ];
}

/** `lines` are those of the view's zones. */
export function flawMap(map, lines, pixelMm) {
  if (!map) return nothing("No indication was found.");
  const { box: [left, top, right, bottom], cell_px: side, cells } = map;
  const most = Math.max(...cells.map(([, , flaws]) => flaws));
  const [width, height] = [right - left, bottom - top];
  return [
    svg("svg", { class: "chart", viewBox: `${left} ${top} ${width} ${height}`, role: "img", "aria-label": "Where indications lie" },
      svg("rect", { class: "ground", x: left, y: top, width, height }),
      cells.map(([column, row, flaws]) => svg("rect", {
        class: "heat", x: left + column * side, y: top + row * side, width: side, height: side,
        opacity: 0.15 + 0.85 * (flaws / most), "shape-rendering": "crispEdges",
      }, svg("title", {}, flaws))),
      lines.map((points) => svg("polyline", { class: "zone", points: points.join(" ") }))),
    h("span.hint", {}, `${count(map.flaws)} indications. The brightest cell has ${count(most)}.`,
      map.filmed && ` It shows ${length(width, pixelMm)} of the weld, up to the last one.`),
  ];
}
