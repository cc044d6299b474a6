// Typed answers. Each is kept, across reloads too, until the server confirms that it is in the journal.

import { element, showText } from "./dom.js";
import * as memory from "./memory.js";
import { showUnsent } from "./view.js";

const TYPING_MS = 3000;
const THINKING_MS = 120_000; // How long a draft keeps the next question away.
const SHOW_AFTER_MS = 400;

export class Typing {
  #box = element("answer");
  #send;
  #maxLength;
  #unsent = [];
  #awaited = null;
  #typedAt = 0;
  #isKept = false;
  #timer = setInterval(() => this.#remind(), TYPING_MS);

  /** `send` returns whether it could. */
  constructor(send, maxLength, isResumed) {
    this.#send = send;
    this.#maxLength = maxLength;
    const kept = isResumed && memory.recallWords();
    this.#unsent = kept?.unsent ?? [];
    this.#isKept = isResumed;
    this.#box.value = kept?.draft ?? "";
    this.#showLength();
    if (this.#box.value) this.#typedAt = Date.now();
    showUnsent(this.#unsent);
    this.#box.oninput = () => {
      const wasIdle = Date.now() - this.#typedAt > TYPING_MS;
      this.#typedAt = Date.now();
      this.#keep();
      this.#showLength();
      if (wasIdle) this.#remind();
    };
    this.#box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      element("typed").requestSubmit();
    };
    element("typed").onsubmit = (event) => {
      event.preventDefault();
      if (element("send").ariaDisabled !== "true") this.submit();
    };
  }

  get draft() {
    return this.#box.value.trim().toWellFormed();
  }

  get isTooLong() {
    return [...this.draft].length > this.#maxLength;
  }

  /** On each connection. */
  began() {
    this.#isKept = true;
    this.#keep();
    this.#awaited = null;
    this.#sendNext();
  }

  received(id) {
    this.#unsent = this.#unsent.filter((answer) => answer.id !== id);
    this.#keep();
    showUnsent(this.#unsent);
    if (id === this.#awaited) this.#awaited = null;
    this.#sendNext();
  }

  /** For now: it is sent again in a moment. */
  refused() {
    this.#awaited = null;
  }

  /** For good: it goes back into the box, or it would hold up every later answer. */
  rejected() {
    const answer = this.#unsent.find(({ id }) => id === this.#awaited);
    if (!answer) return;
    this.#box.value = `${answer.text} ${this.#box.value}`;
    this.received(answer.id);
  }

  sendAll() {
    for (const answer of this.#unsent) this.#send({ type: "typed", ...answer });
  }

  /** Returns what was left: an `unsent` answer, which was never confirmed, and a `draft`. */
  close() {
    clearInterval(this.#timer);
    const left = { unsent: this.#unsent.splice(0).length > 0, draft: Boolean(this.draft) };
    this.#box.value = "";
    showUnsent([]);
    return left;
  }

  submit() {
    const text = this.draft;
    this.#showLength();
    if (!text || this.isTooLong) return;
    this.#unsent.push({ id: crypto.randomUUID(), text });
    this.#box.value = "";
    this.#keep();
    this.#sendNext();
    setTimeout(() => showUnsent(this.#unsent), SHOW_AFTER_MS);
  }

  /** One at a time, so that a refusal cannot change their order. */
  #sendNext() {
    const [answer] = this.#unsent;
    if (answer && !this.#awaited && this.#send({ type: "typed", ...answer })) this.#awaited = answer.id;
  }

  #showLength() {
    const [length, limit] = [[...this.draft].length, this.#maxLength].map((count) => count.toLocaleString("en"));
    const advice = `That is ${length} characters, and the limit is ${limit}. Please shorten it, or send it in parts.`;
    showText(element("too-long"), this.isTooLong ? advice : null);
    this.#box.ariaInvalid = String(this.isTooLong);
  }

  #remind() {
    this.#sendNext();
    if (this.#box.value && Date.now() - this.#typedAt < THINKING_MS) this.#send({ type: "typing" });
  }

  #keep() {
    if (this.#isKept) memory.rememberWords({ unsent: this.#unsent, draft: this.#box.value });
  }
}
