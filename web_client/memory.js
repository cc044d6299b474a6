// What the page keeps, so that a reload finds its way back into the interview. It never keeps words.

import { takeFromAddress } from "./dom.js";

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

/** With a link, the way back outlives the tab. The withdrawal code never does. */
export function remember(interview) {
  attempt(() => sessionStorage.setItem(KEY, JSON.stringify(interview)));
  if (link) attempt(() => localStorage.setItem(KEY, JSON.stringify({ resume: interview.resume })));
}

export function recall() {
  return attempt(() => JSON.parse(sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY)));
}

export function forget() {
  attempt(() => localStorage.removeItem(KEY));
  attempt(() => sessionStorage.removeItem(KEY));
}

/** Only what the debrief shows is kept, so that the next person at this screen cannot reopen the interview. */
export function forgetWayBack({ code, survey }) {
  forget();
  attempt(() => sessionStorage.setItem(KEY, JSON.stringify({ code, survey })));
}
