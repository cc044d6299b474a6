// The console's sounds. They are built from oscillators, as a tab in the background slows its timers.

import { element } from "../dom.js";

const sound = new AudioContext();
let sounding = { level: null };

/** Returns what stops it. */
function start(loud) {
  const tone = new OscillatorNode(sound, { type: loud ? "square" : "sine", frequency: loud ? 880 : 660 });
  const beat = new OscillatorNode(sound, { type: "square", frequency: loud ? 2 : 0.5 });
  const half = loud ? 0.2 : 0.1;
  const volume = new GainNode(sound, { gain: half });
  beat.connect(new GainNode(sound, { gain: half })).connect(volume.gain);
  tone.connect(volume).connect(sound.destination);
  for (const source of [tone, beat]) source.start();
  return () => [tone, beat].forEach((source) => source.stop());
}

/** `level` is "loud", "soft" or null. */
export function setAlarm(level) {
  if (level === sounding.level) return;
  sounding.stop?.();
  sounding = { level, stop: level && start(level === "loud") };
}

export function chime() {
  const tone = new OscillatorNode(sound, { frequency: 1047 });
  const volume = new GainNode(sound);
  volume.gain.setValueAtTime(0.15, sound.currentTime).exponentialRampToValueAtTime(0.001, sound.currentTime + 0.5);
  tone.connect(volume).connect(sound.destination);
  tone.start();
  tone.stop(sound.currentTime + 0.5);
}

export function wireAlarm() {
  const showMuted = () => (element("muted").hidden = sound.state === "running");
  sound.onstatechange = showMuted;
  setTimeout(showMuted, 500);
  for (const event of ["click", "keyup"]) addEventListener(event, () => sound.resume());
  element("test-alarm").onclick = () => setTimeout(start(true), 1000);
}
