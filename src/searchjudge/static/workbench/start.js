// The Start screen: the ways in, and what the study holds so far.

import { $, all, button, counted, make, show, table } from "../dom.js";
import { study } from "../server.js";
import { notice } from "../trouble.js";
import { go } from "./actions.js";
import { call, follow, fromServer, guarded, job, oneAtATime } from "./calls.js";
import { drawTray, setUpFiles } from "./files.js";
import { fillPasted, setUpPasting } from "./paste.js";
import { madeHow, madeWhen } from "./releases.js";

let way;
let isFirst = true;

function choose(name) {
  way = name;
  for (const each of all("#ways [value]")) {
    each.ariaPressed = String(each.value === name);
    $(`#way-${each.value}`).hidden = each.value !== name;
  }
}

const scoreLists = oneAtATime(async () => {
  const typed = { retrieved: $("#retrieved").value, relevant: $("#relevant").value };
  const { sentence, html } = await call("lists", typed).catch(({ message }) => ({ sentence: message, html: "" }));
  $("#list-score").textContent = sentence ?? "Type both lists, with commas, spaces or lines between the ids.";
  $("#list-table").replaceChildren(fromServer(html));
});

const thenRefresh = (action) => guarded((...given) => Promise.resolve(action(...given)).finally(refresh), $("#start-problem"));
const removal = (label, question, action) => button("Remove", thenRefresh(() => confirm(question) && action()), { className: "small", ariaLabel: label });

function termsForm() {
  const scale = make("input", { value: study.scale.map((each) => each.join("=")).join(", "), ariaLabel: "The grades and their names", required: true });
  const guidelines = make("textarea", { value: study.guidelines ?? "", rows: 2, placeholder: "Guidelines for whoever judges", ariaLabel: "Guidelines" });
  const said = make("p", { role: "status" });
  const save = async () => {
    const { notes } = await call("terms", { scale: scale.value, guidelines: guidelines.value });
    said.textContent = ["Saved.", ...notes].join(" ");
  };
  const form = make("form", { className: "row", onsubmit: guarded(save, said) }, scale, guidelines, make("button", {}, "Save"));
  return make("details", {}, make("summary", {}, "The grade scale and the guidelines"), form, said);
}

function contents({ runs, graders, queries, hosts, isExample }) {
  if (!runs.length && !graders.length && !queries) return [termsForm()];
  const runRow = ({ name, made, how }) => [name, madeHow(how), madeWhen(made), how.kind === "pasted" ? "" : removal(`Remove ${name}`, `Remove the run ${name}? Its grades stay.`, () => call("remove_run", { name }))];
  const graderRow = ({ name, graded, isFile }) => [name, graded.toLocaleString(), isFile ? removal(`Remove the grades of ${name}`, `Withdraw the grades from ${name}? The history keeps them.`, () => job("withdraw", { name })) : ""];
  const hostRow = (host) => [host, removal(`Stop loading pictures from ${host}`, `Stop loading pictures from ${host}?`, () => call("pictures", { hosts: [host], allowed: false }))];
  const wide = (headers, rows) => rows.length > 0 && make("div", { className: "wide" }, table(headers, rows));
  return [
    make("h2", {}, "In this study"),
    make(
      "p",
      { className: "row" },
      `${counted(runs.length, "run")} and ${counted(queries, "query")}.${isExample ? " This is the example. It goes, with any grades that you give it, when you add your own data." : ""}`,
      runs.length > 0 && button("See the results", () => go("results"), { className: "main" }),
      isExample && button("Remove the example", thenRefresh(() => call("remove_example"))),
    ),
    wide(["Run", "From", "Made", ""], runs.map(runRow)),
    wide(["Grades by", "Count", ""], graders.map(graderRow)),
    wide(["Pictures load from", ""], hosts.map(hostRow)),
    termsForm(),
  ];
}

// After files have gone in, the next thing to do is on another screen.
async function moveOn() {
  const { runs, tray, engines } = await call("contents");
  if ($("#start").hidden || tray.files.length) return;
  if (runs.length || engines.length) go(runs.length ? "results" : "improve");
}

const refresh = oneAtATime(async () => {
  const reply = await call("contents");
  const { runs, graders, queries, hosts, isExample, tray, pasted, lists, jobs } = reply;
  $("#kept-in").textContent = `All of it is kept in ${reply.file}.`;
  $("#try-example").hidden = !isExample && Boolean(runs.length || graders.length || queries);
  $("#try-example").onclick = thenRefresh(() => (isExample ? go("results") : job("example").then(moveOn)));
  if (!$("#contents details")?.open || !$("#contents").contains(document.activeElement)) show($("#contents"), { runs, graders, queries, hosts, isExample, scale: study.scale }, contents);
  drawTray(tray);
  if (!isFirst) return;
  isFirst = false;
  fillPasted(pasted);
  Object.assign($("#retrieved"), { value: lists?.retrieved ?? "" });
  Object.assign($("#relevant"), { value: lists?.relevant ?? "" });
  if (!way) choose(tray.files.length || jobs.length ? "files" : pasted ? "paste" : lists?.retrieved && !runs.length ? "lists" : "files");
  scoreLists();
  if (jobs.length) follow(jobs.at(-1)).then(moveOn, (error) => error.doubt || notice(error.message)).finally(refresh);
});

export function startView() {
  for (const each of all("#ways [value]")) each.onclick = () => choose(each.value);
  $("#retrieved").oninput = $("#relevant").oninput = scoreLists;
  setUpPasting();
  setUpFiles({
    refresh,
    moveOn,
    bringUp() {
      choose("files");
      go("start");
    },
  });
  return { enter: refresh, refresh };
}
