// The dialog in which a participant has their data deleted.

import { ask } from "./call.js";
import { element, showText } from "./dom.js";

const DELETING_MS = 180_000; // A running interview's last words are waited for first.

/** With no `code`, it asks for one. Resolves to whether the data was deleted. */
export function offerWithdrawal(code) {
  const dialog = element("withdrawal");
  element("code-field").hidden = Boolean(code);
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
    const unreachable = "Harken could not be reached, so nothing was deleted. Try again, or give the researcher your code.";
    if (withdrawn) dialog.close("deleted");
    else showText(element("withdrawal-problem"), error?.message ?? unreachable);
  };
  return new Promise((resolve) => {
    dialog.onclose = () => {
      element("code-input").value = "";
      resolve(dialog.returnValue === "deleted");
    };
  });
}
