// Drawing a view's zones, and having an image judged. Neither touches the running line.
import { get, getPixels, post, request, withQuery } from "./api.js";
import { button, choice, h, put } from "./dom.js";
import { line } from "./line.js";
import { Viewer } from "./viewer.js";
import { badge } from "./words.js";
import { Zones } from "./zones.js";

function showTrial(name, { verdict, reasons, jpeg }) {
  const src = jpeg && URL.createObjectURL(new Blob([Uint8Array.from(atob(jpeg), (c) => c.charCodeAt())], { type: "image/jpeg" }));
  const onclose = () => {
    URL.revokeObjectURL(src);
    dialog.remove();
  };
  const dialog = h("dialog.trial", { onclose }, h(".stack", {},
    h(".row", {}, h("h2", {}, badge(verdict)), h("h2.clip.grow", {}, name), button("Close", null, () => dialog.close())),
    reasons.map((reason) => h("p", {}, reason)),
    src && h("img", { src, alt: "The image with its indications" }),
    h("p.hint", {}, "A trial: it is in no log, and the PLC has not heard of it.")));
  document.body.append(dialog);
  dialog.showModal();
}

function trialPanel(signal, key) {
  const [corrected, status] = [h("input", { type: "checkbox" }), h("p.problem")];
  const prompt = h("span", {}, "Drop an image here, or tap to choose one");
  async function judge(file) {
    if (!file) return;
    const idle = prompt.textContent;
    put(status);
    put(prompt, `Judging ${file.name} …`);
    try {
      const path = withQuery("setup/trials", { ...key, corrected: corrected.checked });
      showTrial(file.name, await (await request(path, { method: "POST", body: file })).json());
    } catch (error) {
      put(status, error.message);
    }
    put(prompt, idle);
  }
  addEventListener("dragover", (event) => event.preventDefault(), { signal });
  addEventListener("drop", (event) => {
    event.preventDefault();
    judge(event.dataTransfer.files[0]);
  }, { signal });
  const onchange = ({ target }) => judge(target.files[0]).then(() => (target.value = ""));
  return h(".panel.stack", { style: { flexShrink: 0 } }, h("h3", {}, "Try an image"),
    h("label.drop", {}, prompt, h("input", { type: "file", onchange })),
    h("label.inline", {}, corrected, "It is calibrated already, as evidence is"), status);
}

export async function setupView(signal, argument) {
  const place = Number(argument) in line.cell.views ? Number(argument) : 0;
  const view = line.cell.views[place];
  const key = { recipe: view.recipe, view: view.view };
  const found = await get("setup/zones", key);
  const zones = new Zones(found, () => viewer.draw());
  const viewer = new Viewer(signal, () => zones.shapes, zones.tool);
  const [asReference, status] = [h("input", { type: "checkbox" }), h("p")];
  let picture;

  async function takeFrame() {
    const pixels = await getPixels("setup/picture.raw", key).catch((error) => error);
    picture = pixels.picture || null;
    viewer.show(pixels.counts && pixels, view.pixel_mm, pixels.message);
  }

  async function save() {
    try {
      const { path } = await post("setup/drafts", { ...key, ...zones.polygons, picture, as_reference: asReference.checked });
      put(status, "Saved as ", h("code", {}, path), ". The line keeps its recipe.").className = "hint";
    } catch (error) {
      put(status, error.message).className = "problem";
    }
  }

  await takeFrame();
  const names = line.cell.views.map((one, n) => [n, `${one.recipe_name}: ${one.view}`]);
  return h("div", { id: "setup" }, viewer.element, h(".stack", {},
    h(".panel.stack.grow", {},
      h("label", {}, "Zones of", choice({ onchange: ({ target }) => (location.hash = `#setup/${target.value}`) }, names, place)),
      zones.element,
      !found.has_reference && h("label.inline", {}, asReference, "Make this frame the reference, so that zones follow each part"),
      status,
      h(".row.even", {},
        !found.has_reference && button("Take latest frame", null, takeFrame),
        button("Save draft", null, save, { class: "primary" }))),
    trialPanel(signal, key)));
}
