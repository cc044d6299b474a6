// Sound and small pictures over the page's WebSocket. agent/live/socket_transport.py describes the messages.

import { create, element } from "./dom.js";
import { askToAllowSound, showMessage } from "./view.js";

const AUDIO = 1;
const PICTURE = 2;
const BUFFER_S = 0.1;
const DEVICE_BUFFER_S = 0.05; // A smaller one runs dry while the models are busy, and the microphone's sound is lost too.
const PICTURE_MS = 200;
const LONG_SIDE_PX = 320;
const MAX_PICTURE_BYTES = 60_000;
const BACKLOG_BYTES = 8000; // Past this, pictures give way to sound.
const STARTING_MS = 2000;
const NO_SOUND = "Sound does not work in this browser just now. You can read the captions and type, or reload.";

export class SocketTransport {
  // At the browser's own rate, as Firefox cancels no echo of a context that runs at another.
  #context = new AudioContext({ latencyHint: DEVICE_BUFFER_S });
  #stream;
  #socket;
  #voiceRate;
  #worklet;
  #timers = [];
  // Not the context's outputLatency: reading that can deadlock with Firefox's audio thread, which freezes the page.
  voiceDelayS = BUFFER_S + DEVICE_BUFFER_S;

  constructor(stream, socket, voiceRate) {
    this.#stream = stream;
    this.#socket = socket;
    this.#voiceRate = voiceRate;
  }

  start() {
    this.#worklet = this.#connectSound().catch(() => void (this.#context.state === "closed" || showMessage(NO_SOUND)));
    const checkSound = () => this.#context.state === "suspended" && askToAllowSound(() => this.#context.resume());
    this.#timers.push(setTimeout(checkSound, STARTING_MS));
    if (!this.#stream.getVideoTracks().length) return;
    const canvas = create("canvas");
    this.#timers.push(setInterval(() => this.#sendPicture(canvas), PICTURE_MS));
  }

  /** What comes while the worklet is loading waits for it, in order. */
  async play(pcm) {
    (await this.#worklet)?.port.postMessage(pcm, [pcm]);
  }

  mute() {
    this.close();
  }

  close() {
    this.#timers.forEach(clearInterval);
    if (this.#context.state !== "closed") this.#context.close().catch(() => {});
  }

  async #connectSound() {
    await this.#context.audioWorklet.addModule(new URL("sound-worklet.js", import.meta.url));
    const worklet = new AudioWorkletNode(this.#context, "sound", {
      channelCount: 1,
      channelCountMode: "explicit",
      outputChannelCount: [1],
      processorOptions: { voiceRate: this.#voiceRate, bufferS: BUFFER_S },
    });
    worklet.connect(this.#context.destination);
    if (this.#stream.getAudioTracks().length) {
      this.#context.createMediaStreamSource(this.#stream).connect(worklet);
      worklet.port.onmessage = ({ data }) => this.#send(AUDIO, data);
    }
    return worklet;
  }

  #sendPicture(canvas) {
    const video = element("self-view");
    if (!video.videoWidth || this.#socket.bufferedAmount > BACKLOG_BYTES) return;
    const scale = LONG_SIDE_PX / Math.max(video.videoWidth, video.videoHeight);
    [canvas.width, canvas.height] = [video.videoWidth, video.videoHeight].map((side) => Math.round(side * scale));
    canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
    // Not toBlob, which waits for the page to be idle: on a busy computer the face would come after its turn.
    const jpeg = atob(canvas.toDataURL("image/jpeg", 0.7).split(",")[1]);
    if (jpeg.length <= MAX_PICTURE_BYTES) this.#send(PICTURE, Uint8Array.from(jpeg, (byte) => byte.charCodeAt(0)));
  }

  #send(kind, body) {
    const message = new Uint8Array(1 + body.byteLength).fill(kind, 0, 1);
    message.set(new Uint8Array(body), 1);
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(message);
  }
}
