// The operator's console: its connection, and where each message goes.

import { element, openSocket, setText, showText, takeFromAddress } from "../dom.js";
import { showAlerts, wireAlarm } from "./alerts.js";
import { Card } from "./card.js";

const RETRY_MS = 1500;
const SILENT_MS = 15_000;
const MESSAGE_MS = 8000;
const DOWN = { alert: 0, text: "The console has lost Harken. You will not see a crisis until it is back." };

const cards = new Map();
let socket;
let alerts = [];
let messageTimer;

function send(message) {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify(message));
  else tell("That was not sent, as the console is not connected.");
}

function tell(text) {
  showText(element("message"), text);
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => showText(element("message"), null), MESSAGE_MS);
}

function forget(name) {
  cards.get(name)?.remove();
  cards.delete(name);
}

const handlers = {
  welcome: ({ protocol }) => {
    [...cards.keys()].forEach(forget);
    setText(element("connection"), `Connected · ${protocol}`);
    element("login").hidden = true;
    element("test-alarm").hidden = false;
  },
  interview: (message) => cards.set(message.interview, new Card(message, send)),
  event: ({ interview, event }) => cards.get(interview)?.add(event),
  status: (message) => cards.get(message.interview)?.showStatus(message),
  forget: ({ interview }) => forget(interview),
  alerts: (message) => showAlerts((alerts = message.alerts), (alert) => send({ type: "acknowledge", alert })),
  error: ({ message }) => tell(message),
};

function connect(token) {
  let refused = false;
  let up = false;
  let watchdog;
  const own = (socket = openSocket("console-ws"));
  const onClose = () => {
    clearTimeout(watchdog);
    own.onclose = own.onmessage = null;
    own.close();
    setText(element("connection"), refused ? "" : "Reconnecting…");
    element("empty").hidden = true;
    if (up) showAlerts([...alerts, DOWN], (alert) => alert || showAlerts(alerts, () => {}));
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
  own.onopen = () => send({ type: "login", token });
  own.onclose = onClose;
  own.onmessage = ({ data }) => {
    const message = JSON.parse(data);
    feedWatchdog();
    refused = message.code === "token";
    up ||= message.type === "welcome";
    if (message.type === "welcome") sessionStorage.setItem("token", token);
    handlers[message.type]?.(message);
    element("empty").hidden = refused || cards.size > 0;
  };
}

element("login").onsubmit = (event) => {
  event.preventDefault();
  element("login").hidden = true;
  connect(element("token").value.trim());
  element("token").value = "";
};
addEventListener("hashchange", () => location.hash.includes("token=") && location.reload());
wireAlarm();
const token = takeFromAddress("token") ?? sessionStorage.getItem("token");
if (token) connect(token);
else element("login").hidden = false;
