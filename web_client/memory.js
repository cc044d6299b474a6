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
// The study's one address stands for a link, with the id in its query.
const address = location.pathname.split("/").pop();
export const isRecruited = address.startsWith("join-");
export const link = isRecruited ? address + location.search : (fresh ?? attempt(() => sessionStorage.getItem("link")));

/** Their place in the queue for a seat, which a reload keeps. */
export const ticket = attempt(() => sessionStorage.getItem("ticket")) ?? crypto.randomUUID();
attempt(() => sessionStorage.setItem("ticket", ticket));

const KEY = `interview ${link ?? ""}`;
const WORDS = `words ${link ?? ""}`;
const LAST_CODE = "last code";

/** With a link, all of it outlives the tab. With none, the next visitor may be someone else, so only the code does. */
function store(interview) {
  attempt(() => sessionStorage.setItem(KEY, JSON.stringify(interview)));
  if (link) attempt(() => localStorage.setItem(KEY, JSON.stringify(interview)));
  else if (lastCode()?.code !== interview.code) {
    attempt(() => localStorage.setItem(LAST_CODE, JSON.stringify({ code: interview.code, at: Date.now() })));
  }
}

export function remember(interview) {
  store(interview);
  keepPage();
}

/** The `code` of this browser's last interview without a link, and the time `at` which that began. */
export function lastCode() {
  return attempt(() => JSON.parse(localStorage.getItem(LAST_CODE)));
}

export function forgetCode(code) {
  if (lastCode()?.code === code) attempt(() => localStorage.removeItem(LAST_CODE));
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
export function forgetWayBack(interview) {
  forget();
  store({ ...interview, resume: undefined });
}
