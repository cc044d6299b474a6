// One interview's journal, as the operator reads it.

import { create } from "../dom.js";
import { describeTurn } from "./turn.js";

const LINE_STATES = { queued: "Waiting", playing: "Being said", cut: "To be said again", dropped: "Not said whole" };
const NEAR_BOTTOM_PX = 60;

export class Transcript {
  #log;
  #lines;
  #who;
  #correct;
  #turns = new Map();
  #waiting = new Map();
  #corrections = new Map();
  #unjudged = create("p", "said unjudged");

  /** `lines` holds the operator's until they are said. Both elements are emptied. */
  constructor(log, lines, who, correct) {
    [this.#log, this.#lines, this.#who, this.#correct] = [log, lines, who, correct];
    for (const holder of [log, lines]) holder.replaceChildren();
  }

  scrollToEnd() {
    this.#log.scrollTop = this.#log.scrollHeight;
  }

  add(event) {
    const log = this.#log;
    const following = log.scrollHeight - log.scrollTop - log.clientHeight < NEAR_BOTTOM_PX;
    const handlers = {
      words: ({ text }) => {
        this.#unjudged.append(`${text} `);
        log.append(this.#unjudged);
      },
      ignored: ({ text }) => this.#drop(text),
      decision: ({ record }) => {
        this.#drop(record.text);
        this.#showTurn(record);
      },
      turn: ({ record }) => this.#showTurn(record),
      correction: ({ turn, label }) => {
        this.#corrections.set(turn, label);
        if (this.#turns.has(turn)) this.#showTurn(this.#turns.get(turn).record);
      },
      played: ({ text, heard, by }) => {
        const cut = heard === text.split(/\s+/).join(" ") ? "" : " … (cut off)";
        log.append(create("p", "played", create("b", "", by ? "You, through Harken " : "Harken "), heard + cut));
      },
      line: () => this.#showLine(event),
      restarted: () => log.append(create("p", "fault", "Harken was restarted here.")),
      fault: ({ stage, error }) => log.append(create("p", "fault", `Fault in ${stage}: ${error}`)),
    };
    handlers[event.event]?.(event);
    if (following) this.scrollToEnd();
  }

  #drop(text) {
    this.#unjudged.textContent = this.#unjudged.textContent.replace(text, "").trimStart();
    if (!this.#unjudged.textContent) this.#unjudged.remove();
  }

  #showLine({ line, text, state }) {
    this.#waiting.get(line)?.remove();
    if (state === "done") return;
    this.#waiting.set(line, create("p", `line ${state}`, create("b", "", `${LINE_STATES[state]} `), text));
    (state === "dropped" ? this.#log : this.#lines).append(this.#waiting.get(line));
  }

  #showTurn(record) {
    const node = describeTurn(record, this.#who, this.#corrections.get(record.turn), (label) => this.#correct(record.turn, label));
    const earlier = this.#turns.get(record.turn)?.node;
    const focused = earlier?.contains(document.activeElement) && document.activeElement.value;
    if (earlier) earlier.replaceWith(node);
    else this.#log.append(node);
    if (focused) node.querySelector(`button[value="${focused}"]`).focus({ preventScroll: true });
    this.#turns.set(record.turn, { node, record });
  }
}
