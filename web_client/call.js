// One connection to an interview: a WebSocket for messages, and a transport for sound and picture.
// A transport has start(), mute(), close() and voiceDelayS, which is how long after its message the voice is heard.

import { openSocket, sleep } from "./dom.js";
import { SocketTransport } from "./socket-transport.js";
import { WebRtcTransport } from "./webrtc-transport.js";

const WEBRTC_MS = 3000;
const OPENING_MS = 10_000;
const SILENCE_MS = 4000; // The server sends something every second.
const TICK_MS = 500;
const RETRY_MS = 1000;

/** Sends one message, and resolves to the replies by type. It is empty if Harken cannot be reached. */
export function ask(message, patienceMs = OPENING_MS) {
  return new Promise((resolve) => {
    const socket = openSocket("ws");
    const replies = {};
    const finish = () => {
      socket.close();
      resolve(replies);
    };
    socket.onopen = () => socket.send(JSON.stringify(message));
    socket.onmessage = ({ data }) => {
      const reply = JSON.parse(data);
      replies[reply.type] = reply;
    };
    socket.onclose = finish;
    setTimeout(finish, patienceMs);
  });
}

/** Asked by HTTP, as a browser delays a WebSocket by up to a minute once several have failed. */
export async function untilReachable(isWanted = () => true) {
  const isUp = async () => (await (await fetch("health", { signal: AbortSignal.timeout(SILENCE_MS) })).json()).status;
  do await sleep(RETRY_MS);
  while (isWanted() && !(await isUp().catch(() => false)));
}

export class Call {
  #socket = openSocket("ws");
  #stream;
  #transport;
  #onClose;
  #giveUp;
  // Counted in ticks, so that a page that was itself held up does not blame the connection.
  #patienceMs = OPENING_MS;
  #watch = setInterval(() => (this.#patienceMs -= TICK_MS) > 0 || this.close(), TICK_MS);
  webRtcFailed = false;

  /** With no `iceServers`, WebRTC is not tried. */
  constructor(stream, iceServers, offer, { onMessage, onClose }) {
    this.#stream = stream;
    this.#onClose = onClose;
    this.#socket.binaryType = "arraybuffer";
    this.#socket.onclose = () => this.close();
    this.#socket.onopen = async () => {
      const sdp = iceServers ? await this.#offerWebRtc(iceServers).catch(() => null) : null;
      this.send({ type: "offer", sdp, ...offer });
      if (sdp) this.#giveUp = setTimeout(() => this.#fallBack(), WEBRTC_MS);
    };
    this.#socket.onmessage = ({ data }) => {
      this.#patienceMs = SILENCE_MS;
      if (typeof data !== "string") return this.#transport.play(data);
      const message = JSON.parse(data);
      if (message.type === "answer") this.#transport.accept(message).catch(() => this.#fallBack());
      else if (message.type === "transport") this.#use(message);
      else if (message.type !== "alive") onMessage(message);
    };
  }

  get voiceDelayS() {
    return this.#transport.voiceDelayS;
  }

  /** False if it could not be sent. */
  send(message) {
    if (this.#socket.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(JSON.stringify(message));
    return true;
  }

  mute() {
    this.#transport?.mute();
  }

  close() {
    const onClose = this.#onClose;
    this.#onClose = this.#socket.onmessage = this.#socket.onclose = null;
    clearInterval(this.#watch);
    clearTimeout(this.#giveUp);
    this.#transport?.close();
    this.#socket.close();
    onClose?.();
  }

  async #offerWebRtc(iceServers) {
    this.#transport = new WebRtcTransport(this.#stream, iceServers, () => {
      this.webRtcFailed = true;
      this.close();
    });
    return this.#transport.offer();
  }

  /** WebRTC stays open until the server has chosen, as it may have connected meanwhile. */
  #fallBack() {
    this.send({ type: "fall_back" });
  }

  #use({ name, voice_rate: voiceRate }) {
    clearTimeout(this.#giveUp);
    if (name === "websocket") {
      this.webRtcFailed = Boolean(this.#transport);
      this.#transport?.close();
      this.#transport = new SocketTransport(this.#stream, this.#socket, voiceRate);
    }
    this.#transport.start();
  }
}
