// The frame around every view: navigation, readiness and alarms.
import { admit, get } from "./api.js";
import { h, put, toast, whenChanged } from "./dom.js";
import { historyView } from "./history.js";
import { connect, follow, line } from "./line.js";
import { liveView } from "./live.js";
import { partPage } from "./part.js";
import { reviewView } from "./review.js";
import { setupView } from "./setup.js";
import { badge, spaced, symbol, title } from "./words.js";

const VIEWS = { live: liveView, review: reviewView, history: historyView, setup: setupView, part: partPage };
const MODES = {
  shadow: "Shadow mode: the gate is not driven",
  assisted: "Assisted mode: a person decides",
  automatic: "Automatic mode",
};
const element = (selector) => document.querySelector(selector);
let leaving;

async function navigate() {
  const [, name, argument] = location.hash.match(/^#(live|review|history|setup|part)\b\/?(.*)/) ?? ["", "live"];
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name === "part" ? "history" : name}` ? "page" : null;
  }
  put(element("main"));
  const view = await (async () => VIEWS[name](signal, argument))().catch((error) => h(".empty", {}, error.message));
  if (!signal.aborted) put(element("main"), view);
}

const banner = (kind, head, text) => h(`.banner.${kind}`, {}, symbol(kind), h("strong", {}, head), text);

const showBanners = whenChanged(element("#banners"), ({ isLost, obstacle, noPlc, alarm }) => [
  isLost && banner("none", "No connection", "This page cannot say what the line is doing."),
  noPlc && banner("fault", "No link to the PLC", "Check its power and its cable."),
  obstacle && banner("fault", `Not ready: ${spaced(obstacle.cause)}`, obstacle.why ? title(obstacle.why) : obstacle.advice),
  alarm && banner("reject", `Alarm: ${alarm} parts in a row were rejected or not inspected`, "Check the process."),
]);
const showReadiness = whenChanged(element("#readiness"), (ready) =>
  ready == null ? badge("none", "Unknown") : ready ? badge("accept", "Ready") : badge("fault", "Not ready"));

async function countHeld() {
  const { total } = line.state ? await get("queue").catch(() => ({})) : {};
  put(element("#held"), total).hidden = !total;
}

addEventListener("unhandledrejection", ({ reason }) => toast(reason.message));
follow(undefined, (state) => {
  showBanners({ isLost: line.isLost, obstacle: state?.obstacle, noPlc: state?.up.plc === false, alarm: state?.alarm });
  showReadiness(state?.ready);
});
await connect();
put(element("#cell"), line.cell.name);
put(element("#mode"), MODES[line.cell.mode]);
document.title = `${line.cell.name} · Flawgate`;
addEventListener("hashchange", navigate);
addEventListener("decided", countHeld);
line.addEventListener("state", countHeld, { once: true });
setInterval(countHeld, 3000);
setInterval(() => line.state && admit().catch(() => {}), 3000);
navigate();
