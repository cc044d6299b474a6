// Typed answers. Each is kept, across reloads too, until the server confirms that it is in the journal.

import { element } from "./dom.js";
import * as memory from "./memory.js";
import { showUnsent } from "./view.js";

const TYPING_MS = 3000;
const THINKING_MS = 120_000; // How long a draft keeps the next question away.
const SHOW_AFTER_MS = 400;

export class Typing {
  #box = element("answer");
  #send;
  #unsent = [];
  #awaited = null;
  #typedAt = 0;
  #isKept = false;
  #timer = setInterval(() => this.#remind(), TYPING_MS);

  /** `send` returns whether it could. */
  constructor(send, maxLength, isResumed) {
    this.#send = send;
    const kept = isResumed && memory.recallWords();
    this.#unsent = kept?.unsent ?? [];
    this.#isKept = isResumed;
    Object.assign(this.#box, { maxLength, value: kept?.draft ?? "" });
    if (this.#box.value) this.#typedAt = Date.now();
    showUnsent(this.#unsent);
    this.#box.oninput = () => {
      const wasIdle = Date.now() - this.#typedAt > TYPING_MS;
      this.#typedAt = Date.now();
      this.#keep();
      if (wasIdle) this.#remind();
    };
    this.#box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
      event.preventDefault();
      element("typed").requestSubmit();
    };
    element("typed").onsubmit = (event) => {
      event.preventDefault();
      if (element("send").ariaDisabled !== "true") this.#submit();
    };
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

  /** Returns whether an answer was never confirmed. */
  close() {
    clearInterval(this.#timer);
    const unsent = this.#unsent.splice(0);
    this.#box.value = "";
    showUnsent([]);
    return unsent.length > 0;
  }

  #submit() {
    const text = this.#box.value.trim().toWellFormed();
    if (!text) return;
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

  #remind() {
    this.#sendNext();
    if (this.#box.value && Date.now() - this.#typedAt < THINKING_MS) this.#send({ type: "typing" });
  }

  #keep() {
    if (this.#isKept) memory.rememberWords({ unsent: this.#unsent, draft: this.#box.value });
  }
}
