// The interview itself: its buttons, its face, and finding the way back when the connection drops.

import { ask, Call, untilReachable } from "./call.js";
import { audioProcessing, release } from "./devices.js";
import { confirmWith, element, setAvailable, setText } from "./dom.js";
import * as memory from "./memory.js";
import { showOptions } from "./options.js";
import { Typing } from "./typing.js";
import * as view from "./view.js";

export const UNREACHABLE = "Harken cannot be reached just now. Keep this page open: it goes on as soon as it can.";
const EXPLAIN_AFTER_MS = 8000;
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
  #triesWebRtc = true;
  #typing;
  #explaining;
  #owed;
  /** What had been typed and not taken when it ended. */
  left;
  /** From the server's `began`: the way back, the withdrawal code and the survey. */
  keys;

  constructor(face, stream, welcome, keys) {
    this.#face = face;
    this.#stream = stream;
    this.#welcome = welcome;
    this.keys = keys;
  }

  /** Resolves to the `ended` or `error` message that it ended on, or to null if it could not begin. */
  async run(consent) {
    view.showStep("interview");
    element("recording-mark").hidden = !consent.recording;
    const send = (message) => this.#connected && this.#call.send(message);
    this.#typing = new Typing(send, this.#welcome.max_typed, Boolean(this.keys));
    this.#wireButtons();
    this.#wireKeys();
    this.#wireDevices();
    const outcome = await new Promise((resolve) => {
      this.#finish = resolve;
      this.#connect(consent);
    });
    this.#finish = null;
    this.#call.close();
    clearTimeout(this.#explaining);
    release(this.#stream);
    view.showSelf(null);
    view.clearCaptions();
    element("ending").close();
    this.left = this.#typing.close();
    return outcome;
  }

  /** For devices that were allowed only after it had gone on without them. */
  useDevices(stream) {
    if (this.#ending || !stream.active) return release(stream);
    this.#stream = stream;
    this.#wireDevices();
    this.#call.close();
  }

  /** The devices go off at once; the socket stays until the server has saved the last words. */
  end() {
    this.#ending = true;
    release(this.#stream);
    this.#call.mute();
    this.#face.speak([]);
    this.#refresh();
    this.#typing.sendAll();
    if (this.#connected) return this.#call.send({ type: "end" });
    if (this.keys) ask({ type: "leave", resume: this.keys.resume });
    this.#finish?.({ type: "ended", how: "left" });
  }

  /** Resolves to what `job` does. A pause that was already theirs stays. */
  async pauseFor(job) {
    const wasPaused = this.#pausedBy.includes("participant");
    this.#setPaused(true);
    const result = await job();
    if (!wasPaused && !result) this.#setPaused(false);
    return result;
  }

  /** With no connection, it is sent when there is one. */
  #setPaused(on) {
    const order = { type: on ? "pause" : "resume" };
    this.#owed = this.#connected && this.#call.send(order) ? null : order;
  }

  async #askToEnd() {
    const typing = this.#typing;
    const maySend = Boolean(typing.draft) && !typing.isTooLong;
    element("last-answer").hidden = !maySend;
    element("send-draft").checked = true;
    element("draft-too-long").hidden = !typing.isTooLong;
    if (!(await confirmWith(element("ending"))) || !this.#finish) return;
    if (maySend && element("send-draft").checked) typing.submit();
    this.end();
  }

  /** Once it has begun, only the server's word that it is over stops the page from trying again. */
  #connect(consent) {
    let error = null;
    const offer = { consent, link: memory.link, ticket: memory.ticket, resume: this.keys?.resume, audio: audioProcessing(this.#stream) };
    const withWebRtc = this.#triesWebRtc && this.#stream.active;
    this.#refresh();
    this.#call = new Call(this.#stream, withWebRtc && this.#welcome.ice_servers, offer, {
      onMessage: (message) => {
        if (message.type === "error") error = message;
        this.#receive(message);
        this.#refresh();
      },
      onClose: async () => {
        const offerRefused = withWebRtc && !this.#connected && error?.code === "malformed";
        if (offerRefused || this.#call.webRtcFailed) this.#triesWebRtc = false;
        this.#connected = false;
        this.#face.speak([]);
        if (!this.#finish) return;
        if (this.#ending) return this.#finish({ type: "ended", how: "left" });
        if (offerRefused) return this.#connect(consent);
        if (!this.keys || FINAL_ERRORS.includes(error?.code)) return this.#finish(error);
        this.#refresh();
        this.#explaining ??= setTimeout(() => view.showMessage(UNREACHABLE), EXPLAIN_AFTER_MS);
        await untilReachable(() => this.#finish);
        if (this.#finish) this.#connect(consent);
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
        clearTimeout(this.#explaining);
        this.#explaining = null;
        view.clearMessage(UNREACHABLE);
        this.#pausedBy = []; // The server says next if it is paused.
        this.#typing.began();
        if (this.#owed) this.#call.send(this.#owed);
        this.#owed = null;
      },
      received: ({ id }) => this.#typing.received(id),
      state: ({ state }) => (this.#state = state),
      paused: ({ by }) => (this.#pausedBy = by),
      question: ({ open }) => {
        this.#questionIsOpen = open;
        view.showProgress(message);
      },
      options: () => showOptions(message, (choice) => this.#call.send(choice)),
      caption: view.showCaption,
      lips: ({ shapes }) => this.#ending || this.#face.speak(shapes, this.#call.voiceDelayS),
      nod: () => this.#face.nod(),
      expression: ({ name }) => this.#face.express(name),
      resources: view.showHelp,
      hold: view.showHold,
      error: ({ code }) => {
        if (code === "typed") return this.#typing.refused();
        if (code === "malformed") this.#typing.rejected();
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
    const canHear = this.#stream.getAudioTracks().some(({ readyState }) => readyState === "live");
    const activity = this.#state === "listening" && !canHear ? "reading" : this.#state;
    view.showState(this.#ending ? "ending" : this.#connected ? (pause ?? activity) : connecting);
    element("answer").placeholder = canHear ? "Speak, or type an answer" : "Type an answer";
    for (const track of this.#stream.getTracks()) track.enabled = !this.#pausedBy.length;
    setText(element("pause"), this.#pausedBy.includes("participant") ? "Resume" : "Pause");
    setAvailable(element("pause"), this.#connected && !this.#ending);
    setAvailable(element("end"), !this.#ending);
    setAvailable(element("send"), this.keys && !this.#ending && !this.#pausedBy.length);
    for (const id of ["skip", "repeat"]) setAvailable(element(id), live && this.#questionIsOpen);
    setAvailable(element("done"), live && canHear);
    for (const option of element("options").children) setAvailable(option, live);
  }

  #wireButtons() {
    for (const type of ["skip", "repeat", "continue", "done"]) element(type).onclick = () => this.#call.send({ type });
    element("pause").onclick = () => this.#setPaused(!this.#pausedBy.includes("participant"));
    element("end").onclick = () => this.#askToEnd();
  }

  /** Enter and Space press "Done answering", unless they have other work to do. */
  #wireKeys() {
    document.onkeydown = (event) => {
      const isFree = !event.target.closest("a, button, input, select, textarea, summary, dialog, [tabindex='0']");
      if (!isFree || !["Enter", " "].includes(event.key) || !element("done").offsetParent) return;
      event.preventDefault();
      if (!event.repeat) element("done").click();
    };
  }

  #wireDevices() {
    element("done").hidden = !this.#stream.getAudioTracks().length;
    view.showSelf(this.#stream);
    for (const microphone of this.#stream.getAudioTracks()) {
      microphone.onended = () => {
        view.showMessage("Your microphone was disconnected. Plug it in and reload, or type.");
        this.#refresh();
      };
    }
  }
}
