// Harken's face: face.svg, with its lips, eyes, brows and head moved. It is drawn seldom while it only breathes.

// How far the jaw is open, how wide the lips are, and how much of the teeth shows.
const LIPS = {
  rest: { open: 0, wide: 1, teeth: 0.5 },
  closed: { open: 0, wide: 0.93, teeth: 0 },
  lip: { open: 0.14, wide: 1, teeth: 1 },
  teeth: { open: 0.26, wide: 1.02, teeth: 1 },
  pursed: { open: 0.32, wide: 0.76, teeth: 0.8 },
  narrow: { open: 0.34, wide: 0.58, teeth: 0 },
  round: { open: 0.72, wide: 0.7, teeth: 0.1 },
  open: { open: 1, wide: 0.94, teeth: 0.6 },
  mid: { open: 0.58, wide: 0.98, teeth: 0.7 },
  wide: { open: 0.38, wide: 1.1, teeth: 0.9 },
};
// Neutral is only faintly kind, as it also listens to the worst news.
const EXPRESSIONS = {
  neutral: { smile: 0.36, worry: 0.08, squint: 0.1, tilt: 0 },
  concern: { smile: 0.04, worry: 0.72, squint: 0.3, tilt: -3.5 },
  warmth: { smile: 1, worry: 0, squint: 1, tilt: 2 },
};
const LIP_EASE_S = 0.03;
const EXPRESSION_EASE_S = 0.3;
const BREATH_S = 4.6;
const BLINK_S = 0.2;
const NOD_S = 1.1;
const BETWEEN_NODS_S = 1.5;
// The page may share its cores with the models.
const FRAME_S = 1 / 30;
const RESTING_FRAME_S = 1 / 3;
const SETTLE_S = 5 * EXPRESSION_EASE_S;

const stillness = matchMedia("(prefers-reduced-motion: reduce)");
const seconds = () => performance.now() / 1000;
const bump = (progress) => (progress > 0 && progress < 1 ? Math.sin(Math.PI * progress) : 0);

function ease(pose, target, share) {
  for (const key in target) {
    const gap = target[key] - pose[key];
    pose[key] = Math.abs(gap) < 0.01 ? target[key] : pose[key] + gap * share;
  }
}

export class Face {
  #holder;
  #svg;
  #pose = { ...LIPS.rest, ...EXPRESSIONS.neutral };
  #expression = "neutral";
  #shapes = [];
  #blinkS = 0;
  #nodS = -Infinity;
  #drawnS = 0;
  #movingUntilS = 0;
  #timer;
  #drawn = new Map();

  constructor(holder) {
    this.#holder = holder;
  }

