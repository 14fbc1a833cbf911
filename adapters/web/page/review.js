// The queue of held parts, beside the one that is being looked at.
import { get } from "./api.js";
import { button, h, put, whenChanged } from "./dom.js";
import { line } from "./line.js";
import { partPage } from "./part.js";
import { count, moment, partName } from "./words.js";

export async function reviewView(signal) {
  const [heading, list] = [h("h3"), h(".stack.scroll")];
  const [done, steps] = [new Set(), [["K", -1], ["J", 1]]];
  const step = ([key, by]) => button("", key, () => open(parts[parts.findIndex((one) => one.id === current) + by]), { hidden: true });
  const queue = h(".panel.stack.queue", {}, heading, list, steps.map(step));
  const view = h("div", { id: "review" }, queue);
  let parts = [], current, closing;

  const showList = whenChanged(list, ([ids]) => ids.map((id, place) =>
    button([h("span.clip", {}, partName(parts[place])), h("span.hint", {}, moment(parts[place].decided_at))], null,
      () => open(parts.find((one) => one.id === id)), { "aria-pressed": `${id === current}` })));

  async function open(part) {
    if (!part) return;
    closing?.abort();
    const own = AbortSignal.any([signal, (closing = new AbortController()).signal]);
    current = part.id;
    showList([parts.map((one) => one.id), current]);
    list.querySelector("[aria-pressed=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
    // No key may decide on the part before while this one loads.
    view.lastChild.replaceWith(h(".empty"));
    const onDecided = () => {
      const place = parts.findIndex((one) => one.id === part.id);
      done.add(part.id);
      current = null;
      refresh(place);
    };
    const page = await partPage(own, part.id, { onDecided, reopen: () => open(part) }).catch((error) => h(".empty", {}, error.message));
    if (!own.aborted) view.lastChild.replaceWith(page);
  }

  async function refresh(place = 0) {
    const found = await get("queue");
    parts = found.parts.filter((one) => !done.has(one.id));
    put(heading, `${count(found.total)} held `, h("kbd", {}, "J"), " ", h("kbd", {}, "K"));
    showList([parts.map((one) => one.id), current]);
    if (current) return;
    if (parts.length) await open(parts[place] ?? parts[0]);
    else view.lastChild.replaceWith(h(".empty", {}, "No part awaits review."));
  }

  view.append(h(".empty"));
  const timer = setInterval(() => line.state && refresh().catch(() => {}), 2000);
  signal.addEventListener("abort", () => clearInterval(timer));
  await refresh();
  return view;
}
