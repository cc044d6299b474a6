// Words are only ever set as text, never as markup.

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
