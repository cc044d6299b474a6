// The operator's console: its connection, and where each message goes.

import { element, ignoreSlips, openSocket, setText, showText, takeFromAddress } from "../dom.js";
import { wireAlarm } from "./alarm.js";
import { alertName, isUrgent, showAttention } from "./attention.js";
import { Card } from "./card.js";
import { Row } from "./list.js";
import { tell } from "./note.js";

const RETRY_MS = 1500;
const SILENT_MS = 10_000;
const REFRESH_MS = 250;
const DOWN = { alert: 0, text: "The console has lost Harken. You will not see a crisis until it is back." };

const cards = new Map();
const rows = new Map();
let socket;
let isConnected = false;
let alerts = [];
let selected;
/** While a new connection tells of its interviews: those that it has not named yet. */
let unconfirmed = null;

function send(message) {
  if (isConnected) socket.send(JSON.stringify(message));
  tell(isConnected ? null : "That was not sent, as the console is not connected.");
  return isConnected;
}

function select(card) {
  selected = card;
  refresh();
  rows.get(card.name).reveal();
}

/** With Harken out of reach an alert can only be silenced. It sounds again when Harken is back. */
function withAction(alert) {
  const card = cards.get(alert.interview);
  const acknowledge = [`Acknowledge ${card?.who ?? ""}`.trim(), () => send({ type: "acknowledge", alert: alert.alert })];
  const silence = ["Silence", silenceAll];
  return { ...alert, card, action: isConnected ? acknowledge : alert.isSilenced ? null : silence };
}

function silenceAll() {
  for (const alert of alerts) alert.isSilenced = true;
  refresh();
}

function refresh() {
  for (const card of cards.values()) {
    card.refresh(isConnected, card === selected);
    const own = alerts.filter(({ interview }) => interview === card.name);
    const alert = own.findLast(isUrgent) ?? own[0];
    const [text, tone] = card.summary;
    const marked = alert && tone !== "urgent" && [`${alertName(alert)} · ${text}`, isUrgent(alert) ? "urgent" : "wanted"];
    rows.get(card.name).show(...(marked || [text, tone]), card === selected);
  }
  showAttention(alerts.map(withAction), [...cards.values()], select);
  const advice = cards.size ? "Choose an interview from the list." : "No interview is running. Each will appear in the list when it begins.";
  showText(element("empty"), !selected && isConnected ? advice : null);
}

/** No other takes its place on screen, as the pointer may be over its End. */
function forget(name) {
  if (selected?.name === name) selected = undefined;
  for (const parts of [cards, rows]) {
    parts.get(name)?.remove();
    parts.delete(name);
  }
}

const handlers = {
  welcome: ({ protocol }) => {
    [isConnected, unconfirmed] = [true, new Set(cards.keys())];
    setText(element("connection"), `Connected · ${protocol}`);
    element("login").hidden = true;
    element("test-alarm").hidden = document.querySelector("main").hidden = false;
  },
  interview: (message) => {
    const name = message.interview;
    const card = cards.get(name) ?? new Card(message, send);
    card.load(message.events);
    if (!cards.has(name)) rows.set(name, new Row(card.who, Boolean(card.ended), () => select(card)));
    cards.set(name, card);
    if (unconfirmed) unconfirmed.delete(name);
    else if (!card.ended) selected ??= card;
  },
  event: ({ interview, event }) => cards.get(interview)?.add(event),
  status: (message) => cards.get(message.interview)?.setStatus(message),
  forget: ({ interview }) => forget(interview),
  alerts: (message) => {
    alerts = message.alerts;
    if (!unconfirmed) return;
    // The alerts come last on a new connection.
    unconfirmed.forEach(forget);
    unconfirmed = null;
    selected ??= cards.get(alerts.find(isUrgent)?.interview) ?? [...cards.values()].find(({ ended }) => !ended);
  },
  error: ({ message }) => {
    tell(message);
    for (const card of cards.values()) card.allowAgain();
  },
};

function connect(token) {
  let refused = false;
  let watchdog;
  const own = (socket = openSocket("console-ws"));
  const onClose = () => {
    clearTimeout(watchdog);
    own.onclose = own.onmessage = null;
    own.close();
    setText(element("connection"), refused ? "Not connected" : "Reconnecting…");
    if (isConnected) alerts = [{ ...DOWN }, ...alerts];
    isConnected = false;
    refresh();
    if (!refused) return setTimeout(() => connect(token), RETRY_MS);
    sessionStorage.removeItem("token");
    element("login").hidden = false;
  };
  // A dead network closes nothing, and a console that only looks connected is worse than none.
  const feedWatchdog = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(onClose, SILENT_MS);
  };
  feedWatchdog();
  own.onopen = () => own.send(JSON.stringify({ type: "login", token }));
  own.onclose = onClose;
  own.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    feedWatchdog();
    refused = !isConnected && message.type === "error";
    if (message.type === "welcome") sessionStorage.setItem("token", token);
    handlers[message.type]?.(message);
    if (!unconfirmed) refresh();
  };
}

element("login").onsubmit = (event) => {
  event.preventDefault();
  element("login").hidden = true;
  connect(element("token").value.trim());
  element("token").value = "";
};
addEventListener("hashchange", () => location.hash.includes("token=") && location.reload());
ignoreSlips();
wireAlarm();
setInterval(refresh, REFRESH_MS);
const token = takeFromAddress("token") ?? sessionStorage.getItem("token");
if (token) connect(token);
else element("login").hidden = false;
