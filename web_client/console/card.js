// One interview on the console: its state, and the controls that act on it.

import { confirmWith, element, setAvailable, setText } from "../dom.js";
import { Choice } from "./choice.js";
import { tell } from "./note.js";
import { Transcript } from "./transcript.js";

const PAUSERS = { participant: "by the participant", operator: "by you", connection: "until they reconnect", console: "for a console" };
const STALE_MS = 5000; // A running interview sends its status several times a second.

function nameIn(holder, who) {
  for (const part of holder.querySelectorAll(".who")) part.textContent = who;
}

export class Card {
  #root = element("interview").content.firstElementChild.cloneNode(true);
  #status = { paused: [] };
  #heardMs = Date.now();
  #isStale = false;
  #order;
  #hasCamera;
  #transcript;
  #choice;
  #sentLine = null;
  /** How, once it has. */
  ended = null;

  /** `send` returns whether it could. */
  constructor({ interview, participant, condition, consent }, send) {
    this.name = interview;
    this.who = participant === interview ? interview.split("-").at(-1) : participant; // With no study, the id's random part.
    this.#order = (type, rest) => send({ type, interview, ...rest });
    this.#hasCamera = consent.camera;
    nameIn(this.#root, this.who);
    this.#find("h2").textContent = this.who;
    const about = [condition ? `Condition: ${condition}` : interview, consent.recording ? "recorded" : "not recorded"];
    this.#find(".about").textContent = about.join(" · ");
    this.#find(".transcript").ariaLabel = `Transcript of ${this.who}`;
    this.#choice = new Choice(this.#find(".choice"), this.who, condition !== "none", this.#order, this.#keepWords);
    this.#wire();
    element("interviews").append(this.#root);
  }

  /** On each connection. What the operator has typed stays. */
  load(events) {
    const correct = (turn, label) => this.#order("correct", { turn, label });
    this.#transcript = new Transcript(this.#find(".transcript"), this.#find(".lines"), this.who, correct);
    this.allowAgain();
    for (const event of events) this.#transcript.add(event);
    this.#choice.catchUp(events);
    this.ended = events.find(({ event }) => event === "ended")?.how ?? null;
  }

  add(event) {
    this.#transcript.add(event);
    this.#choice.add(event);
    if (event.event === "ended") this.ended = event.how;
    if (event.event === "line" && event.text === this.#sentLine) {
      const input = this.#find(".say input");
      input.value = input.value.replace(event.text, "").trimStart();
      this.#sentLine = null;
    }
  }

  setStatus(status) {
    [this.#status, this.#heardMs] = [status, Date.now()];
  }

  /** After a refusal. */
  allowAgain() {
    this.#sentLine = null;
    this.#choice.allowAgain();
  }

  /** What it is waiting for from the operator, if anything. */
  get request() {
    if (this.ended || this.#isStale) return null;
    const { turn } = this.#choice;
    if (turn) return { name: "Your choice", text: "An answer is waiting for your choice of empathy.", key: turn };
    const asks = this.#status.asks_to_continue && !this.#status.resuming;
    return asks ? { name: "Asks to continue", text: "They would like the questions to go on.", key: "continue" } : null;
  }

  /** Its few words in the list, and their tone. */
  get summary() {
    const { hold, checking, resuming } = this.#status;
    if (this.ended) return ["Ended", "over"];
    if (this.#isStale) return ["Not connected", "stale"];
    if (hold) return [this.request?.name ?? (resuming ? "Resume is waiting" : "Crisis hold"), "urgent"];
    if (this.request) return [`Choose: ${Math.ceil(this.#choice.leftS)} s`, "wanted"];
    return checking ? ["Safety question", "wanted"] : [this.#activity, "running"];
  }

  refresh(isConnected, isSelected) {
    const { level = 0, face, paused, hold = false, checking, wizard = false } = this.#status;
    const root = this.#root;
    this.#isStale = !this.ended && (!isConnected || Date.now() - this.#heardMs > STALE_MS);
    const isLive = !this.ended && !this.#isStale;
    const isOpening = isSelected && root.hidden;
    root.hidden = !isSelected;
    if (!isSelected) return;
    if (isOpening) this.#transcript.scrollToEnd();
    for (const [name, on] of Object.entries({ hold: hold && isLive, stale: this.#isStale, ended: Boolean(this.ended) })) root.classList.toggle(name, on);
    const doing = [hold && "Crisis hold", checking && "Safety question", this.#activity].filter(Boolean).join(" · ");
    const lost = `Not connected. Last news at ${new Date(this.#heardMs).toLocaleTimeString()}`;
    setText(this.#find(".state"), this.ended ? `Ended: ${this.ended}` : isLive ? doing : lost);
    this.#find(".level").value = isLive ? Math.sqrt(level) : 0;
    setText(this.#find(".face"), !this.#hasCamera ? "No camera" : face && isLive ? "Face in view" : "No face seen");
    this.#find(".face").classList.toggle("seen", Boolean(face) && isLive);
    setText(this.#find(".pause"), `${paused.includes("operator") ? "Resume" : "Pause"} ${this.who}`);
    this.#find(".wizard").ariaPressed = String(wizard);
    for (const button of root.querySelectorAll(".panel button:not(.choice *, .holding *)")) setAvailable(button, isLive);
    this.#choice.refresh(isLive);
    this.#showHold(isLive);
  }

  remove() {
    this.#root.remove();
  }

  get #activity() {
    const { state = "starting", speaking, paused } = this.#status;
    if (paused.length) return `Paused ${paused.map((by) => PAUSERS[by]).join(" and ")}`;
    if (this.#choice.turn) return "Waiting for your choice";
    return speaking ? "The participant is speaking" : `Harken is ${state}`;
  }

  #find(selector) {
    return this.#root.querySelector(selector);
  }

  #showHold(isLive) {
    const { hold, resuming, asks_to_continue: asks, paused } = this.#status;
    const waiting = `The questions will resume ${paused.length ? "after the pause" : "at the next break"}.`;
    this.#find(".holding").hidden = !hold || Boolean(this.ended);
    setText(this.#find(".holding p"), resuming ? waiting : asks ? `${this.who} has asked to continue.` : "The questions have stopped.");
    setAvailable(this.#find(".go-on"), isLive && !resuming);
    setAvailable(this.#find(".keep-hold"), isLive);
    this.#find(".keep-hold").hidden = !resuming;
  }

  #keepWords = (words, isTyping) => {
    const input = this.#find(".say input");
    input.value = `${input.value} ${words}`.trimStart();
    if (isTyping) input.focus();
    tell(`Harken went on without your reply to ${this.who}. Your words are now in the box beside Say.`);
  };

  #wire() {
    const input = this.#find(".say input");
    input.ariaLabel = `A line for Harken to say to ${this.who}`;
    input.placeholder = "A line to say";
    this.#find(".pause").onclick = () => this.#order(this.#status.paused.includes("operator") ? "resume" : "pause");
    this.#find(".go-on").onclick = () => this.#order("go_on");
    this.#find(".keep-hold").onclick = () => this.#order("keep_hold");
    this.#find(".wizard").onclick = () => this.#order(this.#status.wizard ? "hand_back" : "take_over");
    this.#find(".end").onclick = async () => {
      nameIn(element("ending"), this.who);
      if (await confirmWith(element("ending"))) this.#order("end");
    };
    // The line stays in its box until the journal shows that it was taken.
    this.#find(".say").onsubmit = (event) => {
      event.preventDefault();
      const text = input.value.trim();
      if (text && text !== this.#sentLine && this.#order("say", { text })) this.#sentLine = text;
    };
  }
}
