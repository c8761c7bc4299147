// The history: every run on today's judgments, with when and how it was made.

import { button, make, table } from "../dom.js";
import { fromServer } from "./calls.js";

export const madeWhen = (made) => (made ? new Date(made).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }) : "");

export function madeHow({ kind, file, engine, slots = {} }) {
  const settings = Object.entries(slots).map(([name, value]) => `${name} = ${value}`);
  return { pooled: "A pool, which keeps only its top", pasted: "Pasted links", file, engine: [`${engine}, live`, ...settings].join("; ") }[kind];
}

// `editor` gives, for how a run was made, a function that puts its settings back, or nothing.
export function releases({ chart, measure, runs }, editor) {
  const row = ({ name, made, how, score, most, judged }, at) => [
    `${at + 1}. ${name}`,
    score === most ? score : `${score}, up to ${most}`,
    judged,
    madeWhen(made),
    how.request ? make("details", {}, make("summary", {}, madeHow(how)), make("pre", {}, how.request)) : madeHow(how),
    editor(how) ? button("Start from this", editor(how), { className: "small", ariaLabel: `Start from ${name}` }) : "",
  ];
  return [
    make("h2", {}, "History"),
    make("p", { className: "quiet" }, "Every run, scored on today's judgments with no estimates. A pale bar shows how high its unjudged results could lift it."),
    runs.length > 1 && fromServer(chart),
    make("div", { className: "wide" }, table(["Run", measure, "Top judged", "Made", "From", ""], runs.map(row))),
  ];
}
