// A questionnaire's options, as buttons.

import { create, element } from "./dom.js";

/** `message` is the server's `options`; with no `item` there are none. */
export function showOptions({ item, question, labels, back }, send) {
  const group = element("options");
  const hadFocus = group.contains(document.activeElement);
  const button = (text, className, message) =>
    Object.assign(create("button", className, text), { type: "button", onclick: () => send(message) });
  const buttons = labels.map((label, option) => button(label, "", { type: "tap", item, option }));
  if (back) buttons.push(button("Change my last answer", "plain", { type: "back" }));
  group.replaceChildren(...buttons);
  // Until the next topic, so that the page does not jump between items.
  if (item) element("interview").classList.add("questionnaire");
  group.ariaLabel = question ?? "Options";
  // The focus waits on the group, so that a second press of Enter cannot answer the next item.
  if (hadFocus) group.focus({ preventScroll: true });
}
