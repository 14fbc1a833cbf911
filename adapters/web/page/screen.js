// The live picture: video while its frames keep coming, and stills at all other times.
import { h, put } from "./dom.js";
import { follow, line, offer } from "./line.js";

const STALLED_MS = 1500;

export function liveScreen(signal) {
  const video = Object.assign(h("video", { autoplay: true, playsinline: true }), { muted: true });
  const [still, label] = [h("img", { alt: "The latest radiograph", hidden: true }), h("span.hint")];
  const ribbon = h(".ribbon.clip", { hidden: true });
  let peer, shown, isFetching, frames = 0, frameAt = -Infinity;

  async function call() {
    const own = (peer = new RTCPeerConnection({ iceServers: [] }));
    own.addTransceiver("video", { direction: "recvonly" });
    own.ontrack = ({ track, receiver }) => {
      receiver.jitterBufferTarget = 0;
      video.srcObject = new MediaStream([track]);
    };
    await own.setLocalDescription();
    if (own === peer) offer(own.localDescription.sdp);
  }

  function hangUp() {
    if (peer) offer("");
    peer?.close?.();
    [peer, shown, video.srcObject, frames, frameAt] = [null, null, null, 0, -Infinity];
  }

  async function fetchStill(number) {
    isFetching = true;
    still.src = `api/live.jpg?${Date.now()}`;
    shown = await still.decode().then(() => number, () => null);
    isFetching = false;
  }

  line.addEventListener("answer", ({ detail: sdp }) => {
    if (sdp) peer?.setRemoteDescription({ type: "answer", sdp }).catch(() => {});
  }, { signal });
  signal.addEventListener("abort", hangUp);
  follow(signal, (state) => {
    if (!state) hangUp();
    else if (!peer) call().catch(() => (peer ??= {}));
    const decoded = video.getVideoPlaybackQuality().totalVideoFrames;
    if (decoded > frames) [frames, frameAt] = [decoded, performance.now()];
    const isVideo = performance.now() < frameAt + STALLED_MS;
    if (isVideo || !state?.picture) shown = null;
    else if (shown !== state.picture && !isFetching) fetchStill(state.picture);
    // A video that is not displayed would count no frames.
    video.style.opacity = isVideo && state?.picture ? 1 : 0;
    still.hidden = !shown;
    put(ribbon, `No verdict yet: ${state?.inspecting}`).hidden = !state?.inspecting;
    put(label, !state?.picture ? "No picture" : isVideo ? "Video" : "Still frames");
  });
  return h(".screen", {}, video, still, ribbon, label);
}
