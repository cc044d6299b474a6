// The check of microphone and framing. It all stays in the browser.

import { openDevices, release, unlessAsking, watchLevel } from "./devices.js";
import { element, setText, showText } from "./dom.js";
import { showMessage, showStep } from "./view.js";

const SPEECH_LEVEL = 0.45;
const HEARD_AFTER_TICKS = 3;
const WORRY_AFTER_TICKS = 80;
const DARK = 45;
const TYPE_INSTEAD = "Start, and type my answers";

function brightness(video) {
  const context = new OffscreenCanvas(8, 8).getContext("2d");
  context.drawImage(video, 0, 0, 8, 8);
  const { data } = context.getImageData(2, 2, 4, 4);
  return data.filter((_, at) => at % 4 !== 3).reduce((sum, value) => sum + value) / 48;
}

function follow(stream) {
  const preview = element("preview");
  let ticks = 0;
  let loud = 0;
  return watchLevel(stream, (level) => {
    element("level").value = level;
    ticks += 1;
    loud += level > SPEECH_LEVEL;
    const quiet = "We can't hear you yet. Check that the microphone is not muted, and move closer.";
    const advice = ticks > WORRY_AFTER_TICKS ? quiet : "Say a few words, and watch the bar move.";
    setText(element("level-advice"), loud >= HEARD_AFTER_TICKS ? "We can hear you well." : advice);
    if (ticks % 10 === 0 && preview.videoWidth) {
      const dark = "The picture is dark. Please face a light or a window.";
      setText(element("framing-advice"), brightness(preview) < DARK ? dark : "Keep your face inside the oval.");
    }
  });
}

async function playTone() {
  const context = new AudioContext();
  const tone = new OscillatorNode(context, { frequency: 523 });
  const volume = new GainNode(context, { gain: 0.2 });
  volume.gain.exponentialRampToValueAtTime(0.001, 0.9);
  tone.connect(volume).connect(context.destination);
  tone.onended = () => context.close();
  tone.start();
  tone.stop(1);
}

/** Resolves to the id of the next button to be pressed. */
function nextPress() {
  return new Promise((resolve) => {
    for (const id of ["start", "retry", "check-back"]) element(id).onclick = () => resolve(id);
  });
}

/** While the browser is asking, they may go back or begin without the devices. It then resolves to that button's id. */
async function openUnlessPressed(withCamera) {
  const opening = openDevices(withCamera);
  const first = Promise.race([opening, nextPress()]);
  if (!(await unlessAsking(first))) showText(element("start"), TYPE_INSTEAD);
  if (typeof (await first) === "string") opening.then(({ stream }) => release(stream));
  return first;
}

/** Resolves to the stream to begin with, or to null if the participant goes back. */
export async function checkDevices(withCamera) {
  showStep("check");
  element("tone").onclick = playTone;
  for (;;) {
    element("start").hidden = element("retry").hidden = element("framing").hidden = true;
    setText(element("level-advice"), "Please allow the microphone when your browser asks.");
    const opened = await openUnlessPressed(withCamera);
    if (typeof opened === "string") return opened === "start" ? new MediaStream() : null;
    const { stream, problem } = opened;
    const hasCamera = stream.getVideoTracks().length > 0;
    if (problem || (withCamera && !hasCamera)) showMessage(problem ?? "The camera is off. The interview works without it.");
    if (problem) showText(element("level-advice"), "You can try again, or take part by typing.");
    setText(element("start"), problem ? TYPE_INSTEAD : "Start");
    element("start").hidden = false;
    element("retry").hidden = !problem;
    element("framing").hidden = !hasCamera;
    element("preview").srcObject = stream;
    const stopFollowing = follow(stream);
    const pressed = await nextPress();
    stopFollowing();
    element("preview").srcObject = null;
    if (pressed === "start") return stream;
    release(stream);
    showMessage(null);
    if (pressed === "check-back") return null;
  }
}
