// Sound and picture by WebRTC, which is the first choice.

import { element } from "./dom.js";
import { askToAllowSound } from "./view.js";

const GATHERING_MS = 1500;
const PLAYOUT_S = 0.03;
const POLL_MS = 1000;
const STALLED_POLLS = 4;

export class WebRtcTransport {
  #peer;
  #onStalled;
  #poll;
  voiceDelayS = 0.08;

  constructor(stream, iceServers, onStalled) {
    this.#onStalled = onStalled;
    this.#peer = new RTCPeerConnection({ iceServers: iceServers.map(({ url, ...rest }) => ({ urls: url, ...rest })) });
    for (const track of stream.getTracks()) this.#peer.addTrack(track, stream);
    this.#peer.ontrack = ({ track }) => track.kind === "audio" && this.#play(track);
  }

  async offer() {
    await this.#peer.setLocalDescription();
    if (this.#peer.getConfiguration().iceServers.length) {
      await new Promise((resolve) => {
        this.#peer.onicecandidate = ({ candidate }) => candidate || resolve();
        setTimeout(resolve, GATHERING_MS);
      });
    }
    return this.#peer.localDescription.sdp;
  }

  accept(answer) {
    return this.#peer.setRemoteDescription(answer);
  }

  /** The server sends silence too, so packets stop only when the path is gone. The browser is slow to say so. */
  start() {
    const receiver = this.#peer.getReceivers().find(({ track }) => track.kind === "audio");
    let last = {};
    let stalled = 0;
    this.#poll = setInterval(async () => {
      const now = [...(await receiver.getStats()).values()].find(({ type }) => type === "inbound-rtp") ?? {};
      const emitted = now.jitterBufferEmittedCount - last.jitterBufferEmittedCount;
      const delayS = (now.jitterBufferDelay - last.jitterBufferDelay) / emitted;
      if (Number.isFinite(delayS)) this.voiceDelayS = delayS + PLAYOUT_S;
      stalled = now.packetsReceived === last.packetsReceived ? stalled + 1 : 0;
      last = now;
      if (stalled === STALLED_POLLS) this.#onStalled();
    }, POLL_MS);
  }

  mute() {
    element("voice").srcObject = null;
  }

  close() {
    clearInterval(this.#poll);
    this.mute();
    this.#peer.close();
  }

  #play(track) {
    const speaker = element("voice");
    speaker.srcObject = new MediaStream([track]);
    speaker.play().catch((error) => error.name === "NotAllowedError" && askToAllowSound(() => speaker.play()));
  }
}
