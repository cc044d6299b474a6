// The participant's path: consent, the check, the interview, the debrief.

import { ask, untilReachable } from "./call.js";
import { checkDevices } from "./check.js";
import { askConsent } from "./consent.js";
import { openDevices, release, unlessAsking } from "./devices.js";
import { create, element, showText } from "./dom.js";
import { Face } from "./face.js";
import { Interview, UNREACHABLE } from "./interview.js";
import * as memory from "./memory.js";
import * as view from "./view.js";
import { offerWithdrawal } from "./withdrawal.js";

const SAVED = "Answers given so far are saved.";
const LOST = `The connection to Harken was lost. ${SAVED}`;
const STOPPED = {
  "a fault": `Something went wrong on our side, and the interview had to stop. ${SAVED}`,
  "the server was stopped": `Harken was switched off, so the interview has stopped. ${SAVED}`,
  "the connection was lost": LOST,
  "cut short": LOST,
  "it was paused for too long": `The interview was paused for a long time, so it has ended. ${SAVED}`,
  "the operator ended it": "The researcher has ended the interview.",
};
const UNSAVED = "Harken could not save all of the interview. Please tell the researcher.";
const UNSENT = "The last answer that you typed may not have reached Harken.";

const face = new Face(element("face"));
let interview = null;
let keys = memory.recall();
let withdrawn = false;

function showDebrief(note) {
  interview = null;
  if (withdrawn) return;
  memory.forgetWayBack(keys);
  view.showStep("debrief");
  view.showMessage(note);
  showText(element("code"), keys.code);
  element("survey").hidden = !keys.survey;
  element("survey").href = keys.survey ?? "";
}

function showUnreachable() {
  view.showNotice("Harken could not be reached", "Please check your connection, or tell the researcher.", true);
}

async function hold(stream, welcome, consent) {
  interview = new Interview(face, stream, welcome, welcome.resumable && keys);
  const outcome = await interview.run(consent);
  keys = interview.keys;
  if (outcome?.code === "replaced") {
    interview = keys = null;
    view.showNotice("This window is no longer in use", outcome.message, true);
  } else if (keys?.code) {
    const why = outcome?.saved === false ? UNSAVED : outcome?.type === "ended" ? STOPPED[outcome.how] : LOST;
    showDebrief([why, interview.leftUnsent && UNSENT].filter(Boolean).join(" "));
    if (outcome?.withdraw && !withdrawn && !element("withdrawal").open) await withdraw();
  } else {
    interview = null;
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
    if (!keys?.resume || replies.welcome || replies.error?.code === "link") return replies;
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
  if (withdrawn) return;
  if (welcome?.resumable) return resume(welcome);
  if (keys?.code) return showDebrief(memory.recallWords()?.unsent.length ? UNSENT : null);
  if (!welcome && !error) return showUnreachable();
  keys = null;
  memory.forget();
  if (error) return view.showNotice("You need a link that is your own", error.message);
  if (welcome.obstacle) return view.showNotice("Harken can't begin just now", welcome.obstacle, true);
  for (;;) {
    const consent = await askConsent(welcome);
    const stream = await checkDevices(consent.camera);
    if (stream) return hold(stream, welcome, consent);
  }
}

async function withdraw() {
  const code = (interview?.keys ?? keys)?.code;
  interview?.pause();
  if (!(await offerWithdrawal(code))) return;
  withdrawn = true;
  interview?.end();
  keys = null;
  memory.forget();
  view.showNotice("Your data has been deleted", "Thank you for your time. You can close this page.");
  element("withdraw").hidden = true;
}

element("withdraw").onclick = withdraw;
element("notice-retry").onclick = () => location.reload();
element("finish").onclick = () => {
  memory.forget();
  if (!memory.link) return location.reload();
  keys = null;
  view.showNotice("Thank you", "You can close this page.");
};
addEventListener("hashchange", () => location.hash.includes("link=") && location.reload());

await face.load();
await begin();