  async load() {
    const drawing = await (await fetch(new URL("face.svg", import.meta.url))).text();
    this.#svg = new DOMParser().parseFromString(drawing, "image/svg+xml").documentElement;
    this.#holder.prepend(this.#svg);
    this.#draw(seconds());
    new ResizeObserver(() => this.#frame()).observe(this.#holder); // It is shown or hidden.
  }

  express(name) {
    this.#expression = this.#holder.dataset.expression = name;
    this.#moveFor(SETTLE_S);
  }

  /** `shapes` are [second, name] pairs; `delayS` is how long the sound takes to be heard. */
  speak(shapes, delayS = 0) {
    const startS = seconds() + delayS;
    this.#shapes = shapes.map(([atS, name]) => [startS + atS, name]);
    this.#moveFor(5 * LIP_EASE_S);
  }

  nod() {
    if (seconds() - this.#nodS < BETWEEN_NODS_S) return;
    this.#nodS = seconds();
    this.#moveFor(NOD_S);
  }

  #moveFor(durationS) {
    this.#movingUntilS = Math.max(this.#movingUntilS, seconds() + durationS);
    this.#drawnS = Math.max(this.#drawnS, seconds() - FRAME_S); // Or the first frame would leap.
    this.#frame();
  }

  #frame() {
    clearTimeout(this.#timer);
    if (!this.#holder.offsetParent) return;
    const nowS = seconds();
    this.#draw(nowS);
    const isMoving = nowS < Math.max(this.#movingUntilS, (this.#shapes.at(-1)?.[0] ?? 0) + 5 * LIP_EASE_S);
    const waitS = isMoving ? FRAME_S : Math.max(FRAME_S, Math.min(RESTING_FRAME_S, this.#blinkS - nowS));
    this.#timer = setTimeout(() => this.#frame(), 1000 * waitS);
  }

  #draw(nowS) {
    const elapsedS = nowS - this.#drawnS;
    const still = stillness.matches;
    this.#drawnS = nowS;
    const lips = this.#shapes.findLast(([atS]) => atS <= nowS + LIP_EASE_S)?.[1] ?? "rest";
    if (this.#holder.dataset.lips !== lips) this.#holder.dataset.lips = lips;
    // Moving lips help people to follow speech, so they alone keep moving when motion is reduced.
    ease(this.#pose, LIPS[lips], 1 - Math.exp(-elapsedS / LIP_EASE_S));
    ease(this.#pose, EXPRESSIONS[this.#expression], still ? 1 : 1 - Math.exp(-elapsedS / EXPRESSION_EASE_S));
    if (nowS > this.#blinkS + BLINK_S) this.#blinkS = nowS + 2 + 3.5 * Math.random();
    this.#drawMouth();
    this.#drawEyes(still ? 0 : bump((nowS - this.#blinkS) / BLINK_S));
    this.#drawPosture(still ? null : nowS);
  }

  #drawMouth() {
    const { open, wide, teeth, smile } = this.#pose;
    const x = (21 + 5 * Math.max(smile, 0)) * wide;
    const corner = -5.5 * smile + 2.5 * open;
    const gap = 15 * open;
    const top = 2 * smile - 0.22 * gap;
    const bottom = top + gap;
    const full = 0.45 + 0.25 * open;
    const edge = (y, side) => `C${side * x * 0.85} ${(corner + y) / 2} ${side * x * full} ${y} 0 ${y}`;
    const back = (y, side) => `C${side * x * full} ${y} ${side * x * 0.85} ${(corner + y) / 2} ${side * x} ${corner}`;
    this.#set("mouth-shape", "d", `M${-x} ${corner}${edge(top, -1)}${back(top, 1)}${edge(bottom, 1)}${back(bottom, -1)}Z`);
    const bow = top - 6 + smile;
    const chin = bottom + 8.5 - smile;
    const upper = `Q${-x / 2} ${bow + 0.5} -5 ${bow}Q-2 ${bow} 0 ${bow + 1.4}Q2 ${bow} 5 ${bow}Q${x / 2} ${bow + 0.5}`;
    this.#set("lips", "d", `M${-x - 1} ${corner}${upper} ${x + 1} ${corner}${edge(chin, 1)}${back(chin, -1)}Z`);
    this.#set("teeth", "y", top - 12 + (4 + 1.5 * Math.max(smile, 0)) * teeth);
    this.#set("tongue", "cy", bottom + 2.5);
    const jaw = 272 + 4 * open;
    const cheeks = `C275 224 240 ${jaw} 200 ${jaw}C160 ${jaw} 125 224 124 172`;
    this.#set("jaw", "d", `M124 150C124 96 156 70 200 70C244 70 276 96 276 150V172${cheeks}Z`);
    this.#set("cheeks", "opacity", 0.5 + 0.4 * Math.max(smile, 0));
    this.#set("cheeks", "transform", `translate(0 ${-3 * smile})`);
  }

  #drawEyes(blink) {
    const { worry, squint } = this.#pose;
    const low = 9 - 4.5 * squint;
    const high = (-11.5 + 0.8 * squint) * (1 - blink) + low * blink;
    const lid = `M-15 2C-10 ${high - worry} 9 ${high + 1.6 * worry} 16 ${1 + worry}`;
    this.#set("eye-shape", "d", `${lid}C10 ${low} -8 ${low} -15 2Z`);
    this.#set("lash", "d", `${lid}l2 -0.6`);
    this.#set("crease", "d", `M-13 ${-6 - worry}C-6 ${-15 - worry} 9 ${-14 + worry} 17 ${-5 + worry}`);
    this.#set("glints", "opacity", blink > 0.2 ? 0 : 0.9);
    const inner = -23 - 6 * worry - 2 * squint;
    const arch = -30 + 4 * worry - 1.5 * squint;
    const outer = -20 + 2 * worry;
    this.#set("brow", "d", `M-17 ${inner - 2}Q5 ${arch - 2} 22 ${outer}Q5 ${arch + 3.5} -16 ${inner + 2.5}q-3 -2 -1 -4.5Z`);
  }

  /** With no time, it holds still. */
  #drawPosture(nowS) {
    const breath = nowS ? Math.sin((2 * Math.PI * nowS) / BREATH_S) : 0;
    const sway = nowS ? 0.5 * Math.sin(nowS / 2.3) + 0.3 * Math.sin(nowS / 1.1) : 0;
    const progress = nowS ? (nowS - this.#nodS) / NOD_S : 0;
    const nod = bump(progress * 1.8) ** 2 + 0.55 * bump(progress * 2 - 1) ** 2;
    const turn = `rotate(${this.#pose.tilt + sway} 200 270)`;
    this.#set("body", "transform", `translate(0 ${-1.4 * breath})`);
    this.#set("back-of-head", "transform", `translate(0 ${2 * nod - 0.8 * breath}) ${turn}`);
    this.#set("head", "transform", `translate(0 ${4 * nod - 0.8 * breath}) ${turn}`);
    this.#set("features", "transform", `translate(0 ${3 * nod})`);
  }

  /** Only when it differs, or the browser would paint it again. */
  #set(id, attribute, value) {
    if (this.#drawn.get(`${id} ${attribute}`) === value) return;
    this.#drawn.set(`${id} ${attribute}`, value);
    this.#svg.getElementById(id).setAttribute(attribute, value);
  }
}
