// Gold passages with what was found and missed of each, and the same evidence marked in a chunk's text.

import { make } from "./dom.js";

// Offsets count characters, as Python does, and not UTF-16 units.
const characters = (text) => [...text];

function stretches(text, isMarked) {
  const parts = [];
  text.forEach((character, at) => {
    if (parts.at(-1)?.[0] !== isMarked[at]) parts.push([isMarked[at], ""]);
    parts.at(-1)[1] += character;
  });
  return parts;
}

function coveredIn({ size, found }, length = size) {
  const isCovered = Array(length).fill(false);
  for (const [start, end] of found ?? []) isCovered.fill(true, start, end);
  return isCovered;
}

export function passagesView(passages) {
  const one = (passage) => {
    const share = coveredIn(passage).filter(Boolean).length / passage.size;
    const said = share === 1 ? "Found" : share ? `${Math.min(Math.round(100 * share), 99)}% found` : "Missed";
    const text = characters(passage.text ?? "");
    const parts = stretches(text, coveredIn(passage, text.length)).map(([isFound, part]) => make("span", { className: isFound ? "found" : "missed" }, part));
    return make("li", { dir: "auto" }, make("strong", { className: share === 1 ? "better" : "worse" }, `${said}: `), ...(parts.length ? parts : [passage.label]));
  };
  return make("ul", { className: "passages", ariaLabel: "The evidence" }, ...passages.map(one));
}

export function withEvidence(text, passages) {
  const isEvidence = Array(text.length).fill(false);
  for (const { text: whole, found } of passages.filter((each) => each.text)) {
    for (const part of (found ?? []).map(([start, end]) => characters(whole).slice(start, end).join("").trim())) {
      const at = part ? text.indexOf(part) : -1;
      if (at >= 0) isEvidence.fill(true, at, at + part.length);
    }
  }
  return stretches(text.split(""), isEvidence).map(([isMarked, part]) => (isMarked ? make("span", { className: "found" }, part) : part));
}
