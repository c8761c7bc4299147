// The assessor's past answers: those that the server listed, overlaid with those given since.

import { $, make } from "./dom.js";
import { unchangedFromNow, waiting } from "./outbox.js";
import { brief, direction } from "./pair.js";
import { answerName, tryAsking } from "./server.js";

const PAGE = 50;
let listed = null;
let hasOlder = false;
let revise;
const recent = new Map(); // pair -> its item and answer, oldest first; no answer if it was undone

export function remember(item, answer) {
  recent.delete(item.pair);
  recent.set(item.pair, { item, answer });
}

export const forget = (pair) => recent.delete(pair);

function entries() {
  const unsaved = new Map(waiting().filter(({ ruling }) => !ruling).map((answer) => [answer.pair, answer]));
  const older = (listed ?? []).filter(({ pair }) => !recent.has(pair));
  const current = older.map(({ kind, grade, note, ...item }) => ({ item, answer: unsaved.get(item.pair) ?? { kind, grade, note } }));
  return [...[...recent.values()].reverse(), ...current].filter(({ answer }) => answer && answer.kind !== "undo");
}

function row({ item, answer }) {
  const line = (text, className = "") => make("span", { className, dir: direction(text) }, text);
  const parts = [make("b", {}, answerName(answer)), line(item.query), line(brief(item), "quiet"), answer.note && line(`Note: ${answer.note}`, "quiet")];
  return make("li", {}, make("button", { onclick: () => revise(item, answer) }, ...parts));
}

function draw() {
  const rows = entries().map(row);
  const focused = [...$("#past").children].findIndex((each) => each.contains(document.activeElement));
  $("#past").replaceChildren(...rows);
  rows[focused]?.firstChild.focus({ preventScroll: true });
  $("#past-state").textContent = !listed ? "Answers from earlier visits are listed once the server replies." : rows.length ? "" : "You have judged nothing yet.";
  $("#older").hidden = !hasOlder;
}

async function fetchPage(before) {
  const unchanged = unchangedFromNow();
  const reply = await tryAsking("history", { before });
  if (!reply) return;
  listed = [...(before ? listed : []), ...reply.items];
  hasOlder = reply.items.length === PAGE;
  if (!before && unchanged()) {
    const unsaved = new Set(waiting().map(({ pair }) => pair));
    for (const pair of recent.keys()) if (!unsaved.has(pair)) recent.delete(pair);
  }
  draw();
}

export function historyView(onRevise) {
  revise = onRevise;
  $("#older").onclick = () => fetchPage(listed.at(-1).judgment);
  return {
    enter() {
      draw();
      return fetchPage();
    },
    refresh: () => listed || fetchPage(),
  };
}
