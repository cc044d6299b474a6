// The queue for a seat. Asking keeps their place, and then their seat until the interview has begun.

import { ask, untilReachable } from "./call.js";
import { element, setText, sleep } from "./dom.js";
import * as memory from "./memory.js";
import { showNotice, showStep } from "./view.js";

const ASK_MS = 2000;
const TURN_MS = 120_000;
const TITLE = document.title;
const page = document.body.dataset;

let visits = 0;

const isBeforeInterview = () => ["waiting", "consent", "check"].includes(page.step) || (page.step === "interview" && page.state === "connecting");

function showPlace(text, isTheirTurn = false) {
  setText(element("waiting-place"), text);
  element("take-seat").hidden = !isTheirTurn;
  document.title = isTheirTurn ? `Your turn – ${TITLE}` : TITLE;
}

async function keepPlace(onRefused) {
  const visit = ++visits;
  for (let turnAtMs = null; visit === visits && isBeforeInterview(); await sleep(ASK_MS)) {
    const { queue, error } = await ask({ type: "wait", link: memory.link, ticket: memory.ticket });
    if (page.step !== "waiting") continue;
    if (error) return onRefused();
    turnAtMs = queue?.place === 0 ? (turnAtMs ?? Date.now()) : null;
    if (!queue) {
      showPlace("Harken cannot be reached just now. This page keeps trying.");
      await untilReachable();
    } else if (!turnAtMs) {
      showPlace(queue.obstacle ?? (queue.place === 1 ? "You are next." : `You are number ${queue.place} in the queue.`));
    } else if (Date.now() - turnAtMs < TURN_MS) {
      showPlace("It is your turn. Please continue within two minutes.", true);
    } else {
      showPlace("");
      showNotice("Your turn has passed", "Your seat was offered to the next person. You can still take part.", true);
    }
  }
}

/** Resolves to true when they take their seat, or to false if they can no longer take part. */
export async function waitForSeat() {
  showPlace("Finding your place…");
  showStep("waiting");
  const isSeated = await new Promise((resolve) => {
    element("take-seat").onclick = () => resolve(true);
    keepPlace(() => resolve(false));
  });
  showPlace("");
  return isSeated;
}
