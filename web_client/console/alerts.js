// Alerts, and the alarm that sounds until each is acknowledged.

import { create, element } from "../dom.js";

const TITLE = document.title;
const URGENT = { crisis: "Crisis", emergency: "Emergency", silent: "Crisis", left: "Crisis" };
const sound = new AudioContext();
let stopAlarm = null;

/** Built from oscillators, as a tab in the background slows its timers. Returns what stops it. */
function startAlarm(loud) {
  const tone = new OscillatorNode(sound, { type: loud ? "square" : "sine", frequency: loud ? 880 : 660 });
  const beat = new OscillatorNode(sound, { type: "square", frequency: loud ? 2 : 0.5 });
  const half = loud ? 0.2 : 0.1;
  const volume = new GainNode(sound, { gain: half });
  beat.connect(new GainNode(sound, { gain: half })).connect(volume.gain);
  tone.connect(volume).connect(sound.destination);
  for (const source of [tone, beat]) source.start();
  return () => [tone, beat].forEach((source) => source.stop());
}

export function wireAlarm() {
  const showMuted = () => (element("muted").hidden = sound.state === "running");
  sound.onstatechange = showMuted;
  setTimeout(showMuted, 500);
  // On `click`, as hiding the notice any sooner would move a button from under the pointer.
  for (const event of ["click", "keyup"]) addEventListener(event, () => sound.resume());
  element("test-alarm").onclick = () => setTimeout(startAlarm(true), 1000);
}

export function showAlerts(alerts, acknowledge) {
  const rows = alerts.map(({ alert, kind, text, participant, at }) => {
    const button = create("button", "", "Acknowledge");
    button.onclick = () => acknowledge(alert);
    const heading = [URGENT[kind], participant, at && new Date(at).toLocaleTimeString()];
    const words = create("p", "", create("strong", "", heading.filter(Boolean).join(" · ")), text);
    return create("div", kind in URGENT ? "alert crisis" : "alert", words, button);
  });
  element("alerts").replaceChildren(...rows);
  document.title = alerts.length ? `ALERT · ${TITLE}` : TITLE;
  stopAlarm?.();
  stopAlarm = alerts.length ? startAlarm(alerts.some(({ kind }) => kind in URGENT)) : null;
}
