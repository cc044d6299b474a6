// One turn on the console: the words, what the models made of them, and the buttons that correct its label.

import { create } from "../dom.js";

const LABELS = ["negative", "positive", "none"];
const spaced = (name) => name.replaceAll("_", " ");

function markCauses(text, causes) {
  const words = new Set((causes ?? []).map(({ word }) => word.toLowerCase()));
  return text.split(/([\p{L}\p{N}'’]+)/u).map((piece) => (words.has(piece.toLowerCase()) ? create("mark", "", piece) : piece));
}

function probabilities({ probabilities: chances }) {
  const bar = (label) => Object.assign(create("meter"), { value: chances[label] });
  return create("div", "chances", ...LABELS.map((label) => create("label", label, `${label} ${chances[label].toFixed(2)}`, bar(label))));
}

function details({ reason, emotion, causes, distractors, reply, modalities, timings_ms: timings }) {
  const rows = {
    Why: reason,
    Causes: causes?.length && `${causes.map(({ word }) => word).join(", ")} (${emotion})`,
    Distractors: distractors?.join(" | "),
    Reply: reply && `${reply.text} (${reply.source})`,
    Rejected: reply?.rejected.map(({ text, reason }) => `${text} (${reason})`).join(" | "),
    From: Object.keys(modalities).filter((name) => modalities[name]).join(", "),
    "Times, ms": Object.entries(timings).map(([stage, spent]) => `${spaced(stage)} ${spent}`).join(", "),
  };
  const shown = Object.entries(rows).filter(([, value]) => value);
  return create("dl", "", ...shown.flatMap(([name, value]) => [create("dt", "", name), create("dd", "", value)]));
}

export function describeTurn(record, who, correction, correct) {
  const choice = record.operator?.choice;
  const verdict = [record.opportunity?.label ?? "no verdict", choice ? `you chose ${choice}` : "wizard" in record.timings_ms && "no choice came, so the model decided"];
  const heading = [`Turn ${record.turn}${record.typed ? " (typed)" : ""}`, ...verdict, spaced(record.action)];
  const buttons = LABELS.map((label) => {
    const button = Object.assign(create("button", "", label), { value: label, onclick: () => correct(label) });
    button.ariaPressed = String(label === correction);
    return button;
  });
  const labelling = Object.assign(create("div", "controls quiet", `For ${who} it should have been`, ...buttons), { role: "group" });
  labelling.ariaLabel = `Correct the label of turn ${record.turn} for ${who}`;
  return create(
    "div",
    `turn ${record.action}`,
    create("p", "quiet", heading.filter(Boolean).join(" · ")),
    create("p", "said", ...markCauses(record.text || "(no words)", record.causes)),
    record.opportunity ? probabilities(record.opportunity) : "",
    details(record),
    labelling,
  );
}
