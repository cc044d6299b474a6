// The completion code, and the link back to the platform that recruited them. The server gives them only after the end.

import { ask } from "./call.js";
import { element, setText, showText, sleep } from "./dom.js";
import * as memory from "./memory.js";

const ASK_MS = 3000;

function show(text, { code, url } = {}) {
  element("way-back").hidden = !text;
  const hasSurvey = element("survey").offsetParent && (code || url);
  setText(element("way-back-text"), hasSurvey ? `Please fill in the survey below first. ${text}` : text);
  showText(element("completion-code"), code);
  Object.assign(element("return"), { hidden: !url, href: url ?? "" });
}

export async function showWayBack() {
  for (; memory.isRecruited; await sleep(ASK_MS)) {
    const { return: reply, error } = await ask({ type: "return", link: memory.link });
    const way = reply?.way;
    if (way?.code) return show("The site that invited you needs this code:", way);
    if (way?.url) return show("Please go back, so that the site that invited you knows that you took part.", way);
    show(reply || error ? "" : "Harken cannot be reached. If this study has a completion code, it will show here when it can be.");
    if (way || error) return;
  }
}
