// On the audio thread: turns the microphone into 16 kHz frames, and plays the voice's frames without a seam.

const MICROPHONE_RATE = 16_000;
const FRAME_SAMPLES = 640;
const FULL_SCALE = 32_767;
const MAX_WAITING_S = 4; // While the browser holds sound back, older speech is dropped.
const ZERO_CROSSINGS = 12;
const PHASES = 128;

/** A queue that is written at one rate and read at another, through a windowed sinc. */
class Resampler {
  #samples;
  #length = 0;
  #position = 0;
  #step;
  #filters;

  constructor(fromRate, toRate) {
    this.#step = fromRate / toRate;
    this.#samples = new Float32Array(MAX_WAITING_S * fromRate);
    const cutoff = 0.95 * Math.min(1, toRate / fromRate);
    const half = Math.ceil(ZERO_CROSSINGS / cutoff);
    const tap = (x) => (x ? Math.sin(Math.PI * cutoff * x) / (Math.PI * x) : cutoff) * Math.cos((Math.PI * x) / 2 / half) ** 2;
    this.#filters = Array.from({ length: PHASES }, (_, phase) =>
      Float32Array.from({ length: 2 * half }, (_, at) => tap(at - half + 1 - phase / PHASES)),
    );
  }

  get canRead() {
    return this.#position + this.#filters[0].length <= this.#length;
  }

  write(samples) {
    if (this.#length + samples.length > this.#samples.length) {
      const dropped = Math.max(Math.floor(this.#position), samples.length);
      this.#samples.copyWithin(0, dropped, this.#length);
      this.#length -= dropped;
      this.#position = Math.max(0, this.#position - dropped);
    }
    this.#samples.set(samples, this.#length);
    this.#length += samples.length;
  }

  read() {
    const first = Math.floor(this.#position);
    const filter = this.#filters[Math.floor((this.#position - first) * PHASES)];
    let sum = 0;
    for (let at = 0; at < filter.length; at++) sum += filter[at] * this.#samples[first + at];
    this.#position += this.#step;
    return sum;
  }
}

class Sound extends AudioWorkletProcessor {
  #microphone = new Resampler(sampleRate, MICROPHONE_RATE);
  #frame = new Int16Array(FRAME_SAMPLES);
  #filled = 0;
  #voice;

  constructor({ processorOptions: { voiceRate, bufferS } }) {
    super();
    this.#voice = new Resampler(voiceRate, sampleRate);
    const margin = new Float32Array(Math.round(bufferS * voiceRate));
    this.port.onmessage = ({ data }) => {
      if (!this.#voice.canRead) this.#voice.write(margin); // So that a late frame leaves no gap.
      this.#voice.write(Float32Array.from(new Int16Array(data), (sample) => sample / FULL_SCALE));
    };
  }

  process([[input]], [[output]]) {
    for (let at = 0; at < output.length && this.#voice.canRead; at++) output[at] = this.#voice.read();
    if (input) this.#microphone.write(input);
    while (this.#microphone.canRead) {
      this.#frame[this.#filled] = FULL_SCALE * Math.max(-1, Math.min(1, this.#microphone.read()));
      this.#filled = (this.#filled + 1) % FRAME_SAMPLES;
      if (!this.#filled) this.port.postMessage(this.#frame.buffer);
    }
    return true;
  }
}

registerProcessor("sound", Sound);
