// Words are only ever set as text, never as markup.

const DOUBLE_TAP_MS = 500;
const FINGER_PX = 24;

export const element = (id) => document.getElementById(id);

export function create(tag, className = "", ...children) {
  const created = Object.assign(document.createElement(tag), className && { className });
  created.append(...children);
  return created;
}

/** Only when it differs, or a screen reader would announce it again. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

export function showText(target, text) {
  setText(target, text ?? "");
  target.hidden = !text;
}

/** Not `disabled`, which would throw a keyboard user's focus away. `ignoreSlips` makes it dead. */
export function setAvailable(button, available) {
  button.ariaDisabled = String(!available);
}

/** The second half of a double tap presses nothing, least of all a button that the first half put there. */
export function ignoreSlips() {
  let last;
  const check = (event) => {
    const control = event.target.closest("button, a, summary");
    const isNear = last && Math.hypot(event.x - last.x, event.y - last.y) < FINGER_PX;
    // Not every phone counts taps in `detail`. A key leaves it at 0.
    const hasSlid = event.detail && isNear && event.timeStamp - last.atMs < DOUBLE_TAP_MS && control !== last.control;
    if (control && (control.ariaDisabled === "true" || event.detail > 1 || hasSlid)) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.detail) {
      last = control && { control, x: event.x, y: event.y, atMs: event.timeStamp };
    }
  };
  addEventListener("click", check, { capture: true });
}

/** Shows a dialog whose form closes it, and resolves to whether the button pressed was `yes`. */
export function confirmWith(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Relative to the page, so that a proxy may serve Harken under any path. */
export function openSocket(path) {
  return new WebSocket(new URL(path, location.href).href.replace(/^http/, "ws"));
}

/** Takes a secret out of the address bar, where it would be copied, bookmarked or seen. */
export function takeFromAddress(name) {
  const value = new URLSearchParams(location.hash.slice(1)).get(name);
  if (value) history.replaceState(null, "", location.pathname);
  return value;
}
