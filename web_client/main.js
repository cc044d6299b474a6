// The participant's path: consent, the check, the interview, the debrief.

import { ask, untilReachable } from "./call.js";
import { checkDevices } from "./check.js";
import { askConsent } from "./consent.js";
import { openDevices, release, unlessAsking } from "./devices.js";
import { create, element, ignoreSlips, showText } from "./dom.js";
import { Face } from "./face.js";
import { Interview, UNREACHABLE } from "./interview.js";
import * as memory from "./memory.js";
import * as view from "./view.js";
import { waitForSeat } from "./waiting.js";
import { showWayBack } from "./way-back.js";
import { offerWithdrawal, untilWithdrawn } from "./withdrawal.js";

const SAVED = "Answers given so far are saved.";
const LOST = `The connection to Harken was lost. ${SAVED}`;
const SILENT = `Harken heard no answer for a long time, so it ended the interview. ${SAVED}`;
const STOPPED = {
  "nobody answered": `${SILENT} If you were speaking, your microphone may not have worked: please tell the researcher.`,
  "nobody answered after the crisis script": SILENT,
  "a fault": `Something went wrong on our side, and the interview had to stop. ${SAVED}`,
  "the server was stopped": `Harken was switched off, so the interview has stopped. ${SAVED}`,
  "the connection was lost": LOST,
  "cut short": LOST,
  "it was paused for too long": `The interview was paused for a long time, so it has ended. ${SAVED}`,
  "the operator ended it": "The researcher has ended the interview.",
};
const UNSAVED = "Harken could not save all of the interview. Please tell the researcher.";
const UNSENT = "The last answer that you typed may not have reached Harken.";
const DRAFT = "What you were still typing was not sent.";
const REFUSALS = { link: "You need a link that is your own", "taken part": "You have already taken part", full: "This study is full" };
const DELETED = "Your data has been deleted";

const face = new Face(element("face"));
let interview = null;
let keys = memory.recall();
let isWithdrawn = false;

/** Everything stops, the devices included, and this browser keeps nothing. */
function showWithdrawn(title) {
  isWithdrawn = true;
  interview?.end();
  memory.forgetCode(keys?.code);
  memory.forget();
  keys = null;
  view.showNotice(title, "You have withdrawn from the study. Thank you for your time. You can close this page.");
  element("withdraw").hidden = true;
  showWayBack();
}

function showDebrief(note) {
  memory.forgetWayBack({ ...keys, note });
  view.showStep("debrief");
  view.showMessage(note);
  showText(element("code"), keys.code);
  const text = `Your withdrawal code is ${keys.code}\nTo have your data deleted, give it to the researcher, or enter it at ${new URL(".", location)}\n`;
  element("save-code").href = URL.createObjectURL(new Blob([text], { type: "text/plain" }));
  untilWithdrawn(keys.code).then(() => keys && showWithdrawn(DELETED));
  element("survey").hidden = !keys.survey;
  element("survey").href = keys.survey ?? "";
  showWayBack();
}

function showUnreachable() {
  view.showNotice("Harken could not be reached", "Please check your connection, or tell the researcher.", true);
}

/** Resolves to true if the last seat was taken before they pressed Start. */
async function hold(stream, welcome, consent) {
  if (isWithdrawn) return release(stream);
  interview = new Interview(face, stream, welcome, welcome.resumable && keys);
  const outcome = await interview.run(consent);
  const { left } = interview;
  [keys, interview] = [interview.keys, null];
  if (isWithdrawn || outcome?.how === "the participant withdrew") {
    const { code } = keys ?? {};
    showWithdrawn(isWithdrawn ? DELETED : "Your data is being deleted");
    if (code) untilWithdrawn(code).then(() => showWithdrawn(DELETED));
  } else if (outcome?.code === "replaced") {
    keys = null;
    view.showNotice("This window is no longer in use", outcome.message, true);
  } else if (keys?.code) {
    const why = outcome?.saved === false ? UNSAVED : outcome?.type === "ended" ? STOPPED[outcome.how] : LOST;
    showDebrief([why, left.unsent && UNSENT, left.draft && DRAFT].filter(Boolean).join(" "));
    if (outcome?.withdraw && !element("withdrawal").open) await withdraw();
  } else {
    if (outcome?.code === "busy") return true;
    if (outcome) view.showNotice("The interview did not begin", outcome.message ?? "", true);
    else showUnreachable();
  }
}

/** With an interview to come back to, it tries until Harken says whether that is still running. */
async function greet() {
  for (let tries = 0; ; tries++) {
    const replies = await ask({ type: "hello", link: memory.link, resume: keys?.resume });
    const help = memory.latestHelp(replies.help);
    if (help && (!tries || replies.help)) {
      view.listResources(help.resources);
      element("debrief-text").replaceChildren(...help.debrief.map((text) => create("p", "", text)));
    }
    for (const part of document.querySelectorAll(".support")) part.hidden = !help;
    if (!keys?.resume || replies.welcome || replies.error?.code in REFUSALS) return replies;
    if (!tries) view.showNotice("Reconnecting…", UNREACHABLE);
    await untilReachable();
  }
}

async function resume(welcome) {
  view.showNotice("Your interview is waiting", "Please allow the microphone if your browser asks.");
  const opening = openDevices(welcome.resumable.camera);
  const opened = await unlessAsking(opening);
  if (!opened) opening.then(({ stream }) => (interview ? interview.useDevices(stream) : release(stream)));
  return hold(opened?.stream ?? new MediaStream(), welcome, welcome.resumable);
}

async function begin() {
  const { welcome, error } = await greet();
  if (isWithdrawn) return;
  if (welcome?.resumable) return resume(welcome);
  if (keys?.code) return showDebrief(memory.recallWords()?.unsent.length ? UNSENT : keys.note);
  if (!welcome && !error) return showUnreachable();
  keys = null;
  memory.forget();
  if (error?.code === "taken part") showWayBack();
  if (error) return view.showNotice(REFUSALS[error.code] ?? REFUSALS.link, error.message);
  if (welcome.obstacle && !welcome.is_busy) return view.showNotice("Harken can't begin just now", welcome.obstacle, true);
  for (let mustWait = welcome.is_busy, consent = null; ; ) {
    if (mustWait && !(await waitForSeat())) return begin();
    consent ??= await askConsent(welcome);
    const stream = await checkDevices(consent.camera);
    mustWait = stream && (await hold(stream, welcome, consent));
    if (!stream) consent = null;
    else if (!mustWait) return;
  }
}

async function withdraw() {
  // They have no code yet and nothing to delete, so asking is enough to turn the devices off.
  if (document.body.dataset.step === "check") element("check-back").click();
  const code = (interview?.keys ?? keys)?.code;
  const offer = () => offerWithdrawal(code);
  if (await (interview?.pauseFor(offer) ?? offer())) showWithdrawn(DELETED);
}

ignoreSlips();
element("withdraw").onclick = withdraw;
element("notice-retry").onclick = () => location.reload();
element("finish").onclick = () => {
  memory.forgetCode(keys.code);
  memory.forget();
  if (!memory.link) return location.reload();
  keys = null;
  view.showNotice("Thank you", "You can close this page.");
};
addEventListener("hashchange", () => location.hash.includes("link=") && location.reload());

await face.load();
await begin();
