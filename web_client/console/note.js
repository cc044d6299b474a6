// A passing message to the operator.

import { element, showText } from "../dom.js";

const SHOWN_MS = 8000;
let timer;

export function tell(text) {
  showText(element("message"), text);
  clearTimeout(timer);
  timer = setTimeout(() => showText(element("message"), null), SHOWN_MS);
}
