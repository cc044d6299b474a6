// Opens the microphone and, if the participant agreed to it, the camera.

import { sleep } from "./dom.js";

const PROMPT_MS = 2000;
const AUDIO = { echoCancellation: true, noiseSuppression: true, autoGainControl: true };
const VIDEO = { width: { ideal: 480 }, height: { ideal: 360 }, frameRate: { ideal: 10, max: 15 } };
const REPORTED = [...Object.keys(AUDIO), "voiceIsolation", "sampleRate", "channelCount", "latency"];

const MICROPHONE_PROBLEMS = {
  NotAllowedError: "Harken needs your microphone to hear you. Allow it with the icon beside the address bar.",
  NotFoundError: "No microphone was found. Please plug one in.",
  NotReadableError: "Your microphone is busy. Please close the program that is using it.",
};

/** Resolves to the stream, which may be empty, and to the problem with the microphone, if there is one. */
export async function openDevices(withCamera) {
  let problem = "This browser gives no microphone to this page. Please open the address that you were given.";
  for (const video of navigator.mediaDevices ? [...(withCamera ? [VIDEO] : []), false] : []) {
    try {
      return { stream: await navigator.mediaDevices.getUserMedia({ audio: AUDIO, video }) };
    } catch (error) {
      problem = MICROPHONE_PROBLEMS[error.name] ?? "Your microphone could not be opened.";
    }
  }
  return { stream: new MediaStream(), problem };
}

/** What `opening` resolves to, or null if the browser is still asking. Nobody who can type should wait for that. */
export function unlessAsking(opening) {
  return Promise.race([opening, sleep(PROMPT_MS).then(() => null)]);
}

export function release(stream) {
  for (const track of stream?.getTracks() ?? []) track.stop();
}

export function audioProcessing(stream) {
  const settings = stream.getAudioTracks()[0]?.getSettings();
  return settings && Object.fromEntries(REPORTED.map((name) => [name, settings[name]]));
}

/** Calls back ten times a second with the level from 0 to 1, until the function that it returns is called. */
export function watchLevel(stream, onLevel) {
  if (!stream.getAudioTracks().length) return () => {};
  const context = new AudioContext({ latencyHint: 0.1 }); // It wakes the audio thread less often.
  const analyser = new AnalyserNode(context, { fftSize: 4096 });
  const samples = new Float32Array(analyser.fftSize);
  context.createMediaStreamSource(stream).connect(analyser);
  const timer = setInterval(() => {
    analyser.getFloatTimeDomainData(samples);
    const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
    onLevel(Math.min(1, Math.max(0, (10 * Math.log10(power) + 60) / 50)));
  }, 100);
  return () => {
    clearInterval(timer);
    if (context.state !== "closed") context.close();
  };
}
