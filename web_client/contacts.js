// Makes the numbers and web addresses in a resource's plain text into links.
// A link is built only from digits or a host name, under a scheme of ours. What is doubtful stays text.

import { create } from "./dom.js";

const EMAIL = String.raw`\S+@\S+`;
const WEB = String.raw`(?:https?://)?(?<web>(?:[a-z\d-]+\.)+[a-z]{2,}(?:/(?:[\w./?=&%#~+-]*[\w/])?)?)`;
const UNIT = String.raw` ?(?:[ap]\.?m\b|h\b|hours|hrs|days|years|%)|[/:]\d`;
// A digit group that is a time or an amount, as in "116 123 24 hours", is no part of the number before it.
const GROUP = String.raw`(?:\(\d+\)|\d+(?!\d|${UNIT}))`;
const NUMBER = String.raw`(?<number>\+?${GROUP}(?:[ .\u00a0\u2011\u2013-]?${GROUP})*)`;
const PARTS = new RegExp(String.raw`${EMAIL}|(?<![\w/:])(?:${WEB}|${NUMBER})`, "gi");
const VERBS = /\b(?:(?<call>call|ring|phone|dial)|(?<text>text|sms))\b/gi;

function link(href, text) {
  const created = Object.assign(create("a", "", text), { href, rel: "noreferrer" });
  if (href.startsWith("https:")) created.target = "_blank"; // The interview must stay open.
  return created;
}

/** Null for what is no whole number to dial: an age, a range, opening hours, or the digits of "1-800-273-TALK". */
function digitsOf(number, before, after) {
  const digits = number.replace("(0)", number.startsWith("+") ? "" : "0").replace(/[^\d+]/g, "");
  const isDialled = /\b(call|ring|phone|dial|text) $/i.test(before);
  const isRange = /^(\d\d?(\.\d\d)?|[0-2]\d[03]0)([\u2013-](\d\d?(\.\d\d)?|[0-2]\d[03]0))$|^\d\d?\.\d\d$/.test(number);
  const goesOn = /^(-?\w| [A-Z]{4}\b)/.test(after);
  return !goesOn && (isDialled ? digits.length >= 2 : digits.length >= 3 && !isRange) ? digits : null;
}

/** Text and links that read as `contact` does. In "Call or text 988", the number calls and the word "text" texts. */
export function linked(contact) {
  const nodes = [];
  let done = 0;
  let verbs = [];
  for (const { 0: found, index, groups } of contact.matchAll(PARTS)) {
    const before = contact.slice(done, index);
    const digits = groups.number && digitsOf(found, before, contact.slice(index + found.length));
    if (groups.web) {
      nodes.push(before, link(`https://${groups.web}`, found));
    } else if (digits) {
      const own = [...before.matchAll(VERBS)];
      if (own.length) verbs = own; // Otherwise the last number's, as in "Text 85258 or 50808".
      const text = verbs.findLast((verb) => verb.groups.text);
      const calls = !text || verbs.some((verb) => verb.groups.call);
      if (calls && own.includes(text)) {
        const word = Object.assign(link(`sms:${digits}`, text[0]), { ariaLabel: `${text[0]} ${found}` });
        nodes.push(before.slice(0, text.index), word, before.slice(text.index + text[0].length));
      } else {
        nodes.push(before);
      }
      nodes.push(link(`${calls ? "tel" : "sms"}:${digits}`, found));
    } else {
      continue;
    }
    done = index + found.length;
  }
  return [...nodes, contact.slice(done)];
}
