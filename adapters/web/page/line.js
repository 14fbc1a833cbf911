// The line's state. It is null from the moment at which it can no longer be trusted.
import { admit, get } from "./api.js";

const SILENT_MS = 1500;
const GIVEN_UP_MS = 5000;
const RETRY_MS = 500;

export const line = Object.assign(new EventTarget(), { state: null, cell: null, isLost: false });
let socket;
let heardAt = 0;

function tell(state) {
  Object.assign(line, { state, isLost: !state });
  line.dispatchEvent(new Event("state"));
}

/** Call back now and at each state, until `signal` aborts. */
export function follow(signal, callback) {
  line.addEventListener("state", () => callback(line.state), { signal });
  callback(line.state);
}

/** Offer a video call, or with "" hang up. */
export function offer(description) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(description);
}

export async function connect() {
  try {
    await admit();
    const cell = await get("cell");
    // The line has been restarted with another set-up, so each view is out of date.
    if (line.cell && JSON.stringify(cell) !== JSON.stringify(line.cell)) location.reload();
    line.cell = cell;
  } catch {
    tell(null);
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    return connect();
  }
  heardAt = Date.now();
  socket = new WebSocket(new URL("api/live", location).href.replace(/^http/, "ws"));
  socket.onclose = drop;
  socket.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    if (!message.state) return line.dispatchEvent(new CustomEvent("answer", { detail: message.answer }));
    heardAt = Date.now();
    tell(message.state);
  };
}

function drop() {
  socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
  tell(null);
  setTimeout(connect, RETRY_MS);
}

// By the wall clock, which also runs while a tablet sleeps.
function watch() {
  const silence = Math.abs(Date.now() - heardAt);
  if (socket && silence > GIVEN_UP_MS) drop();
  else if (socket && silence > SILENT_MS && !line.isLost) tell(null);
}
setInterval(watch, 100);
document.addEventListener("visibilitychange", watch);
