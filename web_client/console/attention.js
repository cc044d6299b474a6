// The strip of what needs the operator: alerts, which sound until they are acknowledged, and then requests.
// Its height never changes, so it covers no control and moves none.

import { create, element } from "../dom.js";
import { chime, setAlarm } from "./alarm.js";

const TITLE = document.title;
const URGENT = { crisis: "Crisis", emergency: "Emergency", silent: "Crisis", left: "Crisis" };

export const alertName = ({ kind }) => URGENT[kind] ?? "Alert";
export const isUrgent = ({ kind }) => kind in URGENT;

function item(className, heading, text, actions) {
  const buttons = actions.filter(Boolean).map(([label, onclick]) => Object.assign(create("button", "", label), { onclick }));
  const words = Object.assign(create("p", "", create("strong", "", heading.filter(Boolean).join(" · ")), text), { tabIndex: 0 });
  return create("div", className, words, create("div", "actions", ...buttons));
}

/** Only what has changed is drawn again, so that no click or focus is lost. Returns whether anything is new. */
function update(holder, makers) {
  const old = new Map([...holder.children].map((node) => [node.dataset.key, node]));
  for (const [key, node] of old) if (!makers.has(key)) node.remove();
  [...makers].forEach(([key, make], at) => {
    if (old.has(key)) return;
    const node = make();
    node.dataset.key = key;
    holder.insertBefore(node, holder.children[at] ?? null);
  });
  return [...makers.keys()].some((key) => !old.has(key));
}

/** An alert has its `card` if it is on the console, and the `action` that stops its sound unless it `isSilenced`. */
export function showAttention(alerts, cards, select) {
  const show = (card) => card && [`Show ${card.who}`, () => select(card)];
  const drawAlert = (alert) => {
    const heading = [alertName(alert), alert.card?.who ?? alert.participant, alert.at && new Date(alert.at).toLocaleTimeString()];
    const make = () => item(isUrgent(alert) ? "alert crisis" : "alert", heading, alert.text, [show(alert.card), alert.action]);
    return [JSON.stringify([alert.alert, heading, alert.text, alert.action?.[0]]), make];
  };
  const drawRequest = (card) => {
    const { name, text, key } = card.request;
    return [`${card.name} ${key}`, () => item("request", [name, card.who], text, [show(card)])];
  };
  const asking = cards.filter((card) => card.request);
  const byUrgency = alerts.toSorted((one, other) => isUrgent(other) - isUrgent(one));
  if (update(element("alerts"), new Map(byUrgency.map(drawAlert)))) element("attention").scrollTo(0, 0);
  if (update(element("requests"), new Map(asking.map(drawRequest)))) chime();
  element("calm").hidden = alerts.length + asking.length > 0;
  const prefix = alerts.length ? "ALERT" : asking.map(({ who }) => who).join(", ");
  document.title = prefix ? `${prefix} · ${TITLE}` : TITLE;
  const sounding = alerts.filter(({ isSilenced }) => !isSilenced);
  setAlarm(sounding.some(isUrgent) ? "loud" : sounding.length ? "soft" : null);
}
