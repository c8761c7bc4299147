// The assessor's screens: judging, and revising past answers.

import { showLead } from "./lead.js";
import { flush, onSaved, send, waiting } from "./outbox.js";
import { $, answerName, ask, make, pairView, trouble } from "./shared.js";

let study;
let view = "judge";
let queue = []; // the first is on screen, and one that is being revised has `before`
let latest = { progress: { done: 0, required: 0 } };
let onScreen;
let poll;
const undoable = [];

function receive(reply) {
  latest = reply;
  const answered = new Set(waiting.filter(({ kind }) => kind !== "undo").map(({ pair }) => pair));
  const kept = queue.filter((item, at) => at === 0 || item.before || item.undone);
  queue = [...kept, ...reply.items.filter(({ pair }) => !answered.has(pair) && !kept.some((item) => item.pair === pair))];
  const { done, required, mine } = reply.progress;
  $("#tally").textContent = `${study.name}: ${mine.toLocaleString()} graded. Study: ${done.toLocaleString()} of ${required.toLocaleString()}`;
  Object.assign($("#progress"), { max: required || 1, value: done });
  draw();
}

async function refresh() {
  await flush();
  if (waiting.length) return;
  try {
    const asked = undoable.length;
    const reply = await ask("next");
    if (asked === undoable.length) receive(reply);
    trouble(null);
  } catch (error) {
    trouble(error.message);
    poll = setTimeout(refresh, 5000);
  }
}

function nothingLeft() {
  const { done, required } = latest.progress;
  if (waiting.length) return ["Saving", "The next pair comes once your answers are saved."];
  if (latest.choosing) return ["Choosing the next pairs", "They depend on the grades so far, and will be here in a moment."];
  if (done < required) return ["Nothing is left for you now", "The remaining pairs need another assessor, or are reserved by one. Any that come free will appear here."];
  return ["All done", "Every pair has its judgments. You can close this page."];
}

function draw() {
  const item = queue[0];
  const next = item ?? nothingLeft().join();
  clearTimeout(poll);
  if (!item) poll = setTimeout(refresh, latest.choosing ? 400 : 10000);
  $("#undo").disabled = !undoable.length;
  if (next === onScreen) return;
  onScreen = next;
  const revising = item?.before && make("p", { className: "quiet" }, `You answered: ${answerName(study, item.before)}. Escape keeps that.`);
  const [heading, detail] = nothingLeft();
  $("#item").replaceChildren(...(item ? [revising, ...pairView(item)].filter(Boolean) : [make("h1", {}, heading), make("p", {}, detail)]));
  for (const button of document.querySelectorAll("#answers [data-kind]")) button.disabled = !item;
  Object.assign($("#note"), { value: item?.before?.note ?? item?.note ?? "", disabled: !item });
  if (view === "judge") {
    scrollTo(0, 0);
    $("#item").focus({ preventScroll: true });
    $("#spoken").textContent += item ? ` Next, for ${item.query}: ${item.title ?? ""} ${(item.text ?? item.doc).slice(0, 600)}` : ` ${heading}.`;
  }
}

function answer(kind, grade) {
  const item = queue.shift();
  if (!item) return;
  const note = $("#note").value;
  undoable.push({ ...item, note });
  $("#spoken").textContent = `${answerName(study, { kind, grade })}.`;
  send({ pair: item.pair, kind, grade, note });
  draw();
}

function undo() {
  const item = undoable.pop();
  if (!item) return;
  send({ pair: item.pair, ...(item.before ?? { kind: "undo" }) });
  $("#spoken").textContent = "Undone.";
  bringForward({ ...item, undone: true });
}

function bringForward(item) {
  queue = [item, ...queue.filter(({ pair }) => pair !== item.pair)];
  open("judge");
}

async function showHistory(before) {
  await flush();
  const { items } = await ask("history", { before });
  const rows = items.map(({ kind, grade, note, ...item }) => {
    const revise = () => bringForward({ ...item, before: { kind, grade, note } });
    const about = make("span", { className: "quiet" }, (item.title ?? item.text ?? item.doc).slice(0, 110));
    return make("li", {}, make("button", { onclick: revise }, make("b", {}, answerName(study, { kind, grade })), make("span", {}, item.query), about));
  });
  if (!before) $("#past").replaceChildren(...(rows.length ? [] : [make("li", {}, "You have judged nothing yet.")]));
  $("#past").append(...rows);
  Object.assign($("#older"), { hidden: items.length < 50, onclick: () => showHistory(items.at(-1).judgment) });
}

async function open(name) {
  view = name;
  for (const button of document.querySelectorAll("nav button")) {
    $(`#${button.dataset.view}`).hidden = button.dataset.view !== name;
    button.ariaCurrent = button.dataset.view === name ? "page" : null;
  }
  $(name === "judge" ? "#item" : `#${name} h1`).focus();
  await { judge: async () => draw(), history: showHistory, lead: () => showLead(study) }[name]().catch((error) => trouble(error.message));
}

function press(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return; // a key held down must not grade a run of pairs
  if (event.target.matches("input")) {
    if (event.target.id === "note" && ["Enter", "Escape"].includes(event.key)) $("#item").focus();
    return;
  }
  if (event.key === "Escape" && view === "judge" && queue[0]?.before) {
    queue.shift();
    return draw();
  }
  const key = event.key.toLowerCase();
  const target = [...document.querySelectorAll("[aria-keyshortcuts]")].find((each) => each.ariaKeyShortcuts === key && each.offsetParent);
  if (!target) return;
  event.preventDefault();
  target.matches("input") ? target.focus() : target.click();
}

async function start() {
  study = await ask("start");
  const digits = study.scale.every(([grade]) => /^\d$/.test(grade));
  $("#grades").replaceChildren(
    ...study.scale.map(([grade, name], at) => {
      const key = digits ? String(grade) : "0123456789x"[at];
      const button = make("button", { ariaKeyShortcuts: key, onclick: () => answer("grade", grade) }, make("kbd", {}, key), ` ${name}`);
      button.dataset.kind = "grade";
      return button;
    }),
  );
  for (const button of document.querySelectorAll("#others [data-kind]")) button.onclick = () => answer(button.dataset.kind);
  for (const button of document.querySelectorAll("nav button")) button.onclick = () => open(button.dataset.view);
  $("#undo").onclick = undo;
  $("#retry").onclick = refresh;
  $("nav").hidden = false;
  $("[data-view=lead]").hidden = !study.lead;
  $("#guidelines").hidden = !study.guidelines;
  $("#guidelines p").textContent = study.guidelines;
  addEventListener("keydown", press);
  onSaved(receive);
  await refresh();
  $("#guidelines").open = !latest.progress.mine;
  open("judge");
}

start().catch((error) => {
  trouble(error.message);
  $("#retry").onclick = () => location.reload();
});
