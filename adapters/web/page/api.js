// Requests, and the signing in that some of them need.
import { put } from "./dom.js";

const dialog = document.querySelector("#sign-in");
const form = dialog.querySelector("form");
let session = {};
let signingIn;

async function send(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error("The station does not answer.");
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error[0].toUpperCase() + error.slice(1)), { status: response.status });
}

/** Send a request. If it needs a login, ask for one and send it again. */
export async function request(path, options) {
  try {
    return await send(path, options);
  } catch (error) {
    if (error.status !== 401 || !(await signIn())) throw error;
    return send(path, options);
  }
}

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `${path}?${new URLSearchParams(given)}`;
}

export const get = async (path, query) => (await request(withQuery(path, query))).json();
export const post = async (path, value) => (await request(path, posting(value))).json();
const posting = (value) => ({ method: "POST", body: JSON.stringify(value) });

export async function getPixels(path, query) {
  const response = await request(withQuery(path, query));
  const [width, height, bits, picture] = ["Width", "Height", "Bits", "Picture"].map(
    (name) => Number(response.headers.get(`X-${name}`)));
  const counts = new (bits === 16 ? Uint16Array : Uint8Array)(await response.arrayBuffer());
  return { width, height, bits, picture, counts };
}

async function takeSession(options) {
  session = await (await send("session", options)).json();
  put(document.querySelector("#user"), session.name ? `Sign out ${session.name}` : "Sign in");
}

/** Learn who is signed in, and insist on a login where even looking needs one. */
export async function admit() {
  await takeSession();
  while (!session.may_look) await signIn();
}

function signIn() {
  signingIn ??= new Promise((resolve) => {
    form.reset();
    put(form.querySelector(".problem"));
    dialog.returnValue = "";
    dialog.showModal();
    dialog.onclose = () => {
      signingIn = null;
      form.reset();
      resolve(dialog.returnValue === "in");
    };
  });
  return signingIn;
}

form.cancel.onclick = () => dialog.close();
form.onsubmit = async (event) => {
  event.preventDefault();
  try {
    await takeSession(posting({ name: form.user.value.trim(), password: form.password.value }));
    dialog.close("in");
  } catch (error) {
    put(form.querySelector(".problem"), error.message);
  }
};
document.querySelector("#user").onclick = async () => {
  if (!session.name) return signIn();
  await takeSession({ method: "DELETE" });
  if (!session.may_look) location.reload();
};
