// One interview on the console.

import { create, element, setText } from "../dom.js";
import { describeTurn } from "./turn.js";

const PAUSERS = { participant: "by the participant", operator: "by you", connection: "until they reconnect", console: "for a console" };
const LINE_STATES = { queued: "Waiting", playing: "Being said", cut: "To be said again", dropped: "Not said whole" };
const NEAR_BOTTOM_PX = 60;

export class Card {
  #root = element("interview").content.firstElementChild.cloneNode(true);
  #turns = new Map();
  #waiting = new Map();
  #corrections = new Map();
  #status = { paused: [] };
  #unjudged = create("p", "said unjudged");
  #order;
  #hasCamera;
  #countdown;

  constructor({ interview, participant, condition, consent, events }, send) {
    this.#order = (type, rest) => send({ type, interview, ...rest });
    this.#hasCamera = consent.camera;
    this.#find("h2").textContent = participant;
    const about = [condition && `Condition: ${condition}`, consent.recording ? "recorded" : "not recorded"];
    this.#find(".about").textContent = about.filter(Boolean).join(" · ");
    this.#wire(participant);
    element("interviews").prepend(this.#root);
    for (const event of events) this.add(event);
  }

  remove() {
    clearInterval(this.#countdown);
    this.#root.remove();
  }

  showStatus(status) {
    const { state, level, speaking, face, paused, hold, checking, wizard } = (this.#status = status);
    const activity = speaking ? "The participant is speaking" : `Harken is ${state}`;
    const pause = paused.length && `Paused ${paused.map((by) => PAUSERS[by]).join(" and ")}`;
    setText(this.#find(".state"), [hold && "Crisis hold", checking && "Safety question", pause || activity].filter(Boolean).join(" · "));
    this.#root.classList.toggle("hold", hold);
    this.#find(".level").value = Math.sqrt(level);
    setText(this.#find(".face"), !this.#hasCamera ? "No camera" : face ? "Face in view" : "No face seen");
    this.#find(".face").classList.toggle("seen", face);
    setText(this.#find(".pause"), paused.includes("operator") ? "Resume" : "Pause");
    this.#find(".go-on").hidden = !hold;
    this.#find(".wizard").ariaPressed = String(wizard);
  }

  add(event) {
    const transcript = this.#find(".transcript");
    const following = transcript.scrollHeight - transcript.scrollTop - transcript.clientHeight < NEAR_BOTTOM_PX;
    const handlers = {
      words: ({ text }) => {
        this.#unjudged.append(`${text} `);
        transcript.append(this.#unjudged);
      },
      ignored: ({ text }) => this.#drop(text),
      decision: ({ record }) => {
        this.#drop(record.text);
        this.#closeChoice();
        this.#showTurn(record);
      },
      turn: ({ record }) => this.#showTurn(record),
      correction: ({ turn, label }) => {
        this.#corrections.set(turn, label);
        if (this.#turns.has(turn)) this.#showTurn(this.#turns.get(turn).record);
      },
      played: ({ text, heard, by }) => {
        const cut = heard === text.split(/\s+/).join(" ") ? "" : " … (cut off)";
        transcript.append(create("p", "played", create("b", "", by ? "You, through Harken " : "Harken "), heard + cut));
      },
      line: () => this.#showLine(event),
      restarted: () => transcript.append(create("p", "fault", "Harken was restarted here.")),
      choice_awaited: () => this.#openChoice(event),
      fault: ({ stage, error }) => transcript.append(create("p", "fault", `Fault in ${stage}: ${error}`)),
      ended: ({ how }) => {
        this.#closeChoice();
        this.#root.classList.add("ended");
        this.#find(".panel").hidden = true;
        setText(this.#find(".state"), `Ended: ${how}`);
        element("interviews").insertBefore(this.#root, [...document.querySelectorAll(".ended")].find((card) => card !== this.#root));
      },
    };
    handlers[event.event]?.(event);
    if (following) transcript.scrollTop = transcript.scrollHeight;
  }

  #find(selector) {
    return this.#root.querySelector(selector);
  }

  #drop(text) {
    this.#unjudged.textContent = this.#unjudged.textContent.replace(text, "").trimStart();
    if (!this.#unjudged.textContent) this.#unjudged.remove();
  }

  /** One of the operator's, until it is in the transcript. */
  #showLine({ line, text, state }) {
    this.#waiting.get(line)?.remove();
    if (state === "done") return;
    this.#waiting.set(line, create("p", `line ${state}`, create("b", "", `${LINE_STATES[state]} `), text));
    this.#find(state === "dropped" ? ".transcript" : ".lines").append(this.#waiting.get(line));
  }

  #showTurn(record) {
    const correct = (label) => this.#order("correct", { turn: record.turn, label });
    const node = describeTurn(record, this.#corrections.get(record.turn), correct);
    const earlier = this.#turns.get(record.turn)?.node;
    const focused = earlier?.contains(document.activeElement) && document.activeElement.value;
    if (earlier) earlier.replaceWith(node);
    else this.#find(".transcript").append(node);
    if (focused) node.querySelector(`button[value="${focused}"]`).focus({ preventScroll: true });
    this.#turns.set(record.turn, { node, record });
  }

  #openChoice({ turn, text, wait_s: waitS, opportunity }) {
    const choice = this.#find(".choice");
    const deadline = Date.now() + 1000 * waitS;
    const chances = Object.entries(opportunity?.probabilities ?? {}).map(([label, chance]) => `${label} ${chance.toFixed(2)}`);
    choice.querySelector("q").textContent = text;
    choice.querySelector(".hint").textContent = opportunity ? `The model says ${opportunity.label} (${chances.join(", ")})` : "The model failed";
    choice.querySelector("input").value = "";
    for (const button of choice.querySelectorAll("button")) {
      button.onclick = () => this.#order("choose", { turn, label: button.value, text: choice.querySelector("input").value.trim() || null });
    }
    clearInterval(this.#countdown);
    this.#countdown = setInterval(() => (choice.querySelector("progress").value = Math.max(0, deadline - Date.now()) / 1000 / waitS), 100);
    choice.hidden = false;
  }

  #closeChoice() {
    clearInterval(this.#countdown);
    this.#find(".choice").hidden = true;
  }

  #wire(participant) {
    this.#find(".pause").onclick = () => this.#order(this.#status.paused.includes("operator") ? "resume" : "pause");
    this.#find(".go-on").onclick = () => this.#order("go_on");
    this.#find(".wizard").onclick = () => this.#order(this.#status.wizard ? "hand_back" : "take_over");
    this.#find(".end").onclick = () => confirm(`End the interview of ${participant}?`) && this.#order("end");
    this.#find(".say").onsubmit = (event) => {
      event.preventDefault();
      this.#order("say", { text: this.#find(".say input").value });
      event.target.reset();
    };
  }
}
