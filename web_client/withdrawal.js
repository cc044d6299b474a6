// The dialog in which a participant has their data deleted, and news of their having done so elsewhere.

import { ask } from "./call.js";
import { element, showText, sleep } from "./dom.js";
import * as memory from "./memory.js";

const DELETING_MS = 180_000; // A running interview's last words are waited for first.
const ENQUIRE_MS = 4000;

/** Resolves once the interview is known to be withdrawn. It asks only while the page is in view. */
export async function untilWithdrawn(code) {
  while (document.hidden || !(await ask({ type: "enquire", code, link: memory.link })).withdrawn) await sleep(ENQUIRE_MS);
}

function offerKeptCode(kept) {
  const when = kept && new Date(kept.at).toLocaleString([], { dateStyle: "long", timeStyle: "short" });
  showText(element("kept-code"), kept && `If the interview begun here on ${when} was yours, use its code`);
  element("kept-code").onclick = () => (element("code-input").value = kept.code);
}

/** With no `code`, it asks for one. Resolves to whether the data was deleted. */
export function offerWithdrawal(code) {
  const dialog = element("withdrawal");
  element("code-field").hidden = Boolean(code);
  element("nothing-saved").hidden = !["consent", "check"].includes(document.body.dataset.step);
  offerKeptCode(code ? null : memory.lastCode());
  element("code-input").value = code ?? "";
  showText(element("withdrawal-problem"), null);
  dialog.returnValue = "";
  dialog.showModal();
  let busy = false;
  element("keep").onclick = () => busy || dialog.close();
  dialog.oncancel = (event) => busy && event.preventDefault();
  element("withdrawal-form").onsubmit = async (event) => {
    event.preventDefault();
    if (busy) return;
    busy = dialog.ariaBusy = true;
    const { withdrawn, error } = await ask({ type: "withdraw", code: element("code-input").value }, DELETING_MS);
    busy = dialog.ariaBusy = false;
    const unreachable = "Harken could not be reached, so your data may still be there. Try again, or give the researcher your code.";
    if (!withdrawn) return showText(element("withdrawal-problem"), error?.message ?? unreachable);
    memory.forgetCode(element("code-input").value);
    dialog.close("deleted");
  };
  return new Promise((resolve) => {
    dialog.onclose = () => {
      element("code-input").value = "";
      resolve(dialog.returnValue === "deleted");
    };
  });
}
