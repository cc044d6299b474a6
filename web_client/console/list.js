// The list of interviews. A running one keeps its place, and a newcomer takes the place of one that is over.

import { create, element, setText } from "../dom.js";

export class Row {
  #button = create("button", "row", create("strong"), create("span"));

  constructor(who, hasEnded, select) {
    this.#button.firstChild.textContent = who;
    this.#button.onclick = select;
    if (hasEnded) {
      element("earlier").prepend(create("li", "", this.#button));
      return;
    }
    const places = element("places");
    const isFree = (place) => !place.firstChild || place.firstChild.matches('[data-tone="over"]:not([aria-current="true"])');
    const place = [...places.children].find(isFree) ?? places.appendChild(create("li"));
    if (place.firstChild) element("earlier").prepend(create("li", "", place.firstChild));
    place.append(this.#button);
  }

  /** `tone` is "urgent", "wanted", "running", "stale" or "over". */
  show(text, tone, isSelected) {
    setText(this.#button.lastChild, text);
    this.#button.dataset.tone = tone;
    this.#button.ariaCurrent = String(isSelected);
  }

  reveal() {
    this.#button.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  remove() {
    (this.#button.closest("#earlier li") ?? this.#button).remove();
  }
}
