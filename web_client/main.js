// Joins the buttons, the devices and the call.

import { Call } from "./call.js";
import { openDevices } from "./devices.js";
import * as view from "./view.js";

const CAPTIONS_LINGER_MS = 30_000;
const LOST = "The connection to Harken was lost. Answers given so far are saved. Press Start to begin a new interview.";
const UNREACHABLE = "Harken could not be reached. Check that it is still running, then press Start again.";
const STOPPED = {
  "a fault": "Something went wrong on our side, and the interview had to stop. Answers given so far are saved.",
  "the server was stopped": "Harken was switched off, so the interview has stopped. Answers given so far are saved.",
  "the connection was lost": LOST,
};

let call = null;
let ending = false;
let captionTimer;

async function start() {
  clearTimeout(captionTimer);
  view.clear();
  view.showState("connecting");
  view.element("end").hidden = true;
  let stream;
  try {
    stream = await openDevices();
  } catch (error) {
    view.showMessage(error.message);
    view.showState("idle");
    return;
  }
  view.showState("connecting");
  view.showSelf(stream);
  if (!stream.getVideoTracks().length) view.showMessage("The camera is off. The interview works without it.");
  stream.getAudioTracks()[0].onended = () =>
    view.showMessage("Your microphone was disconnected. Press End, plug it in, and start again.");

  let began = false;
  let explained = false;
  ending = false;
  const explain = (text) => {
    explained = true;
    view.showMessage(text);
  };
  const handlers = {
    state: ({ state }) => {
      began = true;
      if (!ending) view.showState(state);
    },
    caption: view.showCaption,
    resources: ({ items }) => view.showResources(items),
    hold: ({ on }) => view.showHold(on && !ending),
    error: ({ message }) => explain(message),
    ended: ({ how }) => explain(STOPPED[how]),
  };
  call = new Call(stream, {
    onMessage: (message) => handlers[message.type]?.(message),
    onVoice: (voice) => {
      view.element("voice").srcObject = voice;
    },
    onClose: () => {
      if (!explained && !ending) view.showMessage(began ? LOST : UNREACHABLE);
      view.showSelf(null);
      captionTimer = setTimeout(view.clearCaptions, CAPTIONS_LINGER_MS);
      view.showState(began ? "ended" : "idle");
    },
  });
}

view.element("start").onclick = start;
view.element("continue").onclick = () => call.send({ type: "continue" });
view.element("end").onclick = () => {
  ending = true;
  view.element("voice").srcObject = null;
  view.showState("ending");
  call.end();
};
