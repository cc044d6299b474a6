// Draws the page. Words are only ever set as text, never as markup.

const STATES = {
  connecting: "Connecting…",
  listening: "Listening",
  thinking: "Thinking",
  speaking: "Speaking",
  ending: "Ending…",
  ended: "The interview has ended",
  idle: "Ready when you are",
};
const NAMES = { agent: "Harken", you: "You" };

export const element = (id) => document.getElementById(id);
let unfinishedCaption = null;

function create(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export function showState(state) {
  document.body.dataset.state = state;
  element("state").textContent = STATES[state];
  const over = state === "idle" || state === "ended";
  element("start").hidden = !over;
  element("end").hidden = over || state === "ending";
  if (over || state === "ending") showHold(false);
}

export function showMessage(text) {
  element("message").textContent = text ?? "";
  element("message").hidden = !text;
}

export function showSelf(stream) {
  element("self-view").srcObject = stream;
  element("self-view").hidden = !stream?.getVideoTracks().length;
}

export function showCaption({ speaker, text, final }) {
  const captions = element("captions");
  element("welcome").hidden = true;
  captions.hidden = false;
  if (speaker === "you") {
    unfinishedCaption?.remove();
    unfinishedCaption = null;
  }
  if (!text) return;
  const last = captions.lastElementChild;
  if (speaker === "agent" && last?.className === "agent") {
    last.append(` ${text}`);
  } else {
    const caption = create("p", text, speaker);
    caption.prepend(create("b", NAMES[speaker]));
    captions.append(caption);
    if (!final) unfinishedCaption = caption;
  }
  captions.scrollTop = captions.scrollHeight;
}

export function showResources(items) {
  element("resources").replaceChildren(...items.flatMap((item) => [create("dt", item.name), create("dd", item.contact)]));
  element("help").hidden = false;
  element("help").scrollIntoView({ block: "nearest" });
}

export function showHold(on) {
  element("continue").hidden = !on;
}

/** The next person at this screen must not read the last one's words. */
export function clearCaptions() {
  element("captions").replaceChildren();
  element("captions").hidden = true;
  element("welcome").hidden = false;
  unfinishedCaption = null;
}

export function clear() {
  clearCaptions();
  element("help").hidden = true;
  showMessage(null);
}
