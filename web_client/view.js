// Draws the participant's page.

import { linked } from "./contacts.js";
import { create, element, setAvailable, setText, showText } from "./dom.js";

const STATES = {
  connecting: "Connecting…",
  reconnecting: "Reconnecting…",
  listening: "Listening",
  reading: "Waiting for you to type",
  thinking: "Thinking",
  speaking: "Speaking",
  paused: "Paused. Harken is not listening.",
  held: "Paused by the researcher. Harken is not listening.",
  waiting: "Waiting for the researcher. Harken is not listening.",
  ending: "Ending…",
};
const NAMES = { agent: "Harken", you: "You" };

let unfinishedCaption = null;

// The latest line stays in view when a keyboard or the help takes room.
new ResizeObserver(([{ target }]) => (target.scrollTop = target.scrollHeight)).observe(element("captions"));

export function showStep(name) {
  document.body.dataset.step = name;
  for (const step of document.querySelectorAll(".step")) step.hidden = step.id !== name;
  showMessage(null);
  scrollTo(0, 0);
  element(name).querySelector("h2").focus({ preventScroll: true });
}

export function showNotice(title, text, canRetry = false) {
  element("notice-title").textContent = title;
  element("notice-text").textContent = text;
  element("notice-retry").hidden = !canRetry;
  showStep("notice");
}

export function showState(state) {
  document.body.dataset.state = state;
  setText(element("state"), STATES[state]);
  // A screen reader that announced each turn's states would talk over the voice, and into the microphone.
  element("state").ariaLive = ["listening", "reading", "thinking", "speaking"].includes(state) ? "off" : "polite";
}

export function showMessage(text) {
  showText(element("message"), text);
}

/** Browsers may keep a page silent until it is touched. */
export function askToAllowSound(play) {
  const request = "Press any key, or tap the page, to hear Harken.";
  showMessage(request);
  const allow = () => play().then(() => clearMessage(request), () => {});
  for (const event of ["click", "keyup"]) addEventListener(event, allow, { once: true });
}

export function clearMessage(text) {
  if (element("message").textContent === text) showMessage(null);
}

export function showSelf(stream) {
  element("self-view").srcObject = stream;
  element("self-view").hidden = !stream?.getVideoTracks().length;
}

export function showProgress({ number, total }) {
  if (number !== element("progress").value) element("interview").classList.remove("questionnaire");
  Object.assign(element("progress"), { max: total, value: number });
  setText(element("progress-label"), number ? `Topic ${number} of ${total}` : "Welcome");
}

export function showHold({ on, supervised, asked }) {
  const button = element("continue");
  if (on && button.hidden) showHelp();
  button.hidden = !on;
  const labels = supervised ? ["Ask to continue", "You have asked to continue"] : ["Continue the interview", "Continuing in a moment…"];
  setText(button, labels[Number(asked)]);
  setAvailable(button, !asked);
}

export function showCaption({ speaker, text, final }) {
  const captions = element("captions");
  if (speaker === "you") {
    unfinishedCaption?.remove();
    unfinishedCaption = null;
  }
  if (!text) return;
  // A line that is said again moves to the end, unless they have answered it.
  for (let line = captions.lastElementChild; speaker === "agent" && line?.className === "agent"; line = line.previousElementSibling) {
    if (line.lastChild.data === text) line.remove();
  }
  const caption = create("p", speaker, create("b", "", NAMES[speaker]), text);
  if (!final) [unfinishedCaption, caption.ariaHidden] = [caption, "true"];
  captions.append(caption);
  captions.scrollTop = captions.scrollHeight;
}

export function showUnsent(answers) {
  element("unsent").replaceChildren(...answers.map(({ text }) => create("p", "", create("b", "", "Waiting to be sent"), text)));
}

export function listResources(items) {
  const entry = ({ name, contact }) => [create("dt", "", name), create("dd", "", ...linked(contact))];
  for (const list of document.querySelectorAll(".resources")) list.replaceChildren(...items.flatMap(entry));
}

export function showHelp() {
  element("help").hidden = false;
  element("help").firstElementChild.open = true;
}

/** The next person at this screen must not read the last one's words. */
export function clearCaptions() {
  element("captions").replaceChildren();
  unfinishedCaption = null;
}
