// What the page keeps, so that a reload finds its way back into the interview.
// Its only words are typed ones that the server does not have yet, and they never outlive the tab or the interview.

import { takeFromAddress } from "./dom.js";
import { dropPage, keepPage } from "./offline.js";

/** A browser may forbid storage. The interview then works, and only a reload loses it. */
function attempt(job) {
  try {
    return job();
  } catch {
    return null;
  }
}

const fresh = takeFromAddress("link");
if (fresh) attempt(() => sessionStorage.setItem("link", fresh));
export const link = fresh ?? attempt(() => sessionStorage.getItem("link"));

const KEY = `interview ${link ?? ""}`;
const WORDS = `words ${link ?? ""}`;

/** With a link, the way back outlives the tab. The withdrawal code never does. */
export function remember(interview) {
  attempt(() => sessionStorage.setItem(KEY, JSON.stringify(interview)));
  if (link) attempt(() => localStorage.setItem(KEY, JSON.stringify({ resume: interview.resume })));
  keepPage();
}

export function recall() {
  return attempt(() => JSON.parse(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY)));
}

export function rememberWords(words) {
  attempt(() => sessionStorage.setItem(WORDS, JSON.stringify(words)));
}

export function recallWords() {
  return attempt(() => JSON.parse(sessionStorage.getItem(WORDS)));
}

/** The help numbers must show even after a reload with the server down. */
export function latestHelp(help) {
  if (help) attempt(() => sessionStorage.setItem("help", JSON.stringify(help)));
  return help ?? attempt(() => JSON.parse(sessionStorage.getItem("help")));
}

export function forget() {
  dropPage();
  attempt(() => sessionStorage.removeItem(WORDS));
  attempt(() => localStorage.removeItem(KEY));
  attempt(() => sessionStorage.removeItem(KEY));
}

/** Only what the debrief shows is kept, so that the next person at this screen cannot reopen the interview. */
export function forgetWayBack({ code, survey }) {
  forget();
  attempt(() => sessionStorage.setItem(KEY, JSON.stringify({ code, survey })));
}
