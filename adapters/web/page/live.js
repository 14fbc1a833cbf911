// The view for the operator.
import { h, whenChanged } from "./dom.js";
import { follow, line } from "./line.js";
import { liveScreen } from "./screen.js";
import { badge, clock, count, partName, partsTable, symbol } from "./words.js";

const HEADLINES = { accept: "Accept", review: "Review", reject: "Bad part", fault: "Could not inspect" };
const COMPONENTS = { source: "Source", engine: "Engine", plc: "PLC", database: "Database", plant: "Plant database" };

function verdictCard({ isLost, last }) {
  const card = (kind, ...lines) => h(`.verdict.${kind}`, {}, symbol(kind), h("div", {}, lines));
  if (isLost) return card("none", h("h2", {}, "No connection"), h("p", {}, "No verdict is shown until it returns."));
  if (!last) return card("none", h("h2", {}, "No part yet"));
  return card(last.verdict,
    h("h2", {}, HEADLINES[last.verdict]),
    h("p.part", {}, `${clock(last.decided_at)} · ${partName(last)}`),
    h("p", {}, last.reason ?? "Fully inspected. No rule is broken."),
    line.cell.mode === "shadow" && last.verdict !== "fault"
      ? h("p.advice", {}, "For comparison only: follow the plant's own inspection.")
      : last.advice && h("p.advice", {}, last.advice));
}

function figuresOf(state) {
  const parts = state && Object.values(state.totals).reduce((sum, number) => sum + number);
  const rate = state?.parts_a_minute;
  return [
    ["Parts", state && count(parts), ""],
    [parts > 1000 ? "Yield, last 1,000" : "Yield", state?.yield == null ? null : (100 * state.yield).toFixed(1), "%"],
    ["Rate", rate?.toFixed(rate < 10 ? 1 : 0), "/ min"],
    ["Latency, p99", state?.latency_ms.p99?.toFixed(0), "ms"],
  ];
}

const figure = ([name, value, unit]) =>
  h(".panel", {}, h("h3", {}, name), h("strong", {}, value ?? "–", h("small", {}, unit)));

const component = ([name, isUp]) =>
  h(isUp === false ? ".panel.reject" : ".panel", {}, h("h3", {}, COMPONENTS[name]),
    isUp == null ? badge("none", "Unknown") : isUp ? badge("accept", "OK") : badge("reject", "Down"));

export function liveView(signal) {
  const [verdict, figures] = [h("div", { "aria-live": "polite" }), h(".figures")];
  const [components, recent] = [h(".components"), h(".panel.recent")];
  const showVerdict = whenChanged(verdict, verdictCard);
  const showFigures = whenChanged(figures, (all) => all.map(figure));
  const showComponents = whenChanged(components, (all) => all.map(component));
  const showRecent = whenChanged(recent, partsTable);
  let names = ["source", "engine", "database"];
  follow(signal, (state) => {
    names = state ? Object.keys(state.up) : names;
    showVerdict({ isLost: line.isLost, last: state?.last });
    verdict.classList.toggle("earlier", Boolean(state?.inspecting) && state.last?.verdict === "accept");
    showFigures(figuresOf(state));
    showComponents(names.map((name) => [name, state?.up[name]]));
    showRecent(state?.recent ?? []);
  });
  return h("div", { id: "live" }, liveScreen(signal), h(".stack", {}, verdict, figures, components, recent));
}
