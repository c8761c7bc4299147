// The Results screen: the server's page of results, with the means to change what it shows and to take it away.

import { $, all, button, dialog, make, select, show } from "../dom.js";
import { QueryList, queryName } from "../queries.js";
import { enliven, prepareToPrint } from "../results.js";
import { secret } from "../server.js";
import { drawVerdict, go, nothingYet } from "./actions.js";
import { call, guarded, job, oneAtATime } from "./calls.js";
import { showWorking } from "./grading.js";

const PLOTS = { curves: "Precision and recall", ranks: "Against rank", means: "Means", differences: "Differences" };

let edition;
let latest;
let list;

export function opener(dataOf) {
  return (query, listed, run, measure) => {
    const data = dataOf();
    run === undefined ? go("mark", { query, listed }) : showWorking({ query, name: queryName(data, data.ids.indexOf(query)), run, measure });
  };
}

const open = opener(() => latest.data);
const words = (text) => text.split(/[\s,]+/).filter(Boolean);

async function prefer(changes) {
  await call("prefer", changes);
  $("#results-body").classList.add("stale");
  await refresh();
}

async function download(name) {
  await job("prepare", { name });
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${secret}` };
  const response = await fetch("api/bench/download", { method: "POST", headers, body: JSON.stringify({ name }) });
  if (!response.ok) throw new Error("The file could not be fetched.");
  const href = URL.createObjectURL(await response.blob());
  make("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

function showDownloads() {
  let form = "png";
  const said = make("p", { role: "status" });
  const offer = (text, name) =>
    button(text, guarded(async () => {
      said.replaceChildren("Making it… ", button("Cancel", () => call("cancel"), { className: "small" }));
      await download(name());
      said.replaceChildren(`Saved ${name()}.`);
    }, said));
  const plots = Object.entries(PLOTS).filter(([plot]) => plot !== "differences" || latest.data.runs.length > 1);
  dialog("Download", [
    make("p", {}, "The report is this page as one file, which anyone can open without a server."),
    make("div", { className: "row" }, offer("Report", () => "report.html"), offer("Workbook", () => "results.xlsx"), offer("LaTeX tables", () => "tables.tex"), offer("All grades", () => "grades.csv")),
    make("h3", {}, "Plots"),
    make(
      "div",
      { className: "row" },
      select("Format of the plots", [["png", "PNG"], ["svg", "SVG"], ["pdf", "PDF"]], form, (chosen) => (form = chosen)),
      ...plots.map(([plot, text]) => offer(text, () => `${plot}.${form}`)),
    ),
    said,
  ]);
}

function showOptions() {
  const { options } = latest;
  const changes = {};
  const problem = make("p", { role: "alert" });
  const text = (name, value, parse) => make("input", { value, oninput: ({ target }) => (changes[name] = parse(target.value)) });
  const tick = (label, checked, changed) => make("label", {}, make("input", { type: "checkbox", checked, onchange: ({ target }) => changed(target.checked) }), ` ${label}`);
  const column = (label, name, choices) =>
    choices.length > 0 && make("label", {}, label, select(label, [["", "None"], ...choices.map((each) => [each, each])], options[name], (value) => (changes[name] = value)));
  const hidden = new Set(options.runs.filter((run) => !options.shown.includes(run)));
  const compare = (run) =>
    tick(run, !hidden.has(run), (isShown) => {
      isShown ? hidden.delete(run) : hidden.add(run);
      changes.hidden = [...hidden];
      if (hidden.has(options.shown[0])) changes.baseline = "";
    });
  const apply = guarded(async () => {
    await call("prefer", changes);
    node.close();
    await prefer({});
  }, problem);
  const form = make(
    "form",
    { onsubmit: apply },
    make("label", {}, "Title", text("title", options.title, String)),
    make("label", {}, "Measures", text("measures", options.measures.join(", "), (typed) => (typed.trim() ? [typed] : [])), make("span", { className: "quiet" }, "Such as nDCG@10, RR, R@100 or P(rel=2)@5. The first one decides.")),
    options.runs.length > 1 && make("fieldset", {}, make("legend", {}, "Runs to compare"), ...options.runs.map(compare)),
    column("Group the queries by", "groups", options.groupColumns),
    column("Weigh the queries by", "weights", options.weightColumns),
    tick("Count queries that have no grade yet", options.over === "all", (isOn) => (changes.over = isOn ? "all" : "judged")),
    tick("The judgments are an answer key: what they do not list is irrelevant", options.unjudged === "irrelevant", (isOn) => (changes.unjudged = isOn ? "irrelevant" : "bounds")),
    problem,
    make("button", { className: "main" }, "Apply"),
  );
  const node = dialog("Options", [form]);
}

function drawTools({ options, brief }) {
  const { measures, shown, runs } = options;
  const lead = guarded((first) => prefer({ measures: [first, ...measures.filter((each) => each !== first)] }));
  $("#results h1").textContent = options.title;
  show($("#results-tools"), [measures, shown, runs, brief?.isJudged], () => [
    runs.length > 0 && Object.assign(select("Measure", measures.map((each) => [each, each]), measures[0], lead), { id: "measure" }),
    shown.length > 1 && Object.assign(select("Baseline", shown.map((each) => [each, `Baseline: ${each}`]), shown[0], guarded((baseline) => prefer({ baseline }))), { id: "baseline" }),
    runs.length > 0 && button("Options", showOptions, { id: "options" }),
    brief?.isJudged && button("Download", showDownloads, { id: "download" }),
    brief?.isJudged && button("Print", () => print(), { id: "print" }),
  ]);
}

function cutoffsForm() {
  const problem = make("span", { role: "alert" });
  const input = make("input", { id: "cutoffs", value: latest.options.cutoffs.join(", "), placeholder: "5, 10, 20", size: 12 });
  const onsubmit = guarded(() => prefer({ cutoffs: words(input.value) }), problem);
  return make("form", { className: "row", onsubmit }, make("label", {}, "Only at the ranks ", input), make("button", { id: "show-cutoffs" }, "Show"), problem);
}

function draw(reply) {
  const body = $("#results-body");
  const focused = document.activeElement;
  const isOpen = $("details.tests")?.open;
  latest = reply;
  drawTools(reply);
  if (reply.problem) return body.replaceChildren(...nothingYet(reply.problem));
  body.innerHTML = reply.html;
  drawVerdict(body.querySelector(".verdict"), reply, "results");
  body.querySelector(".cutoffs")?.append(cutoffsForm());
  for (const each of all("details.tests")) each.open = isOpen;
  enliven(body, reply.data, list, open);
  if (reply.data.isSmall) prepareToPrint(body, reply.data);
  if (!focused.isConnected || focused !== document.activeElement) (document.getElementById(focused.id) ?? $("#results h1")).focus({ preventScroll: true });
}

// Others' grades wait while the user is typing or reading a dialog, which a new page would take from under them.
const isBusy = () => $("dialog") || document.activeElement.matches("#results-body input");

const refresh = oneAtATime(async () => {
  if ($("#results").hidden) return;
  const reply = await call("results", { known: edition });
  if (reply.edition !== edition) draw(reply);
  edition = reply.edition;
  $("#results-body").classList.remove("stale");
  if (reply.isPending) setTimeout(refresh, 250);
});

export function overviewView() {
  list = new QueryList(open);
  return {
    enter() {
      $("#results-body").classList.add("stale");
      if (!latest) $("#results-body").replaceChildren(make("p", {}, "Working out the results… ", make("progress", { ariaLabel: "Working" })));
      return refresh();
    },
    refresh: () => isBusy() || refresh(),
  };
}
