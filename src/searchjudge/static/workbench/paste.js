// Naming engines and queries, and pasting each engine's links. What is typed is kept as a draft until it is saved.

import { $, all, button, make } from "../dom.js";
import { Kept } from "../kept.js";
import { study, tryAsking } from "../server.js";
import { go } from "./actions.js";
import { call, guarded } from "./calls.js";

const drafts = new Kept("pasting");
const blankRow = () => ({ id: null, text: "", cells: form.engines.map(() => "") });
const engineName = (at) => form.engines[at].trim() || `Engine ${at + 1}`;

let form; // engines, rows and mergeUrls

function change(action, focus) {
  action();
  drafts.set("form", form);
  if (focus === undefined) return;
  draw();
  all(focus).at(-1)?.focus();
}

function engineField(name, at) {
  const oninput = ({ target }) =>
    change(() => {
      form.engines[at] = target.value;
      for (const label of all(`.pasted-lists label:nth-child(${at + 1}) span`)) label.textContent = engineName(at);
    });
  const remove = () => [form.engines, ...form.rows.map(({ cells }) => cells)].forEach((list) => list.splice(at, 1));
  return make(
    "span",
    {},
    make("input", { value: name, placeholder: `Engine ${at + 1}`, ariaLabel: `Name of engine ${at + 1}`, maxLength: 200, oninput }),
    form.engines.length > 1 && button("×", () => change(remove, "#engine-names button"), { className: "clear", ariaLabel: `Remove engine ${at + 1}` }),
  );
}

function queryCard(row, number) {
  const list = (value, at) => {
    const oninput = ({ target }) => change(() => (row.cells[at] = target.value));
    const box = make("textarea", { value, rows: 6, placeholder: "Links, best first, one on each line", ariaLabel: `Links of engine ${at + 1} for query ${number + 1}`, spellcheck: false, oninput });
    return make("label", {}, make("span", {}, engineName(at)), box);
  };
  const text = make("input", { value: row.text, placeholder: "What you searched for", ariaLabel: `Query ${number + 1}`, oninput: () => change(() => (row.text = text.value)) });
  const remove = button("Remove", () => change(() => form.rows.splice(number, 1), "#add-query"), { ariaLabel: `Remove query ${number + 1}` });
  return make("div", { className: "card" }, make("div", { className: "row" }, make("strong", {}, `Query ${number + 1}`), text, form.rows.length > 1 && remove), make("div", { className: "pasted-lists" }, ...row.cells.map(list)));
}

function draw() {
  const addEngine = () => [form.engines, ...form.rows.map(({ cells }) => cells)].forEach((list) => list.push(""));
  $("#engine-names").replaceChildren(...form.engines.map(engineField), button("Add an engine", () => change(addEngine, "#engine-names input")));
  $("#pasted-queries").replaceChildren(...form.rows.map(queryCard));
  $("#merge-urls").checked = form.mergeUrls;
}

export function fillPasted(saved) {
  form = drafts.get("form") ?? saved ?? { engines: ["", ""], rows: [{ id: null, text: "", cells: ["", ""] }], mergeUrls: false };
  draw();
}

async function save() {
  const { twins, pasted } = await call("paste", { ...form, engines: form.engines.map((_, at) => engineName(at)) });
  drafts.delete("form");
  fillPasted(pasted);
  Object.assign(study, await tryAsking("start")); // the scale may be another now
  const mark = () => go("mark", { unjudged: true });
  if (!twins.length) return mark();
  const merge = guarded(() => {
    form.mergeUrls = true;
    return save();
  }, $("#paste-problem"));
  $("#paste-problem").replaceChildren(make("div", { className: "doubt" }, make("p", {}, twins[0]), make("div", { className: "row" }, button("Make them one page", merge), button("Keep them apart", mark))));
}

export function setUpPasting() {
  $("#add-query").onclick = () => change(() => form.rows.push(blankRow()), "#pasted-queries input");
  $("#merge-urls").onchange = ({ target }) => change(() => (form.mergeUrls = target.checked));
  $("#way-paste").onsubmit = guarded(save, $("#paste-problem"));
  $("#way-paste").onkeydown = (event) => {
    if (event.key === "Enter" && event.target.matches("input")) event.preventDefault(); // after a name, nothing is ready to save
  };
}
