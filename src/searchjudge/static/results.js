// What the Results view does, in the workbench and in a report alike.

import { button, dialog, make } from "./dom.js";
import { decimal, queryName } from "./queries.js";
import { gradeName, rankingsView } from "./rankings.js";
import { sortable } from "./tables.js";

function showWorking({ working, leadsTo }, list, runs) {
  const [heading, ...lines] = JSON.parse(working);
  const wanted = JSON.parse(leadsTo);
  const showQueries = () => {
    node.close();
    list.showOnly(wanted);
  };
  const node = dialog(heading, [...lines.map((line) => make("p", {}, line)), runs.includes(wanted.run ?? wanted.change) && button("See each query", showQueries)]);
}

// `open` is as for a `QueryList`.
export function enliven(root, data, list, open) {
  root.querySelectorAll("table.sortable").forEach(sortable);
  root.querySelector(".all-queries")?.replaceChildren(list.node);
  list.update(data);
  root.onclick = ({ target }) => {
    const { dataset } = target.closest("button") ?? {};
    if (dataset?.working) showWorking(dataset, list, data.runs);
    if (dataset?.query !== undefined) open(dataset.query, namedQueries(root), dataset.run, data.measures[0].label);
  };
}

export const namedQueries = (root) => [...new Set([...root.querySelectorAll("[data-query]")].map(({ dataset }) => dataset.query))];

// A query's rankings to look at, from `data.rankings`.
export function frozenRankings(data, id) {
  const at = data.ids.indexOf(id);
  const value = (side) => data.measures.map(({ label, values, isEstimate }) => `${label} ${isEstimate ? "~" : ""}${decimal(values[side][at], data.digits)}`).join(", ");
  const footer = (doc) => !ranking.passages && make("span", {}, gradeName(doc.grade, data.scale));
  const ranking = Object.hasOwn(data.rankings, id) ? data.rankings[id] : null;
  if (ranking) return rankingsView(ranking, { query: queryName(data, at), runs: data.runs, depth: data.depth, rel: data.rel, footer, value });
  const why = Object.keys(data.rankings).length > 0 && "No ranking is kept for this query. A large report keeps those of the queries that change most or score least.";
  return make("div", {}, ...data.runs.map((run, side) => make("p", {}, `${run}: ${value(side)}`)), make("p", { className: "quiet" }, why));
}

// Paper cannot open anything. So it gets the tests, and the rankings of all queries of a small study or else of the first that are named.
export function prepareToPrint(root, data) {
  const firstNamed = [...root.querySelectorAll(".named tbody tr:first-child .link")].map(({ dataset }) => dataset.query);
  const ids = data.isSmall ? data.ids : [...new Set(firstNamed)].slice(0, 2);
  const section = (id) => make("div", { className: "together" }, make("h3", { dir: "auto" }, queryName(data, data.ids.indexOf(id))), frozenRankings(data, id));
  root.querySelector(".printed-rankings")?.replaceChildren(...(ids.length ? [make("h2", {}, "Rankings side by side"), ...ids.map(section)] : []));
}

addEventListener("beforeprint", () => document.querySelectorAll("details.tests").forEach((each) => (each.open = true)));
