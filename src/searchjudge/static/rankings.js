// One query's rankings side by side, with marks and lines for what moved. The first run is the baseline.

import { make } from "./dom.js";
import { passagesView, withEvidence } from "./evidence.js";
import { direction, highlighted, picture, webAddress } from "./pair.js";

const SVG = "http://www.w3.org/2000/svg";

export const gradeName = (grade, scale) => (grade === undefined ? "Unjudged" : (scale.find(([value]) => value === grade)?.[1] ?? `Grade ${grade}`));

// Ranks count all the way down, so a result that only crossed the cutoff is neither new nor gone.
function movement(ranks, side, place, rank, depth) {
  if (ranks[side].get(place) !== rank) return ["worse", `copy of ${ranks[side].get(place)}`];
  if (side > 0) {
    const was = ranks[0].get(place);
    if (was === undefined) return ["", "new"];
    return was === rank ? null : was > rank ? ["better", `▲ from ${was}`] : ["worse", `▼ from ${was}`];
  }
  if (ranks.length !== 2 || ranks[1].get(place) <= depth) return null;
  return ["", ranks[1].has(place) ? `now ${ranks[1].get(place)}` : "gone"];
}

function resultCard(doc, rank, moved, query, footer, passages) {
  const href = webAddress(doc);
  const words = (text, className) => make("p", { className, dir: direction(text, query) }, ...(passages ? withEvidence(text, passages) : [highlighted(text, query)]));
  const address = href ? make("a", { href, target: "_blank", rel: "noopener noreferrer" }, doc.url ?? doc.doc) : doc.doc;
  const about = doc.text && words(doc.text, "about");
  const body = make(
    "div",
    {},
    picture(doc),
    doc.title && words(doc.title, "title"),
    about,
    !(passages && doc.text && doc.doc.length > 150) && make("p", { className: doc.title || doc.text ? "about" : "" }, address),
    make("footer", {}, footer, moved && make("span", { className: moved[0] }, moved[1])),
  );
  const node = make("li", { className: "result" }, make("span", { className: "rank" }, String(rank)), body);
  if (passages && doc.grade) node.classList.add("unfolded");
  if (about) about.onclick = () => node.classList.toggle("unfolded");
  return node;
}

export function shade(card, grade, rel) {
  card.classList.toggle("unjudged", grade === undefined);
  card.classList.toggle("relevant", grade >= rel && !card.classList.contains("copy"));
}

function drawLinks(sides, links) {
  const origin = sides.getBoundingClientRect();
  const lists = [...sides.querySelectorAll("ol")].map((list) => [...list.children]);
  const path = (from, to) => {
    const [a, b] = [from.getBoundingClientRect(), to.getBoundingClientRect()];
    const [x1, y1, x2, y2] = [a.right - origin.left, a.top + 18 - origin.top, b.left - origin.left, b.top + 18 - origin.top];
    const line = document.createElementNS(SVG, "path");
    line.setAttribute("d", `M${x1} ${y1}C${(x1 + x2) / 2} ${y1} ${(x1 + x2) / 2} ${y2} ${x2} ${y2}`);
    line.dataset.place = from.dataset.place;
    return line;
  };
  const joined = (list, next) => list.flatMap((card) => next.filter((other) => other.dataset.place === card.dataset.place).slice(0, 1).map((other) => path(card, other)));
  links.replaceChildren(...lists.slice(1).flatMap((next, side) => joined(lists[side], next)));
}

// `ranking` has `docs` and `lists`. `footer` makes what stands under a document, and `value` what stands beside a run's name.
export function rankingsView(ranking, { query, runs, depth, rel, footer, value }) {
  const ranks = ranking.lists.map((list) => new Map(list.map(([rank, place]) => [place, rank]).reverse()));
  const column = (list, side) => {
    const passages = ranking.passages?.[side];
    const cards = list
      .filter(([rank]) => rank <= depth)
      .map(([rank, place]) => {
        const doc = ranking.docs[place];
        const card = resultCard(doc, rank, !passages && movement(ranks, side, place, rank, depth), query, footer(doc), passages);
        card.classList.toggle("copy", ranks[side].get(place) !== rank);
        card.dataset.place = place;
        shade(card, doc.grade, rel);
        return card;
      });
    const heading = make("h3", {}, make("span", {}, runs[side]), make("span", { className: "value" }, value(side)));
    return make("section", { className: "side" }, heading, make("div", {}, passages && passagesView(passages), make("ol", { ariaLabel: runs[side] }, ...cards), !cards.length && make("p", { className: "quiet" }, "No results")));
  };
  const links = document.createElementNS(SVG, "svg");
  links.classList.add("links");
  links.ariaHidden = "true";
  const sides = make("div", { className: "sides" }, ...ranking.lists.map(column), links);
  const pointAt = ({ target }) => {
    const place = target.closest(".result")?.dataset.place;
    for (const each of sides.querySelectorAll("[data-place]")) each.classList.toggle("twin", each.dataset.place === place);
  };
  sides.addEventListener("pointerover", pointAt);
  sides.addEventListener("focusin", pointAt);
  const resized = new ResizeObserver(() => drawLinks(sides, links));
  for (const list of sides.querySelectorAll("ol")) resized.observe(list);
  return make("div", { className: "rankings" }, sides);
}
