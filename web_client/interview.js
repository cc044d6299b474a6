// The interview itself: its buttons, its face, and finding the way back when the connection drops.

import { ask, Call } from "./call.js";
import { SPEECH_LEVEL } from "./check.js";
import { audioProcessing, release, watchLevel } from "./devices.js";
import { element, setText } from "./dom.js";
import * as memory from "./memory.js";
import * as view from "./view.js";

const RETRY_MS = 1500;
const TYPING_MS = 3000;
const THINKING_MS = 120_000; // How long an unsent answer keeps the next question away.
const NOD_AFTER_TICKS = 12;
const FINAL_ERRORS = ["over", "replaced"];

export class Interview {
  #face;
  #stream;
  #welcome;
  #call;
  #finish;
  #state = "connecting";
  #pausedBy = [];
  #questionIsOpen = false;
  #connected = false;
  #ending = false;
  #lostAt = 0;
  #typedAt = 0;
  #sent = "";
  /** From the server's `began`: the way back, the withdrawal code and the survey. */
  keys;

  constructor(face, stream, welcome, keys) {
    this.#face = face;
    this.#stream = stream;
    this.#welcome = welcome;
    this.keys = keys;
  }

  /** Resolves to the `ended` or `error` message that it ended on, or to null if the connection did not come back. */
  async run(consent) {
    view.showStep("interview");
    view.showSelf(this.#stream);
    element("recording-mark").hidden = !consent.recording;
    element("answer").maxLength = this.#welcome.max_typed;
    this.#wire();
    const stopNodding = this.#nodAlong();
    const typing = setInterval(() => this.#reportTyping(), TYPING_MS);
    const outcome = await new Promise((resolve) => {
      this.#finish = resolve;
      this.#lostAt = Date.now();
      this.#connect(consent);
    });
    this.#finish = null;
    this.#sent = "";
    this.#call.close();
    clearInterval(typing);
    stopNodding();
    release(this.#stream);
    view.showSelf(null);
    view.clearCaptions();
    element("answer").value = "";
    return outcome;
  }

  /** The devices go off at once; the socket stays until the server has saved the last words. */
  end() {
    this.#ending = true;
    release(this.#stream);
    element("voice").srcObject = null;
    this.#face.speak([]);
    this.#refresh();
    if (this.#connected) return this.#call.send({ type: "end" });
    if (this.keys) ask({ type: "leave", resume: this.keys.resume });
    this.#finish?.({ type: "ended", how: "left" });
  }

  pause() {
    this.#call.send({ type: "pause" });
  }

  #connect(consent) {
    let error = null;
    const offer = { consent, link: memory.link, resume: this.keys?.resume, audio: audioProcessing(this.#stream) };
    this.#refresh();
    this.#call = new Call(this.#stream, this.#welcome.ice_servers, offer, {
      onMessage: (message) => {
        if (message.type === "error") error = message;
        this.#receive(message);
        this.#refresh();
      },
      onVoice: (voice) => this.#play(voice),
      onClose: () => {
        if (this.#connected) this.#lostAt = Date.now();
        this.#connected = false;
        element("answer").value ||= this.#sent; // It may not have arrived.
        this.#face.speak([]);
        const gaveUp = Date.now() - this.#lostAt > 1000 * this.#welcome.resume_s;
        if (this.#ending) this.#finish?.({ type: "ended", how: "left" });
        else if (!this.keys || FINAL_ERRORS.includes(error?.code)) this.#finish?.(error);
        else if (gaveUp) this.#finish?.(null);
        else setTimeout(() => this.#finish && this.#connect(consent), RETRY_MS);
        if (this.#finish) this.#refresh();
      },
    });
  }

  #receive(message) {
    const handlers = {
      began: ({ resume, code, survey }) => {
        this.#connected = true;
        this.keys = { resume, code, survey };
        memory.remember(this.keys);
        element("code-so-far").textContent = code;
        view.clearCaptions();
      },
      state: ({ state }) => (this.#state = state),
      paused: ({ by }) => (this.#pausedBy = by),
      question: ({ open }) => {
        this.#questionIsOpen = open;
        view.showProgress(message);
      },
      caption: ({ speaker, text }) => {
        view.showCaption(message);
        if (speaker !== "you" || !text || text !== this.#sent) return;
        if (element("answer").value === text) element("answer").value = "";
        this.#sent = "";
      },
      lips: ({ shapes }) => this.#ending || this.#face.speak(shapes, this.#call.voiceDelayS),
      expression: ({ name }) => this.#face.express(name),
      resources: view.showHelp,
      hold: ({ on, supervised }) => {
        element("continue").hidden = !on;
        setText(element("continue"), supervised ? "Ask to continue" : "Continue the interview");
      },
      error: ({ code }) => {
        if (code === "typed") element("answer").value ||= this.#sent;
        if (this.#connected) view.showMessage(message.message);
      },
      ended: () => this.#finish?.(message),
    };
    handlers[message.type]?.(message);
  }

  #refresh() {
    const live = this.#connected && !this.#ending && !this.#pausedBy.length;
    const pauses = { participant: "paused", operator: "held", console: "waiting" };
    const pause = pauses[Object.keys(pauses).find((by) => this.#pausedBy.includes(by))];
    const connecting = this.keys ? "reconnecting" : "connecting";
    view.showState(this.#ending ? "ending" : this.#connected ? (pause ?? this.#state) : connecting);
    for (const track of this.#stream.getTracks()) track.enabled = !this.#pausedBy.length;
    setText(element("pause"), this.#pausedBy.includes("participant") ? "Resume" : "Pause");
    view.setAvailable("pause", this.#connected && !this.#ending);
    view.setAvailable("send", live);
    for (const id of ["skip", "repeat"]) view.setAvailable(id, live && this.#questionIsOpen);
  }

  #wire() {
    const onPress = (id, type) => {
      element(id).onclick = () => element(id).ariaDisabled === "true" || this.#call.send({ type: type() });
    };
    for (const id of ["skip", "repeat", "continue"]) onPress(id, () => id);
    onPress("pause", () => (this.#pausedBy.includes("participant") ? "resume" : "pause"));
    element("end").onclick = () => this.end();
    const answer = element("answer");
    answer.oninput = () => {
      const wasIdle = Date.now() - this.#typedAt > TYPING_MS;
      this.#typedAt = Date.now();
      if (wasIdle) this.#reportTyping();
    };
    answer.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      element("typed").requestSubmit();
    };
    element("typed").onsubmit = (event) => {
      event.preventDefault();
      const text = answer.value.trim().toWellFormed();
      if (text && element("send").ariaDisabled !== "true" && this.#call.send({ type: "typed", text })) {
        [this.#sent, answer.value] = [text, ""];
      }
    };
    for (const microphone of this.#stream.getAudioTracks()) {
      microphone.onended = () => view.showMessage("Your microphone was disconnected. Plug it in and reload, or type.");
    }
  }

  #reportTyping() {
    const isWriting = element("answer").value && Date.now() - this.#typedAt < THINKING_MS;
    if (isWriting && this.#connected) this.#call.send({ type: "typing" });
  }

  /** At the dip after a stretch of speech, as a listener does. */
  #nodAlong() {
    let spoken = 0;
    return watchLevel(this.#stream, (level) => {
      if (this.#state !== "listening") spoken = 0;
      else if (level > SPEECH_LEVEL) spoken += 1;
      else if (spoken >= NOD_AFTER_TICKS) {
        spoken = 0;
        this.#face.nod();
      }
    });
  }

  #play(voice) {
    const speaker = element("voice");
    speaker.srcObject = voice;
    speaker.play().catch((error) => {
      if (error.name !== "NotAllowedError") return;
      view.showMessage("Press any key, or tap the page, to hear Harken.");
      const allow = () => speaker.play().then(() => view.showMessage(null), () => {});
      for (const event of ["click", "keyup"]) addEventListener(event, allow, { once: true });
    });
  }
}
