// A query's rankings, to grade in place by key or click. A grade holds for the document under every run.

import { button, counted, dialog, make } from "../dom.js";
import { named } from "../keys.js";
import { send, waiting } from "../outbox.js";
import { paragraph } from "../pair.js";
import { rankingsView, shade } from "../rankings.js";
import { study } from "../server.js";
import { call, fromServer, guarded } from "./calls.js";

const keyOf = (at) => (study.scale.every(([grade]) => /^\d$/.test(grade)) ? String(study.scale[at][0]) : "0123456789x"[at]);

export const showWorking = guarded(async ({ query, name, run, measure, trial }) => {
  const { html } = await call("working", { query, run, measure, trial });
  dialog(`${measure} of ${run}, for ${name}`, [fromServer(html)]);
});

export class Grading {
  #data; // as `workbench/marking.py` sends it
  #isTrial;
  #deeper;
  #adopt;
  #signature;
  #extras = make("div", {});
  #facts = make("p", { className: "quiet" });
  #rest = button("", () => this.#markTheRest());

  constructor({ isTrial = false, deeper, adopt }) {
    this.#isTrial = isTrial;
    this.#deeper = deeper;
    this.#adopt = adopt;
    this.node = make("div", { onkeydown: (event) => this.#press(event) });
  }

  // The cards are made anew only if the rankings differ, so that the focus stays where it is.
  show(data) {
    const signature = JSON.stringify([data.id, data.runs, data.depth, data.rel, data.isListed, study.scale, data.ranking.lists, data.ranking.passages, data.ranking.docs.map(({ doc }) => doc)]);
    this.#data = data;
    for (const { query, doc, grade } of waiting()) {
      const own = query === data.id && data.ranking.docs.find((each) => each.doc === doc);
      if (own) own.grade = grade;
    }
    const isNew = signature !== this.#signature;
    this.#signature = signature;
    if (isNew) this.#build();
    if (this.#extras.html !== data.html) Object.assign(this.#extras, { html: data.html }).replaceChildren(fromServer(data.html));
    this.#drawGrades();
    this.showValues(data.measures);
    return isNew;
  }

  showValues(measures) {
    const { id, text, runs } = this.#data;
    this.node.querySelectorAll(".value").forEach((node, side) => {
      const figure = ({ label }) => button("", () => showWorking({ query: id, name: text ?? id, run: runs[side], measure: label, trial: this.#isTrial }), { className: "figure" });
      const labels = measures.map(({ label }) => label).join();
      if (node.labels !== labels) Object.assign(node, { labels }).replaceChildren(...measures.flatMap((each) => [figure(each), " "]));
      measures.forEach(({ label, values }, at) => (node.children[at].textContent = `${label} ${values[side]}`));
    });
  }

  focusFirst() {
    this.#focus(this.node.querySelector(".unjudged") ?? this.node.querySelector(".result"), { preventScroll: true });
  }

  get #canGrade() {
    return !this.#data.isEvidence && (!this.#isTrial || this.#data.isListed);
  }

  #build() {
    const { id, text, need, runs, ranking, depth, longest, rel, blockedHosts } = this.#data;
    const footer = (doc) => this.#canGrade && this.#buttons(ranking.docs.indexOf(doc));
    const view = rankingsView(ranking, { query: text ?? id, runs, depth, rel, footer, value: () => "" });
    for (const each of view.querySelectorAll(".result, .result a, .result button")) each.tabIndex = -1;
    view.querySelector(".result")?.setAttribute("tabindex", 0);
    const allow = (host) => guarded(() => call("pictures", { hosts: [host], allowed: true }).then(() => location.reload()));
    const keys = study.scale.flatMap(([, name], at) => [make("kbd", {}, keyOf(at)), ` ${name} · `]);
    const help = this.#canGrade ? make("p", { className: "quiet keys" }, ...keys, "Arrows move, Delete clears, and Enter opens the link.") : !this.#data.isEvidence && make("p", {}, button("Add this query to the study, to grade its results", guarded(() => this.#adopt(id)), { className: "small" }));
    const under = make(
      "div",
      { className: "row under" },
      this.#rest,
      longest > depth && depth < 1000 && !this.#isTrial && button(`Show the top ${Math.min(depth * 3, longest, 1000)}`, () => this.#deeper(depth * 3)),
    );
    const pictures = make("div", { className: "row" }, ...blockedHosts.map((host) => button(`Show pictures from ${host}`, allow(host), { className: "small" })));
    this.node.replaceChildren(...[need && paragraph(need, "quiet text"), this.#facts, help, pictures, view, under, this.#extras].filter(Boolean));
  }

  #buttons(place) {
    const isShort = study.scale.length === 2;
    const one = ([grade, name], at) => button(isShort ? name : keyOf(at), () => this.#grade(place, grade), { title: name, ariaLabel: name, value: grade });
    const clear = button("×", () => this.#grade(place, undefined), { className: "clear", title: "Clear the grade", ariaLabel: "Clear the grade" });
    return make("span", { className: "grades", role: "group", ariaLabel: "Grade" }, ...study.scale.map(one), clear);
  }

  #unjudged() {
    return [...new Set([...this.node.querySelectorAll(".unjudged")].map(({ dataset }) => Number(dataset.place)))];
  }

  #drawGrades() {
    const { ranking, rel, pool } = this.#data;
    for (const card of this.node.querySelectorAll(".result")) {
      const { grade } = ranking.docs[card.dataset.place];
      shade(card, grade, rel);
      for (const each of card.querySelectorAll(".grades [value]")) each.ariaPressed = String(Number(each.value) === grade);
    }
    const left = this.#unjudged().length;
    this.#facts.textContent = this.#data.isEvidence ? `Each run's evidence is as ${this.#data.measures[0].label} finds it.` : `The pool has ${counted(pool, "relevant result")}. ${left ? `${left} of those shown ${left === 1 ? "is" : "are"} unjudged.` : "All that is shown is judged."}`;
    Object.assign(this.#rest, { hidden: !left || !this.#canGrade, textContent: `Mark the other ${left} as ${study.scale[0][1]}` });
  }

  #grade(place, grade) {
    const doc = this.#data.ranking.docs[place];
    doc.grade = grade;
    send({ query: this.#data.id, doc: doc.doc, kind: grade === undefined ? "undo" : "grade", grade });
    this.#drawGrades();
  }

  #markTheRest() {
    for (const place of this.#unjudged()) this.#grade(place, study.scale[0][0]);
    this.focusFirst();
  }

  #focus(card, options) {
    if (!card) return;
    for (const each of this.node.querySelectorAll(".result")) each.tabIndex = each === card ? 0 : -1;
    card.focus(options);
  }

  #press(event) {
    const card = event.target.closest(".result");
    if (!card || event.ctrlKey || event.metaKey || event.altKey) return;
    const cards = [...this.node.querySelectorAll(".result")];
    const beside = (side) => side && [...side.querySelectorAll(".result")].slice(0, [...card.parentNode.children].indexOf(card) + 1).at(-1);
    const moves = {
      ArrowDown: () => card.nextElementSibling,
      ArrowUp: () => card.previousElementSibling,
      ArrowRight: () => beside(card.closest(".side").nextElementSibling),
      ArrowLeft: () => beside(card.closest(".side").previousElementSibling),
    };
    const at = study.scale.findIndex((_, own) => keyOf(own) === named(event));
    if (event.key in moves) this.#focus(moves[event.key]());
    else if (event.key === "Enter" && event.target === card) card.querySelector("a")?.click();
    else if (!this.#canGrade || event.repeat) return;
    else if (event.key === "Delete" || event.key === "Backspace") this.#grade(card.dataset.place, undefined);
    else if (at < 0) return;
    else {
      this.#grade(card.dataset.place, study.scale[at][0]);
      const onward = [...cards.slice(cards.indexOf(card)), ...cards];
      this.#focus(onward.find((each) => each.classList.contains("unjudged")));
    }
    event.preventDefault();
  }
}
