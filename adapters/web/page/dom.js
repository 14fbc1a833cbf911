// Elements are built here and never from markup, so a user's text stays text.

function fill(element, properties, children) {
  for (const [key, value] of Object.entries(properties ?? {})) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (key === "style") Object.assign(element.style, value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return put(element, children);
}

/** Make an element from "tag.class.class". */
export function h(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = fill(document.createElement(tag || "div"), properties, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, properties, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

/** Replace an element's children. Those that are null, false or empty are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((one) => one || one === 0));
  return element;
}

/** Give a function that draws only what has changed, so that a touch is not lost to a redraw. */
export function whenChanged(element, draw) {
  let last;
  return (value) => {
    if (last !== (last = JSON.stringify(value ?? null))) put(element, draw(value));
  };
}

export function choice(properties, options, chosen) {
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", properties, options.map(option));
}

/** Make a button that a key presses too. */
export function button(label, key, onclick, properties) {
  const marks = { type: "button", "data-key": key?.toLowerCase(), onclick };
  return h("button", { ...marks, ...properties }, label, key && h("kbd", {}, key));
}

addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, input:not([type=range], [type=checkbox])");
  if (event.key === "Escape") event.target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  if (document.querySelector("dialog[open]")) return;
  if (event.key === "Enter" && event.target.matches("button, a, select, input")) return;
  const key = event.key.toLowerCase();
  const found = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key);
  if (found) {
    event.preventDefault();
    found.click();
  }
});

let toastTimer;

export function toast(message) {
  const element = put(document.querySelector("#toast"), message);
  element.hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), 4000);
}
