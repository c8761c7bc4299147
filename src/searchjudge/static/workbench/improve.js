// The Improve screen: change how an engine is asked, try it on one query, run them all, and see what moved.

import { $, all, button, counted, make, select, show } from "../dom.js";
import { Kept } from "../kept.js";
import { unchangedFromNow, waiting } from "../outbox.js";
import { QueryList } from "../queries.js";
import { drawVerdict } from "./actions.js";
import { call, guarded, job, oneAtATime } from "./calls.js";
import { Grading } from "./grading.js";
import { opener } from "./overview.js";
import { releases } from "./releases.js";

const drafts = new Kept("engine");
let known; // the engines as their files have them, the queries, and the runs
let engine;
let tried;
let edition;
let moved;
let grading;
let list;

const edits = () => ({
  engine: engine.name,
  slots: Object.fromEntries(all("#slots input").map(({ name, value }) => [name, value])),
  request: engine.request === null ? null : $("#request").value,
});

function fill({ slots, request }) {
  const field = ([name, usual]) => make("label", {}, name, make("input", { name, value: slots[name] ?? usual, spellcheck: false }));
  $("#slots").replaceChildren(...Object.entries(engine.slots).map(field));
  $("#request-label").hidden = engine.request === null;
  $("#request").value = request ?? engine.request ?? "";
}

function startFrom(settings) {
  fill(settings);
  drafts.set(engine.name, edits());
}

function chooseEngine(name) {
  engine = known.engines.find((each) => each.name === name);
  fill(drafts.get(name) ?? known.runs.findLast(({ how }) => how.engine === name)?.how ?? engine);
  $("#engine-choice").replaceChildren(
    known.engines.length > 1 ? select("Engine", known.engines.map((each) => [each.name, each.name]), name, chooseEngine) : make("strong", {}, name),
    button("Back to the file's settings", () => startFrom(engine), { className: "small" }),
  );
}

async function loadEngines() {
  known = await call("engines");
  $("#no-engine").hidden = known.engines.length > 0;
  $("#tuning").hidden = !known.engines.length;
  if (!known.engines.length) return;
  if (!engine) chooseEngine(known.engines[0].name);
  show($("#known-queries"), known.queries, (texts) => texts.map((value) => make("option", { value })));
  $("#try-text").value ||= known.queries[0] ?? "";
  Object.assign($("#run-all button"), { textContent: `Run all ${counted(known.count, "query")}`, disabled: !known.count });
  $("#more-queries").open ||= !known.count;
}

const loadTrial = oneAtATime(async () => {
  const unchanged = unchangedFromNow();
  const data = tried !== undefined && (await call("query", { query: tried, trial: true }));
  if (data && unchanged()) grading.show(data);
});

function editorFor(how) {
  if (!known?.engines.some(({ name }) => name === how.engine)) return null;
  return () => {
    chooseEngine(how.engine);
    startFrom(how);
    $("#improve h1").focus();
  };
}

const refresh = oneAtATime(async () => {
  if ($("#improve").hidden || waiting().length || $("dialog") || document.activeElement.matches("#moved input")) return;
  const reply = await call("results", { known: edition });
  if (reply.isPending) setTimeout(refresh, 250);
  if (reply.edition === edition) return;
  edition = reply.edition;
  $("#moved").hidden = !reply.brief;
  if (!reply.brief) return $("#releases").replaceChildren();
  drawVerdict($("#moved .verdict"), reply, "improve");
  list.node.hidden = !reply.brief.isJudged;
  list.update((moved = reply.data));
  $("#releases").replaceChildren(...releases(await call("history"), editorFor).filter(Boolean));
});

export function trialSaved() {
  if ($("#improve").hidden || waiting().length) return;
  loadTrial();
  refresh();
}

export function improveView() {
  const problem = $("#improve-problem");
  const addQueries = (text) => call("add_queries", { text }).then(() => Promise.all([loadEngines(), loadTrial()]));
  grading = new Grading({ isTrial: true, adopt: addQueries });
  list = new QueryList(opener(() => moved));
  $("#trial").append(grading.node);
  $("#moved .all-queries").append(list.node);
  $("#slots").oninput = $("#request").oninput = () => drafts.set(engine.name, edits());
  $("#try").onsubmit = guarded(async () => {
    $("#trial").hidden = true;
    tried = (await job("try", { ...edits(), text: $("#try-text").value })).query;
    await loadTrial();
    $("#trial").hidden = false;
  }, problem);
  $("#run-all").onsubmit = guarded(async () => {
    await job("run", { ...edits(), name: $("#run-name").value });
    $("#run-all").reset();
    $("#trial").hidden = true;
    await Promise.all([loadEngines(), refresh()]);
    $("#moved").scrollIntoView();
  }, problem);
  $("#more-queries form").onsubmit = guarded(async ({ target }) => {
    await addQueries(target.elements[0].value);
    target.reset();
  }, problem);
  async function enter() {
    $("#moved").classList.add("stale");
    await loadEngines().then(loadTrial).then(refresh);
    $("#moved").classList.remove("stale");
  }
  return { enter: guarded(enter, problem), refresh };
}
