// One connection to an interview: a WebSocket for messages, and WebRTC for sound and picture.

import { openSocket } from "./dom.js";

const GATHERING_MS = 4000;
const PLAYOUT_S = 0.03;
const DROPPED_MS = 4000;

/** Sends one message, and resolves to the replies by type. It is empty if Harken cannot be reached. */
export function ask(message) {
  return new Promise((resolve) => {
    const socket = openSocket("ws");
    const replies = {};
    socket.onopen = () => socket.send(JSON.stringify(message));
    socket.onmessage = ({ data }) => {
      const reply = JSON.parse(data);
      replies[reply.type] = reply;
    };
    socket.onclose = () => resolve(replies);
  });
}

export class Call {
  #socket = openSocket("ws");
  #peer;
  #onClose;
  #buffered = { delayS: 0, samples: 0 };
  /** How long after its message the agent's voice is heard. */
  voiceDelayS = 0.08;

  constructor(stream, iceServers, offer, { onMessage, onVoice, onClose }) {
    this.#onClose = onClose;
    this.#peer = new RTCPeerConnection({ iceServers: iceServers.map(({ url, ...rest }) => ({ urls: url, ...rest })) });
    if (!stream.getAudioTracks().length) this.#peer.addTransceiver("audio", { direction: "recvonly" });
    for (const track of stream.getTracks()) this.#peer.addTrack(track, stream);
    this.#peer.ontrack = ({ track }) => track.kind === "audio" && onVoice(new MediaStream([track]));
    this.#peer.onconnectionstatechange = () => {
      const isDown = () => ["disconnected", "failed"].includes(this.#peer.connectionState);
      if (isDown()) setTimeout(() => isDown() && this.close(), DROPPED_MS);
    };
    this.#socket.onclose = () => this.close();
    this.#socket.onopen = () => this.#offer(offer, iceServers.length).catch(() => this.close());
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "answer") this.#peer.setRemoteDescription(message).catch(() => this.close());
      else onMessage(message);
      if (message.type === "lips") this.#measureDelay().catch(() => {});
    };
  }

  async #offer(offer, needsCandidates) {
    await this.#peer.setLocalDescription();
    if (needsCandidates) {
      await new Promise((resolve) => {
        this.#peer.onicecandidate = ({ candidate }) => candidate || resolve();
        setTimeout(resolve, GATHERING_MS);
      });
    }
    this.send({ type: "offer", sdp: this.#peer.localDescription.sdp, ...offer });
  }

  async #measureDelay() {
    const reports = [...(await this.#peer.getStats()).values()];
    const voice = reports.find(({ type, kind }) => type === "inbound-rtp" && kind === "audio");
    const now = { delayS: voice.jitterBufferDelay, samples: voice.jitterBufferEmittedCount };
    const delayS = (now.delayS - this.#buffered.delayS) / (now.samples - this.#buffered.samples);
    if (Number.isFinite(delayS)) this.voiceDelayS = delayS + PLAYOUT_S;
    this.#buffered = now;
  }

  /** False if it could not be sent. */
  send(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    return true;
  }

  close() {
    const onClose = this.#onClose;
    this.#onClose = this.#socket.onmessage = null;
    this.#peer.close();
    this.#socket.close();
    onClose?.();
  }
}
