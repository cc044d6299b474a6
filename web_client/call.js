// One interview's connections: a WebSocket for messages, and WebRTC for sound and picture.

export class Call {
  #socket = new WebSocket(`ws://${location.host}/ws`);
  #peer = new RTCPeerConnection({ iceServers: [] });
  #stream;
  #onClose;

  constructor(stream, { onMessage, onVoice, onClose }) {
    this.#stream = stream;
    this.#onClose = onClose;
    for (const track of stream.getTracks()) this.#peer.addTrack(track, stream);
    this.#peer.ontrack = ({ track }) => track.kind === "audio" && onVoice(new MediaStream([track]));
    this.#peer.onconnectionstatechange = () => this.#peer.connectionState === "failed" && this.close();
    this.#socket.onclose = () => this.close();
    this.#socket.onopen = () => this.#offer().catch(() => this.close());
    this.#socket.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "answer") this.#peer.setRemoteDescription(message).catch(() => this.close());
      else onMessage(message);
    };
  }

  async #offer() {
    await this.#peer.setLocalDescription();
    this.send({ type: "offer", sdp: this.#peer.localDescription.sdp });
  }

  send(message) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(message));
  }

  /** The devices go off at once; the socket stays until the server has saved the last words. */
  end() {
    this.#releaseDevices();
    if (this.#peer.connectionState === "connected") this.send({ type: "end" });
    else this.close();
  }

  close() {
    this.#releaseDevices();
    this.#peer.close();
    this.#socket.close();
    this.#onClose?.();
    this.#onClose = null;
  }

  #releaseDevices() {
    for (const track of this.#stream.getTracks()) track.stop();
  }
}
