// The wizard's choice of empathy for one turn, with a reply of their own if they write one.

import { setAvailable } from "../dom.js";

const WRITING_MS = 400; // How often the server is told that they are still typing.
const CLOSERS = ["decision", "restarted", "ended"];

export class Choice {
  #form;
  #input;
  #order;
  #keepWords;
  #awaited = null;
  #deadlineMs = 0;
  #toldMs = 0;
  #isSent = false;

  /** `keepWords` is given a reply that was not used, and whether they are still typing it. */
  constructor(form, who, allowsReply, order, keepWords) {
    [this.#form, this.#input, this.#order, this.#keepWords] = [form, form.querySelector("input"), order, keepWords];
    this.#input.hidden = !allowsReply;
    this.#input.ariaLabel = `Your own reply to ${who}`;
    this.#input.oninput = () => {
      if (!this.#awaited || Date.now() - this.#toldMs < WRITING_MS) return;
      this.#toldMs = Date.now();
      order("writing", { turn: this.turn });
    };
    for (const button of form.querySelectorAll("button")) {
      button.ariaLabel = `${button.textContent} for ${who}`;
      button.onclick = () => this.#choose(button.value);
    }
    form.onsubmit = (event) => {
      event.preventDefault();
      if (this.#input.value.trim()) this.#choose(this.#polarity);
    };
  }

  /** The one that waits, if any does. */
  get turn() {
    return this.#awaited?.turn;
  }

  get leftS() {
    return Math.max(0, this.#deadlineMs - Date.now()) / 1000;
  }

  /** For Enter: the likelier one, and concern where the model failed. */
  get #polarity() {
    const chances = this.#awaited.opportunity?.probabilities;
    return chances?.positive > chances?.negative ? "positive" : "negative";
  }

  add(event) {
    if (event.event === "choice_awaited") this.#open(event);
    else if (event.event === "choice_extended") this.#deadlineMs = Date.now() + 1000 * event.wait_s;
    else if (CLOSERS.includes(event.event)) this.#close(event.record);
  }

  /** From the whole journal, on a new connection. */
  catchUp(events) {
    const last = events.findLast(({ event }) => event === "choice_awaited" || CLOSERS.includes(event));
    const awaited = last?.event === "choice_awaited" ? last : null;
    if (awaited?.turn === this.turn) return;
    this.#close();
    if (awaited) this.#open(awaited);
  }

  refresh(isLive) {
    if (this.#awaited) this.#form.querySelector("progress").value = this.leftS / this.#awaited.wait_s;
    for (const button of this.#form.querySelectorAll("button")) setAvailable(button, isLive && !this.#isSent);
  }

  allowAgain() {
    this.#isSent = false;
  }

  #choose(label) {
    this.#isSent ||= this.#order("choose", { turn: this.turn, label, text: this.#input.value.trim() || null });
  }

  #open(awaited) {
    const { text, opportunity, wait_s: waitS } = (this.#awaited = awaited);
    const chances = Object.entries(opportunity?.probabilities ?? {}).map(([label, chance]) => `${label} ${chance.toFixed(2)}`);
    [this.#deadlineMs, this.#isSent] = [Date.now() + 1000 * waitS, false];
    this.#form.querySelector("q").textContent = text;
    this.#form.querySelector(".hint").textContent = opportunity ? `The model says ${opportunity.label} (${chances.join(", ")})` : "The model failed";
    this.#input.placeholder = `Own reply; Enter is ${this.#polarity}`;
    this.#form.hidden = false;
  }

  #close(record) {
    const wasUsed = this.#isSent && (record?.operator?.choice === "none" || record?.reply?.source === "operator");
    if (this.#input.value.trim() && !wasUsed) this.#keepWords(this.#input.value, document.activeElement === this.#input);
    [this.#awaited, this.#input.value, this.#form.hidden] = [null, "", true];
  }
}
