// The list of all queries, to sort, filter and open. `render/query_data.py` describes its data.

import { button, counted, make, select } from "./dom.js";
import { inOrder } from "./tables.js";

const PAGE = 25;

export const queryName = (data, at) => data.texts?.[at] ?? data.ids[at];
export const decimal = (units, digits, sign = false) => `${sign && units > 0 ? "+" : ""}${(units / 10 ** digits).toFixed(digits)}`;

export class QueryList {
  #data;
  #open;
  #state = { measure: null, search: "", group: null, only: "all", sort: null, descending: false, shown: PAGE };
  #body = make("div", {});

  // `open` gets a query's id, the ids as they are now listed, and the run and measure of a number that was chosen.
  constructor(open) {
    this.#open = open;
    this.node = make("div", {});
  }

  // What is sorted and filtered stays so when the figures change.
  update(data) {
    this.#data = data;
    this.#drawControls();
    this.#draw();
  }

  showOnly({ measure, run, change, group = null }) {
    const sort = change === undefined ? `value ${run}` : `change ${change}`;
    Object.assign(this.#state, { measure, sort, group, descending: false, search: "", only: "all", shown: PAGE });
    this.update(this.#data);
    this.node.scrollIntoView();
    this.node.querySelector("[aria-sort] button")?.focus({ preventScroll: true });
  }

  get #measure() {
    return this.#data.measures.find(({ label }) => label === this.#state.measure) ?? this.#data.measures[0];
  }

  #set(changes) {
    Object.assign(this.#state, { shown: PAGE }, changes);
    this.#draw();
  }

  #drawControls() {
    const { measures, groups, runs, unjudged } = this.#data;
    const state = this.#state;
    const filters = [["all", "All queries"], ["zero", "With a score of 0"]];
    if (runs.length > 1) filters.push(["worse", "Worse than the baseline"], ["better", "Better than the baseline"]);
    if (unjudged) filters.push(["unjudged", "With unjudged results"]);
    if (!filters.some(([name]) => name === state.only)) state.only = "all";
    if (!groups.includes(state.group)) state.group = null;
    const search = make("input", { type: "search", placeholder: "Find a query", ariaLabel: "Find a query", value: state.search });
    search.oninput = () => this.#set({ search: search.value });
    const controls = make(
      "div",
      { className: "row" },
      search,
      measures.length > 1 && select("Measure to list", measures.map(({ label }) => [label, label]), this.#measure.label, (measure) => this.#set({ measure })),
      select("Which queries", filters, state.only, (only) => this.#set({ only })),
      groups.length > 0 && select("Group to list", [[null, "All groups"], ...groups.map((name) => [name, name])], state.group, (group) => this.#set({ group })),
    );
    this.node.replaceChildren(controls, this.#body);
  }

  #columns() {
    const data = this.#data;
    const { values, changes, label } = this.#measure;
    const columns = [{ key: "name", heading: "Query", of: (at) => queryName(data, at) }];
    if (data.group) columns.push({ key: "group", heading: "Group", of: (at) => data.groups[data.group[at]] });
    data.runs.forEach((run, side) => {
      columns.push({ key: `value ${run}`, heading: run, run, label, of: (at) => values[side][at], unjudged: data.unjudged?.[side] });
      if (side) columns.push({ key: `change ${run}`, heading: "Change", title: `Change of ${run}`, run, label, of: (at) => changes[side - 1][at], isChange: true });
    });
    return columns;
  }

  #matching() {
    const data = this.#data;
    const { values, changes } = this.#measure;
    const { search, group, only } = this.#state;
    const wanted = search.trim().toLowerCase();
    const passes = {
      all: () => true,
      zero: (at) => values.some((each) => each[at] === 0),
      worse: (at) => changes.some((each) => each[at] < 0),
      better: (at) => changes.some((each) => each[at] > 0),
      unjudged: (at) => data.unjudged.some((each) => each[at]),
    }[only];
    const isFound = (at) => !wanted || `${data.ids[at]} ${queryName(data, at)}`.toLowerCase().includes(wanted);
    return [...data.ids.keys()].filter((at) => passes(at) && (group === null || data.groups[data.group[at]] === group) && isFound(at));
  }

  #cell(column, at, open) {
    const value = column.of(at);
    if (!column.run) return make("td", {}, column.key === "name" ? button(value, () => open(), { className: "link", dir: "auto" }) : value);
    const tone = !column.isChange || !value ? "" : value > 0 ? "better" : "worse";
    const missing = column.unjudged?.[at];
    const text = decimal(value, this.#data.digits, column.isChange);
    const figure = button(text, () => open(column.run, column.label), { className: `figure ${tone}` });
    return make("td", { className: "number" }, figure, column.unjudged && make("span", { className: "mark", title: missing ? `${missing} unjudged` : "" }, missing > 0 && "?"));
  }

  #draw(focused) {
    const [data, state, columns] = [this.#data, this.#state, this.#columns()];
    const sorted = columns.find(({ key }) => key === state.sort) ?? columns.findLast(({ isChange }) => isChange) ?? columns.at(-1);
    const listed = this.#matching().sort((a, b) => inOrder(sorted.of(a), sorted.of(b)) * (state.descending ? -1 : 1));
    const heading = (column) => {
      const sort = () => {
        Object.assign(state, { sort: column.key, descending: column === sorted && !state.descending });
        this.#draw("[aria-sort] button");
      };
      const ariaSort = column !== sorted ? null : state.descending ? "descending" : "ascending";
      return make("th", { className: column.run ? "number" : "", ariaSort }, button(column.heading, sort, { ariaLabel: column.title ?? null }));
    };
    const row = (at) => {
      const open = (run, measure) => this.#open(data.ids[at], listed.map((each) => data.ids[each]), run, measure);
      return make("tr", {}, ...columns.map((column) => this.#cell(column, at, open)));
    };
    const more = () => {
      const first = state.shown + 1;
      state.shown *= 4;
      this.#draw(`tbody tr:nth-child(${first}) button`);
    };
    const shown = listed.slice(0, state.shown);
    const table = make("table", {}, make("thead", {}, make("tr", {}, ...columns.map(heading))), make("tbody", {}, ...shown.map(row)));
    const count = `${this.#measure.isEstimate ? "Estimated " : ""}${this.#measure.label} for ${shown.length < listed.length ? `${shown.length.toLocaleString()} of ` : ""}${counted(listed.length, "query")}.`;
    this.#body.replaceChildren(
      make("div", { className: "wide" }, table),
      make("p", { className: "quiet", role: "status" }, count, data.unjudged && " A ? marks a ranking with unjudged results."),
      make("div", { className: "row" }, shown.length < listed.length && button("Show more", more)),
    );
    if (focused) this.#body.querySelector(focused)?.focus();
  }
}
