// Opens the microphone, and the camera if there is one.

const AUDIO = { echoCancellation: true, noiseSuppression: true, autoGainControl: true };
const VIDEO = { width: { ideal: 480 }, height: { ideal: 360 }, frameRate: { ideal: 10, max: 15 } };

const MICROPHONE_PROBLEMS = {
  NotAllowedError:
    "Harken needs your microphone. Allow it with the icon beside the address bar, then press Start again.",
  NotFoundError: "No microphone was found. Plug one in, then press Start again.",
  NotReadableError: "Your microphone is busy. Close the program that is using it, then press Start again.",
};

/** Resolves to a MediaStream, or rejects with an Error whose message is meant for the participant. */
export async function openDevices() {
  if (!navigator.mediaDevices) {
    throw new Error("This browser gives no microphone to this page. Open the address that Harken printed.");
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: AUDIO, video: VIDEO });
  } catch {
    try {
      return await navigator.mediaDevices.getUserMedia({ audio: AUDIO });
    } catch (error) {
      throw new Error(MICROPHONE_PROBLEMS[error.name] ?? "Your microphone could not be opened. Please try again.");
    }
  }
}
