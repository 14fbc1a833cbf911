// Searching the log, and the trends of whatever was found.
import { get, request } from "./api.js";
import { flawMap, paretoChart, yieldChart } from "./charts.js";
import { button, choice, h, put } from "./dom.js";
import { line } from "./line.js";
import { count, partsTable, spaced, title, VERDICTS } from "./words.js";

async function downloadTrainingSet() {
  const href = URL.createObjectURL(await (await request("training.zip")).blob());
  h("a", { href, download: "training.zip" }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function filterForm(asked, { classes, recipes }) {
  const field = (label, name, type) => h("label", {}, label, h("input", { name, type, value: asked[name] }));
  const menu = (label, name, values, word) =>
    h("label", {}, label, choice({ name }, [["", "Any"], ...values.map((one) => [one, word(one)])], asked[name]));
  const onsubmit = (event) => {
    event.preventDefault();
    const hash = `#history/${new URLSearchParams([...new FormData(event.target)].filter(([, value]) => value))}`;
    if (hash === location.hash) dispatchEvent(new Event("hashchange"));
    location.hash = hash;
  };
  return h("form.panel.filters", { onsubmit },
    field("Serial begins with", "serial", "search"),
    field("From", "since", "datetime-local"),
    field("Until", "until", "datetime-local"),
    menu("Verdict", "verdict", VERDICTS, title),
    menu("Class", "class", classes, spaced),
    menu("Recipe", "recipe", recipes, String),
    h("button.primary", {}, "Search"));
}

function mapPanel(maps) {
  const panel = h(".panel.stack");
  async function show(place) {
    const map = maps[place];
    const view = line.cell.views.find((one) => one.recipe_name === map?.recipe && one.view === map?.view);
    const { lines } = view ? await get("setup/zones", { recipe: view.recipe, view: view.view }) : { lines: [] };
    const names = maps.map((one, n) => [n, `${one.recipe}: ${one.view}`]);
    const menu = maps.length > 1 && choice({ "aria-label": "View", onchange: ({ target }) => show(+target.value) }, names, place);
    put(panel, h("h3", {}, "Where flaws fall"), menu, flawMap(map, lines, view?.pixel_mm));
  }
  show(0);
  return panel;
}

function resultsPanel(query, first) {
  const [panel, parts] = [h(".panel.stack"), []];
  const scroller = h(".scroll");
  function add(page) {
    parts.push(...page.parts);
    const more = async ({ currentTarget }) => {
      currentTarget.disabled = true;
      add(await get("parts", { ...query, before: page.next }));
    };
    put(scroller, partsTable(parts, true), page.next != null && button("Show older", null, more));
  }
  add(first);
  return put(panel,
    h(".row", {}, h("h3.grow", {}, `${count(first.total)} found`), button("Export training set", null, downloadTrainingSet)),
    scroller);
}

export async function historyView(_, argument) {
  const asked = Object.fromEntries(new URLSearchParams(argument));
  const instant = (local) => local && new Date(local).toISOString();
  const query = { ...asked, serial: asked.serial?.trim(), since: instant(asked.since), until: instant(asked.until) };
  const form = filterForm(asked, await get("choices"));
  try {
    const [page, trends] = await Promise.all([get("parts", query), get("trends", query)]);
    return h("div", { id: "history" }, form,
      h(".charts", {}, h(".panel.stack", {}, yieldChart(trends)), h(".panel.stack", {}, paretoChart(trends)), mapPanel(trends.maps)),
      resultsPanel(query, page));
  } catch (error) {
    return h("div", { id: "history" }, form, h(".empty", {}, error.message));
  }
}
