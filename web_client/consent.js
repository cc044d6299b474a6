// The information and the consent form, in the protocol's words.

import { create, element, showText } from "./dom.js";
import { showStep } from "./view.js";

/** Resolves to what was agreed to. No box is ever ticked beforehand. */
export function askConsent({ consent, retention_days: days }) {
  const kept = days ? `Your interview is deleted after ${days} ${days === 1 ? "day" : "days"}. ` : "";
  element("consent-title").textContent = consent.title;
  element("information").replaceChildren(...consent.information.map((text) => create("p", "", text)));
  element("consent-transcript").textContent = consent.transcript;
  element("consent-operator").textContent = consent.operator;
  element("consent-retention").textContent =
    `${kept}You can withdraw and have your data deleted during the interview, or later with a code that we give you.`;
  element("consent-version").textContent = `Consent form, version ${consent.version}`;
  for (const name of ["agreement", "camera", "recording"]) {
    showText(element(`${name}-label`), consent[name]);
    element(name).closest("label").hidden = !consent[name];
  }
  element("optional").hidden = !consent.camera && !consent.recording;
  element("consent-form").reset();
  showStep("consent");
  return new Promise((resolve) => {
    element("consent-form").onsubmit = (event) => {
      event.preventDefault();
      resolve({ version: consent.version, camera: element("camera").checked, recording: element("recording").checked });
    };
  });
}
